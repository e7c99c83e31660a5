load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools:copts.bzl", "COPTS")

package(default_visibility = [
    "//:__pkg__",
    "//tests:__subpackages__",
])

# Everything behind tickpool.h.
cc_library(
    name = "timer",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    copts = COPTS,
    linkstatic = True,
    deps = [
        "//executor",
        "//include:api",
        "//platform",
    ],
)
