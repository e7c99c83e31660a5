load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tests/support:scenarios.bzl", "portable_test")
load("//tools:copts.bzl", "COPTS")

cc_library(
    name = "stress",
    testonly = True,
    srcs = [
        "calls.c",
        "record.h",
        "streams.c",
        "stress.c",
        "watchers.c",
    ],
    hdrs = ["stress.h"],
    copts = COPTS,
    visibility = ["//tests/linux:__pkg__"],
    deps = ["//tests/support"],
)

portable_test(
    name = "stress_test",
    srcs = glob(["*_test.c"]),
    deps = [":stress"],
)
