load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools:copts.bzl", "CXX20OPTS", "CXXOPTS")
load("//tools:criterion.bzl", "criterion_test")

# The tests that need other options. They go into the one program, as a user's files would.
OPTIONS = {
    "restricted": CXXOPTS + [
        "-fno-exceptions",
        "-fno-rtti",
    ],
    "sleep_test": CXX20OPTS,
}

[cc_library(
    name = name,
    testonly = True,
    srcs = [name + ".cc"] + glob(["*.hpp"]),
    copts = copts,
    deps = ["//:tickpool"],
    alwayslink = True,
) for name, copts in OPTIONS.items()]

criterion_test(
    name = "cpp_test",
    srcs = glob(
        [
            "*.cc",
            "*.hpp",
        ],
        exclude = [name + ".cc" for name in OPTIONS],
    ),
    copts = CXXOPTS,
    deps = OPTIONS.keys() + ["//:tickpool"],
)
