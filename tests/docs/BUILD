load("//tools:copts.bzl", "CXX20OPTS")
load("//tools:criterion.bzl", "criterion_test")

[genrule(
    name = out.replace(".", "_"),
    srcs = [page],
    outs = [out],
    cmd = "awk -v language=%s -f $(location code_blocks.awk) $< >$@" % language,
    tools = ["code_blocks.awk"],
) for out, page, language in [
    ("README.c.inc", "//:README.md", "c"),
    ("guide.c.inc", "//docs:guide.md", "c"),
    ("cpp.cpp.inc", "//docs:cpp.md", "cpp"),
]]

criterion_test(
    name = "guide_test",
    srcs = [
        "guide.c.inc",
        "guide_test.c",
    ],
    deps = ["//:tickpool"],
)

criterion_test(
    name = "guide_cpp_test",
    srcs = [
        "cpp.cpp.inc",
        "guide_cpp_test.cc",
    ],
    copts = CXX20OPTS,
    deps = ["//:tickpool"],
)

criterion_test(
    name = "readme_test",
    srcs = [
        "README.c.inc",
        "readme_test.c",
    ],
    deps = ["//:tickpool"],
)
