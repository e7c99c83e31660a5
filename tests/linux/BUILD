load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//tests/support:scenarios.bzl", "portable_test")
load("//tools:copts.bzl", "COPTS")
load("//tools:criterion.bzl", "criterion_test")

package(default_testonly = True)

cc_library(
    name = "proc",
    srcs = ["proc.c"],
    hdrs = ["proc.h"],
    copts = COPTS,
    deps = ["//tests/support"],
)

criterion_test(
    name = "linux_test",
    srcs = glob(["*_test.c"]) + [
        "interposed.c",
        "interposed.h",
    ],
    # The tests stand between the library and these.
    linkopts = ["-Wl,--wrap=" + name for name in [
        "clock_gettime",
        "clock_nanosleep",
        "fopen",
        "madvise",
        "pthread_create",
        "sched_getaffinity",
        "syscall",
        "time",
        "timerfd_create",
        "timerfd_settime",
    ]],
    deps = [
        ":proc",
        "//tests/support",
        "//tests/support:criterion_runner",
    ],
)

portable_test(
    name = "big_locals_test",
    srcs = ["big_locals.c"],
)

cc_binary(
    name = "soak",
    srcs = ["soak.c"],
    copts = COPTS,
    deps = [
        ":proc",
        "//tests/stress",
        "//tests/support",
        "//tests/support:plain_runner",
    ],
)
