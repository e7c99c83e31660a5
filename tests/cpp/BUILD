load("//tools:copts.bzl", "CXXOPTS")
load("//tools:criterion.bzl", "criterion_test")

criterion_test(
    name = "cpp_test",
    srcs = glob([
        "*.cc",
        "*.hpp",
    ]),
    copts = CXXOPTS,
    deps = ["//:tickpool"],
)
