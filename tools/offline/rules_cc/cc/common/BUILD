# Holds cc_info.bzl.
