"""Exposes the object files behind a cc_library, so that they can be linked in other ways."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

_FEATURES = "//command_line_option:features"

# With that feature Bazel would expect bitcode, which the library's -fno-lto prevents.
def _drop_thin_lto(settings, _attr):
    return {_FEATURES: [name for name in settings[_FEATURES] if name != "thin_lto"]}

_machine_code = transition(
    implementation = _drop_thin_lto,
    inputs = [_FEATURES],
    outputs = [_FEATURES],
)

def _objects(ctx):
    return [DefaultInfo(files = depset([
        object
        for input in ctx.attr.library[0][CcInfo].linking_context.linker_inputs.to_list()
        for library in input.libraries
        for object in library.pic_objects or library.objects
        if object.basename.split(".")[0] not in ctx.attr.without
    ]))]

objects = rule(
    implementation = _objects,
    doc = "Its files are the objects of a library and of all that it depends on.",
    attrs = {
        "library": attr.label(mandatory = True, providers = [CcInfo], cfg = _machine_code),
        "without": attr.string_list(doc = "Sources to leave out, by name without the suffix."),
        "_allowlist_function_transition": attr.label(
            default = "@bazel_tools//tools/allowlists/function_transition_allowlist",
        ),
    },
)
