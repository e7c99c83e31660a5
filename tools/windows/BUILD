# The cross compiler behind --config=windows, and the two libraries that it makes for users.

load("@rules_cc//cc:defs.bzl", "cc_library", "cc_toolchain")
load("//tools/install:objects.bzl", "objects")
load(":mingw.bzl", "mingw_config")

package(default_visibility = ["//:__subpackages__"])

mingw_config(name = "mingw_config")

# The compiler is the system's, so no file of it is an input.
filegroup(name = "no_files")

cc_toolchain(
    name = "mingw_cc",
    all_files = ":no_files",
    compiler_files = ":no_files",
    dwp_files = ":no_files",
    linker_files = ":no_files",
    objcopy_files = ":no_files",
    strip_files = ":no_files",
    toolchain_config = ":mingw_config",
)

# It has no constraints: it applies to whatever is built while --extra_toolchains names it.
toolchain(
    name = "mingw",
    toolchain = ":mingw_cc",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)

LINK_OPTIONS = [
    "-lsynchronization",
    "-lntdll",
]

objects(
    name = "objects",
    library = "//:unsealed",
    tags = ["manual"],
)

genrule(
    name = "libraries",
    srcs = [":objects"],
    outs = [
        "libtickpool.a",
        "libtickpool.dll.a",
        "tickpool.dll",
    ],
    cmd = "bash $(location seal.sh) $(@D) '%s' $(SRCS)" % " ".join(LINK_OPTIONS),
    tags = ["manual"],
    tools = ["seal.sh"],
)

cc_library(
    name = "sealed",
    srcs = ["libtickpool.a"],
    linkopts = LINK_OPTIONS,
    linkstatic = True,
    tags = ["manual"],
)
