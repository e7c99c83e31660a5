load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//tools:copts.bzl", "COPTS")
load(":scaled.bzl", "scaled_sources")

scaled_sources(
    name = "scaled",
    libraries = [
        "//executor",
        "//platform",
        "//timer",
    ],
    platform_files = [
        "platform/linux/nanosleep.c",
        "platform/linux/sigurg.c",
        "platform/linux/sleeper.c",
    ],
    tags = ["manual"],
)

# This option turns each memory access into a call. The machine answers them, not the sanitizer.
cc_library(
    name = "instrumented",
    srcs = [":scaled"],
    copts = COPTS + [
        "-fsanitize=thread",
        "--param=tsan-instrument-func-entry-exit=0",
        "-O1",
        "-g",
    ],
    includes = ["scaled"],
    linkstatic = True,
    tags = ["manual"],
    deps = ["//include:api"],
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
