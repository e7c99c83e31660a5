load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//tools:copts.bzl", "COPTS")

package(default_visibility = ["//posix:__subpackages__"])

# The POSIX library looks for libtickpool in its own folder, here as when it is installed.
genrule(
    name = "beside",
    srcs = ["//tools/install:libtickpool.so.0"],
    outs = ["libtickpool.so.0"],
    cmd = "cp $< $@",
)

# Its interface is POSIX's and cannot change, so its name has no version.
cc_binary(
    name = "libtickpool-posix.so",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    additional_linker_inputs = [
        "exports.map",
        "libtickpool.so.0",
    ],
    copts = COPTS,
    data = ["libtickpool.so.0"],
    linkopts = [
        "$(location libtickpool.so.0)",
        "-Wl,-soname,libtickpool-posix.so",
        "-Wl,-rpath,$$ORIGIN",
        "-Wl,--version-script=$(location exports.map)",
        "-Wl,-z,nodelete",  # Its threads never end.
        "-Wl,-z,now",  # No signal handler has to enter the dynamic linker.
        "-pthread",
        "-ldl",
        "-Wl,--no-as-needed,-lrt,--as-needed",  # It has the timer functions before glibc 2.34.
        "-Wl,--no-undefined",
    ],
    linkshared = True,
    deps = ["//include:api"],
)
