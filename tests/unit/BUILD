load("//tools:criterion.bzl", "criterion_test")

# The library's layers, each from the inside and in a folder of its name.
criterion_test(
    name = "unit_test",
    srcs = glob([
        "*/*.c",
        "*.h",
    ]),
    deps = [
        "//executor",
        "//platform",
        "//tests/support:criterion_runner",
        "//tests/support:unlinked",
        "//timer/api",
        "//timer/core",
        "//timer/queue",
        "//timer/slot",
    ],
)
