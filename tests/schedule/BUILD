load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//tools:copts.bzl", "COPTS")

# This option turns each memory access into a call. The machine answers them, not the sanitizer.
cc_library(
    name = "instrumented",
    srcs = [
        "tuning.h",
        "//executor:sources",
        "//platform:sleeper_sources",
    ] + ["//timer/%s:sources" % layer for layer in ("api", "core", "dispatch", "driver", "group", "ops", "queue", "slot", "thread")],
    copts = COPTS + [
        "-fsanitize=thread",
        "--param=tsan-instrument-func-entry-exit=0",
        "-include tests/schedule/tuning.h",
        "-O1",
        "-g",
    ],
    linkstatic = True,
    tags = ["manual"],
    deps = [
        "//include:api",
        "//platform:headers",
    ],
    alwayslink = True,
)

# Run by ./dev test schedule.
cc_binary(
    name = "explore",
    srcs = glob([
        "*.c",
        "*.h",
        "machine/*",
    ]),
    copts = COPTS + [
        "-g",
        "-U_FORTIFY_SOURCE",  # It refuses a jump to another stack.
    ],
    linkopts = ["-no-pie"],  # So addresses are the same in every run.
    tags = ["manual"],
    deps = [
        ":instrumented",
        "//include:api",
    ],
)
