load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools:copts.bzl", "COPTS")

package(default_visibility = [
    "//executor:__pkg__",
    "//tests:__subpackages__",
    "//timer:__subpackages__",
])

# The only code that calls the operating system.
cc_library(
    name = "platform",
    srcs = select({
        "//tools:windows": glob(["windows/*"]),
        "//tools:system_malloc": glob(["linux/*"]) + ["memory_system.c"],
        "//conditions:default": glob(["linux/*"]) + ["memory_jemalloc.c"],
    }),
    hdrs = glob(["*.h"]),
    copts = COPTS,
    linkopts = select({
        "//tools:windows": [],  # See //tools/windows.
        "//conditions:default": ["-pthread"],
    }),
    linkstatic = True,
    deps = select({
        "//tools:system_malloc": [],
        "//tools:windows": [],
        "//conditions:default": ["//tools:jemalloc"],
    }),
)

# For the shared library, whichever allocator the build chooses.
cc_library(
    name = "system_allocator",
    srcs = ["memory_system.c"] + glob([
        "*.h",
        "linux/*.h",
    ]),
    copts = COPTS,
    linkstatic = True,
    visibility = ["//tools/install:__pkg__"],
)

cc_library(
    name = "headers",
    hdrs = glob(["*.h"]),
)

# For the interleaving tests, which simulate the rest.
filegroup(
    name = "sleeper_sources",
    srcs = glob(["linux/*.h"]) + ["linux/sleeper.c"],
)
