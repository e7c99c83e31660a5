load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools:copts.bzl", "COPTS")
load("//tools:criterion.bzl", "criterion_test")

package(default_testonly = True)

LIBRARIES = [
    "//posix:libtickpool-posix.so",
    "//posix:libtickpool.so.0",
]

cc_library(
    name = "support",
    srcs = ["support.c"],
    hdrs = ["support.h"],
    copts = COPTS,
)

# The cases that must pass on glibc and on the library alike.
cc_library(
    name = "cases",
    srcs = glob(["*_test.c"]),
    copts = COPTS,
    deps = [":support"],
    alwayslink = True,
)

criterion_test(
    name = "glibc_test",
    srcs = ["provider.c"],
    local_defines = ["GLIBC"],
    deps = [":cases"],
)

criterion_test(
    name = "preloaded_test",
    srcs = ["provider.c"],
    data = LIBRARIES,
    local_defines = ["PRELOADED"],
    deps = [":cases"],
)

criterion_test(
    name = "linked_test",
    srcs = ["provider.c"] + LIBRARIES,
    local_defines = ["LINKED"],
    deps = [":cases"],
)

criterion_test(
    name = "own_test",
    srcs = [
        "beyond_glibc.c",
        "interposed.c",
        "provider.c",
    ] + LIBRARIES,
    local_defines = ["LINKED"],
    deps = [":support"],
)
