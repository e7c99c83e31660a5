load("//tools:layer.bzl", "layer")

# Orders entries, and knows nothing of callbacks.
layer(
    name = "queue",
    users = ["//timer/thread"],
    deps = [
        "//platform",
        "//timer/slot",
    ],
)
