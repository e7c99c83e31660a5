load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools:copts.bzl", "COPTS")

package(default_visibility = [
    "//executor:__pkg__",
    "//tests:__subpackages__",
    "//timer:__pkg__",
])

# The only code that calls the operating system.
cc_library(
    name = "platform",
    srcs = glob(["linux/*"]) + select({
        "//tools:system_malloc": ["memory_system.c"],
        "//conditions:default": ["memory_jemalloc.c"],
    }),
    hdrs = glob(["*.h"]),
    copts = COPTS,
    linkopts = ["-pthread"],
    linkstatic = True,
    deps = select({
        "//tools:system_malloc": [],
        "//conditions:default": ["//tools:jemalloc"],
    }),
)
