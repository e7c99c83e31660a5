# For Bazel 7 and earlier without Bzlmod; those bring their own @rules_cc. See also MODULE.bazel.
workspace(name = "tickpool")
