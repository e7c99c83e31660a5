load("//tools:criterion.bzl", "criterion_test")

criterion_test(
    name = "canary_test",
    srcs = ["canary_test.c"],
    tags = ["manual"],
)
