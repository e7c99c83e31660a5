"""Gives the built-in CcInfo a second name, so that cc_info.bzl can export the first."""

BuiltInCcInfo = CcInfo  # buildifier: disable=native-cc-info
