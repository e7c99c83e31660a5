load("//tests/support:scenarios.bzl", "portable_test")

portable_test(
    name = "contract_test",
    srcs = glob(["*_test.c"]),
)
