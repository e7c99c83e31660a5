load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_test")
load("//tools:copts.bzl", "COPTS")

# These check their own results.
[cc_test(
    name = name,
    size = "small",
    srcs = [name + ".c"],
    copts = COPTS,
    deps = ["//:tickpool"],
) for name in [
    "election",
    "repeating",
]]

# These need another library, which ./dev test examples installs.
[cc_binary(
    name = name,
    srcs = [name + ".c"],
    copts = COPTS,
    linkopts = [library],
    tags = ["manual"],
    deps = ["//:tickpool"],
) for name, library in [
    ("curl_client", "-lcurl"),
    ("libuv_loop", "-luv"),
]]
