load("@rules_cc//cc:defs.bzl", "cc_library")

exports_files(
    ["README.md"],
    visibility = ["//tests/docs:__pkg__"],
)

# The library: #include <tickpool.h>, or <tickpool.hpp> from C++.
cc_library(
    name = "tickpool",
    visibility = ["//visibility:public"],
    deps = ["//include:api"] + select({
        "//tools:windows": ["//tools/windows:sealed"],
        "//conditions:default": ["//tools/install:sealed"],
    }),
)

# The same code with its internal names still global.
alias(
    name = "unsealed",
    actual = "//timer/api",
    visibility = ["//tools:__subpackages__"],
)
