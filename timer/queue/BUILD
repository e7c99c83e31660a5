load("//tools:layer.bzl", "layer")

# Orders entries, and knows nothing of callbacks.
layer(
    name = "queue",
    users = ["//timer/core"],
    deps = [
        "//platform",
        "//timer/slot",
    ],
)
