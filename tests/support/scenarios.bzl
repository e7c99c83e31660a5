"""Builds the same tests for Criterion and for the plain runner."""

load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tools:copts.bzl", "COPTS")
load("//tools:criterion.bzl", "criterion_test")

def portable_test(name, srcs, deps = []):
    """Declares NAME, on Criterion, and NAME_plain, for the targets that Criterion lacks.

    Args:
      name: the Criterion test's name.
      srcs: tests written with tests/support/support.h.
      deps: libraries besides the support code.
    """
    deps = deps + ["//tests/support"]
    criterion_test(
        name = name,
        srcs = srcs,
        deps = deps + ["//tests/support:criterion_runner"],
    )
    cc_test(
        name = name + "_plain",
        size = "medium",
        srcs = srcs,
        copts = COPTS,
        tags = ["manual"],
        deps = deps + ["//tests/support:plain_runner"],
    )
