# Holds defs.bzl.
