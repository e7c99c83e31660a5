load("//tools:criterion.bzl", "criterion_test")

# The library's parts, each from the inside.
criterion_test(
    name = "unit_test",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    deps = [
        "//executor",
        "//platform",
        "//tests/support:criterion_runner",
        "//tests/support:unlinked",
        "//timer",
    ],
)
