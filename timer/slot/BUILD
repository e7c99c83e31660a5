load("//tools:layer.bzl", "layer")

# The table of timers, and their state machine.
layer(
    name = "slot",
    users = ["//timer/queue"],
    deps = [
        "//include:api",
        "//platform",
    ],
)
