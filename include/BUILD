load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

# The public headers, without the code behind them.
cc_library(
    name = "api",
    hdrs = glob(["tickpool.h*"]),
    includes = ["."],
)
