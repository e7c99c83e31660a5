load("//tools:layer.bzl", "layer")

# The service's state, the steps of a change to one timer, and clearing up after those.
layer(
    name = "core",
    users = ["//timer/group"],
    deps = [
        "//executor",
        "//include:api",
        "//platform",
        "//timer/thread",
    ],
)
