load("//tools:layer.bzl", "layer")

# Arms, cancels, resets, dispatches, finishes and clears up.
layer(
    name = "core",
    users = [
        "//timer/api",
        "//timer/driver",
    ],
    deps = [
        "//executor",
        "//include:api",
        "//platform",
        "//timer/queue",
        "//timer/slot",
    ],
)
