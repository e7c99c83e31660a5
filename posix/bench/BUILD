load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//tools:copts.bzl", "COPTS")

# It knows nothing of tickpool, which is preloaded.
cc_binary(
    name = "bench",
    srcs = ["bench.c"],
    copts = COPTS,
    linkopts = [
        "-pthread",
        "-lrt",
    ],
)
