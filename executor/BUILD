load("//tools:layer.bzl", "layer")

# Runs jobs, and knows nothing of timers.
layer(
    name = "executor",
    users = ["//timer/core"],
    deps = ["//platform"],
)
