load("//tools:layer.bzl", "layer")

# The public functions: they check arguments, and put a service together.
layer(
    name = "api",
    users = ["//"],
    deps = [
        "//include:api",
        "//platform",
        "//timer/driver",
    ],
)
