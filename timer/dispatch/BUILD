load("//tools:layer.bzl", "layer")

# Takes due timers from the queues to their callbacks.
layer(
    name = "dispatch",
    users = ["//timer/ops"],
    deps = ["//timer/group"],
)
