# The benchmark programs, one for each library: see README.md. Those that need a peer's
# packages are manual, and ./dev bench installs and builds the ones that it is asked for.

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//tools:copts.bzl", "COPTS", "CXXOPTS")

cc_library(
    name = "harness",
    srcs = glob(["harness/*.c"]),
    hdrs = glob(["harness/*.h"]) + ["peers/peer.h"],
    copts = COPTS,
    linkopts = ["-pthread"],
    alwayslink = True,
)

cc_library(
    name = "workloads",
    srcs = glob(["workloads/*"]),
    copts = COPTS,
    deps = [":harness"],
    alwayslink = True,
)

cc_binary(
    name = "floor",
    srcs = ["floor.c"],
    copts = COPTS,
    deps = [":harness"],
)

cc_binary(
    name = "tickpool-cxx",
    srcs = ["peers/tickpool_cxx.cc"],
    copts = CXXOPTS,
    deps = [
        ":workloads",
        "//:tickpool",
    ],
)

cc_library(
    name = "host",
    srcs = glob(["host/*.c"]),
    hdrs = glob(["host/*.h"]),
    copts = COPTS,
    deps = [
        ":harness",
        "//include:api",
    ],
    alwayslink = True,
)

cc_library(
    name = "post",
    srcs = ["post/steps.c"],
    hdrs = ["post/pool.h"],
    copts = COPTS,
    deps = [":harness"],
    alwayslink = True,
)

# An earlier commit's library, which earlier.sh puts here. The binary interface only grows, so
# today's header serves for it.
cc_library(
    name = "earlier_library",
    srcs = ["results/earlier/libtickpool.a"],
    linkopts = ["-ldl"],
    linkstatic = True,
    tags = ["manual"],
    deps = ["//include:api"],
)

[
    cc_binary(
        name = name + suite,
        srcs = sources,
        copts = COPTS,
        tags = tags,
        deps = [
            workloads,
            library,
        ],
    )
    for name, library, tags in [
        ("tickpool", "//:tickpool", []),
        (
            "earlier",
            ":earlier_library",
            ["manual"],
        ),
    ]
    for suite, sources, workloads in [
        (
            "",
            ["peers/tickpool.c"],
            ":workloads",
        ),
        (
            "-overload",
            glob(["overload/*"]),
            ":host",
        ),
        (
            "-features",
            glob(["features/*"]),
            ":host",
        ),
        (
            "-post",
            ["post/tickpool.c"],
            ":post",
        ),
    ]
]

cc_binary(
    name = "plain-pool",
    srcs = [
        "peers/heap.c",
        "peers/locked.c",
        "peers/locked.h",
        "peers/plain_pool.c",
        "post/mutex.c",
        "post/pool.h",
    ],
    copts = COPTS,
    deps = [":workloads"],
)

cc_binary(
    name = "trigger-post",
    srcs = ["post/trigger.c"],
    copts = COPTS,
    deps = [
        ":post",
        "//:tickpool",
    ],
)

cc_binary(
    name = "mutex-post",
    srcs = ["post/mutex.c"],
    copts = COPTS,
    deps = [":post"],
)

cc_binary(
    name = "asio-post",
    srcs = ["post/asio.cc"],
    copts = CXXOPTS,
    tags = ["manual"],
    deps = [":post"],
)

cc_binary(
    name = "tickpool-shared",
    srcs = [
        "peers/tickpool.c",
        "//tools/install:libtickpool.so.0",
    ],
    copts = COPTS,
    tags = ["manual"],
    deps = [
        ":workloads",
        "//include:api",
    ],
)

[
    cc_binary(
        name = queue,
        srcs = [
            "peers/%s.c" % queue,
            "peers/locked.c",
            "peers/locked.h",
        ],
        copts = COPTS,
        deps = [":workloads"],
    )
    for queue in ("heap", "wheel")
]

[
    cc_binary(
        name = name,
        srcs = ["peers/own_wheel.c"],
        copts = COPTS,
        local_defines = defines,
        deps = [":workloads"],
    )
    for name, defines in {
        "bare-wheel": ["BARE"],
        "own-lock-wheel": [],
    }.items()
]

cc_binary(
    name = "faulty",
    srcs = [
        "peers/heap.c",
        "peers/locked.c",
        "peers/locked.h",
        "tests/faults.c",
    ],
    copts = COPTS,
    linkopts = ["-Wl,--wrap=peer_start,--wrap=peer_at,--wrap=timer_fired"],
    deps = [":workloads"],
)

[
    cc_binary(
        name = peer,
        srcs = ["peers/%s.c" % peer],
        copts = COPTS,
        linkopts = libraries,
        tags = ["manual"],
        deps = [":workloads"],
    )
    for peer, libraries in {
        "libev": [
            "-l:libev.a",
            "-lm",
        ],
        "libevent": [
            "-l:libevent_pthreads.a",
            "-l:libevent_core.a",
        ],
        "libuv": ["-l:libuv_a.a"],
        "timerfd": [],
    }.items()
]

cc_binary(
    name = "asio",
    srcs = ["peers/asio.cc"],
    copts = CXXOPTS,
    tags = ["manual"],
    deps = [":workloads"],
)

# Needs --define=go=PROGRAM.
genrule(
    name = "go_build",
    srcs = glob(["go/*.go"]),
    outs = ["go-timers"],
    cmd = """
        cache=$$(mktemp -d)
        GOCACHE=$$cache CGO_ENABLED=0 '$(go)' build -o $@ $(SRCS)
        rm -r $$cache
    """,
    executable = True,
    tags = ["manual"],
)

genrule(
    name = "netty_build",
    srcs = glob(["netty/*.java"]),
    outs = ["netty.jar"],
    cmd = """
        classes=$$(mktemp -d)
        javac -Xlint:all,-path -Werror -cp /usr/share/java/netty-common.jar -d $$classes $(SRCS)
        jar cf $@ -C $$classes .
        rm -r $$classes
    """,
    tags = ["manual"],
)
