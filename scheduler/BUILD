load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//tools:copts.bzl", "COPTS")

# Manual, so that nothing else needs SQLite or libpq. `./dev scheduler` builds and runs it.
cc_binary(
    name = "scheduler",
    srcs = glob(
        [
            "**/*.c",
            "**/*.h",
        ],
        exclude = ["tests/**"],
    ),
    copts = COPTS,
    linkopts = [
        "-lpq",
        "-lsqlite3",
        "-pthread",
    ],
    tags = ["manual"],
    deps = ["//:tickpool"],
)
