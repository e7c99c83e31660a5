load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools:copts.bzl", "COPTS")

package(default_visibility = [
    "//executor:__pkg__",
    "//tests:__subpackages__",
    "//timer:__subpackages__",
])

# What stands in for the parts that only Linux has.
LACKING = [
    "cycles_none.c",
    "descriptor_none.c",
]

# The only code that calls the operating system.
cc_library(
    name = "platform",
    srcs = select({
        "//tools:portable": glob(["portable/*"]) + LACKING,
        "//tools:windows": glob(["windows/*"]) + LACKING,
        "//conditions:default": glob(["linux/*"]),
    }) + select({
        "//tools:system_malloc": glob(["unix/*"]) + ["memory_system.c"],
        "//tools:windows": [],
        "//conditions:default": glob(["unix/*"]) + ["memory_jemalloc.c"],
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
    srcs = ["memory_system.c"] + glob(["*.h"]),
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
    srcs = glob(["unix/*.h"]) + ["unix/sleeper.c"],
)
