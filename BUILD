load("@rules_cc//cc:defs.bzl", "cc_library")

# The library: #include <tickpool.h>, or <tickpool.hpp> from C++.
cc_library(
    name = "tickpool",
    # Thread-exit destructors and the signal handler must outlive a dlclose.
    linkopts = select({
        "//tools:windows": [],
        "//conditions:default": ["-Wl,-z,nodelete"],
    }),
    visibility = ["//visibility:public"],
    deps = [
        "//include:api",
        "//timer",
    ],
)
