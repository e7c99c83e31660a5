load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools:copts.bzl", "COPTS")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

# What both runners share. It is compiled once, and never mentions Criterion.
cc_library(
    name = "unlinked",
    srcs = [
        "check.c",
        "host.c",
        "probe.c",
        "random.c",
        "rig.c",
        "sync.c",
    ] + select({
        "//tools:windows": ["os_windows.c"],
        "//conditions:default": ["os_unix.c"],
    }),
    hdrs = glob(["*.h"]),
    copts = COPTS,
    deps = [
        "//include:api",
        "//platform:headers",
    ],
    alwayslink = True,
)

# The same with the library, for all but the tests of its parts.
cc_library(
    name = "support",
    deps = [
        ":unlinked",
        "//:tickpool",
    ],
)

cc_library(
    name = "criterion_runner",
    srcs = ["runner_criterion.c"],
    copts = COPTS,
    deps = [":unlinked"],
    alwayslink = True,
)

cc_library(
    name = "plain_runner",
    srcs = ["runner_plain.c"],
    copts = COPTS,
    defines = ["PLAIN_RUNNER"],
    deps = [":unlinked"],
    alwayslink = True,
)
