load("//tools:layer.bzl", "layer")

# The operations on a timer, and on all of a service's timers.
layer(
    name = "ops",
    users = ["//timer/driver"],
    deps = ["//timer/dispatch"],
)
