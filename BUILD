load("@rules_cc//cc:defs.bzl", "cc_library")

# The library: #include <tickpool.h>, or <tickpool.hpp> from C++.
cc_library(
    name = "tickpool",
    visibility = ["//visibility:public"],
    deps = [
        "//include:api",
        "//timer",
    ],
)
