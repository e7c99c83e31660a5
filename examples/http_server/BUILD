load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//tools:copts.bzl", "COPTS")

cc_binary(
    name = "http_server",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    copts = COPTS,
    deps = ["//:tickpool"],
)
