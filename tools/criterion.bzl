"""A Criterion test that also runs under the sanitizers."""

load("@rules_cc//cc:defs.bzl", "cc_test")
load(":copts.bzl", "COPTS")

def criterion_test(name, deps = [], copts = COPTS, size = "medium", **kwargs):
    """A cc_test linked with Criterion, which supplies main().

    Args:
      name: the target's name.
      deps: libraries besides Criterion.
      copts: compiler options; pass CXXOPTS for C++.
      size: Bazel's test size, which sets the time limit.
      **kwargs: passed to cc_test.
    """
    cc_test(
        name = name,
        size = size,
        copts = copts,
        deps = deps + ["//tools:criterion"],
        **kwargs
    )
