load("//tools:layer.bzl", "layer")

# Waits for deadlines, and has the core make a pass.
layer(
    name = "driver",
    users = ["//timer/api"],
    deps = [
        "//platform",
        "//timer/ops",
    ],
)
