"""Stands in for the file of that name in @rules_cc."""

load(":built_in.bzl", "BuiltInCcInfo")

CcInfo = BuiltInCcInfo
