load("//tools:layer.bzl", "layer")

# What each thread keeps for itself in a service.
layer(
    name = "thread",
    users = ["//timer/core"],
    deps = [
        "//platform",
        "//timer/queue",
    ],
)
