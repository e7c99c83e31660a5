"""Exposes the archives behind a cc_library, so that a genrule can link them."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

def _archives(ctx):
    return [DefaultInfo(files = depset([
        library.pic_static_library or library.static_library
        for input in ctx.attr.library[CcInfo].linking_context.linker_inputs.to_list()
        for library in input.libraries
    ]))]

archives = rule(
    implementation = _archives,
    doc = "Its files are the archives of a library and of all that it depends on.",
    attrs = {"library": attr.label(mandatory = True, providers = [CcInfo])},
)
