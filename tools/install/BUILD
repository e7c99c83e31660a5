# The library as its users get it, with no global names but the API's.
#
# The static library is one object file with jemalloc inside. As a library of its own that would
# offer malloc and operator new to the whole program, and the order of the host's linker options
# would decide whose allocator won. The shared library uses the process's allocator instead, since
# dlopen has no room for jemalloc's thread-locals.

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//tools:copts.bzl", "COPTS")
load(":objects.bzl", "objects")

package(default_visibility = ["//:__subpackages__"])

LINK_OPTIONS = [
    "-pthread",
    "-ldl",
    "-Wl,-z,nodelete",  # A thread may be in its exit destructor during a dlclose.
]

# The number changes only if a release breaks the binary interface.
SONAME = "libtickpool.so.0"

cc_library(
    name = "parts",
    srcs = select({
        "//tools:system_malloc": [],
        "//conditions:default": ["no_settings.c"],
    }),
    copts = COPTS,
    linkstatic = True,
    deps = ["//:unsealed"],
)

objects(
    name = "objects",
    library = ":parts",
)

# objcopy is the compiler's own, which may be a cross compiler. Only jemalloc's profiler, which
# cannot be turned on, calls the maths library, so users need not link that. Tracers find all of a
# program's probes from one _.stapsdt.base, so that weak, hidden name is shared with the host.
genrule(
    name = "seal",
    srcs = [":objects"],
    outs = [
        "tickpool.pic.o",
        "libtickpool.a",
    ],
    cmd = select({
        "//tools:system_malloc": "allocator=",
        "//conditions:default": "allocator=-ljemalloc_pic",
    }) + """
        object=$(location tickpool.pic.o)
        $(CC) -r -nostdlib -Wl,--force-group-allocation -o $$object $(SRCS) $$allocator
        $$($(CC) -print-prog-name=objcopy) --wildcard --keep-global-symbol='tick_*' \\
            --keep-global-symbol=_.stapsdt.base \\
            --weaken-symbol=exp --weaken-symbol=log --weaken-symbol=round $$object
        $(AR) rcsD $(location libtickpool.a) $$object
    """,
    toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
)

cc_library(
    name = "sealed",
    srcs = ["libtickpool.a"],
    linkopts = LINK_OPTIONS,
    linkstatic = True,
)

objects(
    name = "objects_but_allocator",
    library = "//:unsealed",
    without = [
        "memory_jemalloc",
        "memory_system",
    ],
)

cc_binary(
    name = SONAME,
    srcs = [":objects_but_allocator"],
    additional_linker_inputs = ["exports.map"],
    linkopts = [
        "-Wl,-soname," + SONAME,
        "-Wl,--version-script=$(location exports.map)",
        "-Wl,--as-needed,--no-undefined",
    ] + LINK_OPTIONS,
    linkshared = True,
    deps = ["//platform:system_allocator"],
)

# For the pkg-config and CMake files.
genrule(
    name = "link_options",
    outs = ["link_options.txt"],
    cmd = "echo %s >$@" % " ".join(LINK_OPTIONS),
)
