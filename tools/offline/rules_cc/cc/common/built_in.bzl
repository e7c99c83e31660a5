"""Gives built-in symbols a second name, so that the files beside this can export the first."""

BuiltInCcInfo = CcInfo  # buildifier: disable=native-cc-info
built_in_cc_common = cc_common  # buildifier: disable=native-cc-common
