load("@rules_cc//cc:defs.bzl", "cc_library")
load(":copts.bzl", "COPTS")

package(default_visibility = ["//:__subpackages__"])

config_setting(
    name = "system_malloc",
    define_values = {"malloc": "system"},
)

config_setting(
    name = "windows",
    define_values = {"os": "windows"},
)

config_setting(
    name = "portable",
    values = {"copt": "-DTICKPOOL_PORTABLE"},
)

config_setting(
    name = "tsan",
    define_values = {"sanitizer": "thread"},
)

cc_library(
    name = "criterion",
    testonly = True,
    srcs = select({
        ":tsan": ["criterion_tsan.c"],
        "//conditions:default": [],
    }),
    copts = COPTS,
    linkopts = [
        "-Wl,--no-gc-sections",  # Or an optimised link drops every test, and the run passes.
        "-lcriterion",
        "-pthread",
    ],
    alwayslink = True,
)

# For tests of single layers, whose malloc it replaces. //tools/install seals it into the library.
cc_library(
    name = "jemalloc",
    linkopts = ["-ljemalloc"],
)
