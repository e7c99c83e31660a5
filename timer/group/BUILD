load("//tools:layer.bzl", "layer")

# Groups, and the releases that they put in order.
layer(
    name = "group",
    users = ["//timer/dispatch"],
    deps = ["//timer/core"],
)
