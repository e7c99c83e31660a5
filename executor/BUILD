load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools:copts.bzl", "COPTS")

package(default_visibility = [
    "//tests:__subpackages__",
    "//timer:__pkg__",
])

# Runs jobs, and knows nothing of timers.
cc_library(
    name = "executor",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    copts = COPTS,
    linkstatic = True,
    deps = ["//platform"],
)
