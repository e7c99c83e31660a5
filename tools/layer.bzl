"""A layer of the library: a folder that only the layers above it may use."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load(":copts.bzl", "COPTS")

def layer(name, users, deps):
    """Declares the folder's library, and its files as `sources`.

    Args:
      name: the folder's name.
      users: the packages that may depend on it, besides the tests.
      deps: the layers below.
    """
    cc_library(
        name = name,
        srcs = native.glob(["*.c"]),
        hdrs = native.glob(["*.h"]),
        copts = COPTS + select({
            "//tools:windows": [],
            "//conditions:default": ["-fexceptions"],  # For thread_guard.
        }),
        linkstatic = True,
        visibility = [user + ":__pkg__" for user in users] + ["//tests:__subpackages__"],
        deps = deps,
    )
    native.filegroup(
        name = "sources",
        srcs = native.glob(["*.c", "*.h"]),
        visibility = ["//tests:__subpackages__"],
    )
