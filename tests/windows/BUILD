# What only Windows has. ./dev test windows runs these beside the portable tests.

load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tools:copts.bzl", "COPTS")

cc_test(
    name = "windows_test",
    size = "medium",
    srcs = [
        "dll_test.c",
        "sleep_test.c",
        "thread_test.c",
    ],
    copts = COPTS,
    data = ["//tools/windows:tickpool.dll"],
    linkopts = [
        "-Wl,--wrap=__imp_QueryPerformanceCounter,--wrap=__imp_SetWaitableTimer",
        "-l:libwinpthread.a",
    ],
    tags = ["manual"],
    deps = [
        "//tests/support",
        "//tests/support:plain_runner",
    ],
)

cc_test(
    name = "exit_test",
    size = "small",
    srcs = ["exit_test.c"],
    copts = COPTS,
    tags = ["manual"],
    deps = ["//:tickpool"],
)
