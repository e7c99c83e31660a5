load("@rules_cc//cc:defs.bzl", "cc_test")

# By default a test links its dependencies as shared libraries, and a binary as static ones.
[
    cc_test(
        name = "host_%s_%s" % (
            language,
            "static" if static else "dynamic",
        ),
        srcs = [
            "checks.c",
            "checks.h",
            "host." + language,
        ],
        linkstatic = static,
        local_defines = ["_GNU_SOURCE"],
        deps = ["@tickpool"],
    )
    for language in ("c", "cc")
    for static in (False, True)
]
