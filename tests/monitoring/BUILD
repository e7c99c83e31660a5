load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//tools:copts.bzl", "COPTS")
load("//tools:criterion.bzl", "criterion_test")

criterion_test(
    name = "prometheus_test",
    srcs = ["prometheus_test.c"],
    deps = ["//:tickpool"],
)

# ./dev test examples gives its output to promtool.
cc_binary(
    name = "awkward_page",
    srcs = ["awkward_page.c"],
    copts = COPTS,
    deps = ["//:tickpool"],
)
