load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//tools:copts.bzl", "CXX20OPTS")

cc_binary(
    name = "coroutine_server",
    srcs = [
        "io.hpp",
        "server.cc",
    ],
    copts = CXX20OPTS,
    deps = ["//:tickpool"],
)
