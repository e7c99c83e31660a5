load("//tests/support:scenarios.bzl", "portable_test")

# Sustained loads, with what overtakes a ready callback and the memory counted against their bounds.
portable_test(
    name = "load_test",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
)
