load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//tools:copts.bzl", "COPTS")

# This turns each memory access into a call. The machine answers them, not the sanitizer.
INSTRUMENTED = [
    "-fsanitize=thread",
    "--param=tsan-instrument-func-entry-exit=0",
    "-Wno-tsan",  # The machine has fences, though the sanitizer has none.
    "-O1",
]

SIMULATED = [
    "-g",
    "-U_FORTIFY_SOURCE",  # It refuses a jump to another stack.
]

cc_library(
    name = "machine",
    srcs = glob(["machine/*.c"]),
    hdrs = glob(["machine/*.h"]),
    copts = COPTS + SIMULATED,
    linkstatic = True,
    tags = ["manual"],
    deps = ["//platform:headers"],
)

cc_library(
    name = "instrumented",
    srcs = [
        "tuning.h",
        "//executor:sources",
        "//platform:sleeper_sources",
    ] + ["//timer/%s:sources" % layer for layer in ("api", "core", "dispatch", "driver", "group", "ops", "queue", "slot", "thread")],
    copts = COPTS + SIMULATED + INSTRUMENTED + [
        "-include tests/schedule/tuning.h",
        "-include tests/schedule/machine/marking.h",
    ],
    linkstatic = True,
    tags = ["manual"],
    deps = [
        ":machine",
        "//include:api",
        "//platform:headers",
    ],
    alwayslink = True,
)

# Run by ./dev test schedule and ./dev test orderings.
cc_binary(
    name = "explore",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = ["litmus.c"],
    ),
    copts = COPTS + SIMULATED,
    linkopts = ["-no-pie"],  # So addresses are the same in every run.
    tags = ["manual"],
    deps = [
        ":instrumented",
        ":machine",
        "//include:api",
    ],
)

cc_binary(
    name = "litmus",
    srcs = ["litmus.c"],
    copts = COPTS + SIMULATED + INSTRUMENTED,
    linkopts = ["-no-pie"],
    tags = ["manual"],
    deps = [":machine"],
)
