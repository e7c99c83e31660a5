"""Describes Debian's MinGW-w64 cross compiler to Bazel."""

load("@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl", "artifact_name_pattern", "tool_path")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")

_TARGET = "x86_64-w64-mingw32"
_PREFIX = "/usr/bin/" + _TARGET + "-"

# The compiler is the one for the win32 thread model, whose runtime needs no winpthreads.
_TOOLS = dict(
    [(tool, _PREFIX + tool) for tool in ["ar", "ld", "nm", "objcopy", "objdump", "strip"]] +
    [(tool, _PREFIX + tool + "-win32") for tool in ["cpp", "gcc", "gcov"]],
)

def _mingw_config(ctx):
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        toolchain_identifier = _TARGET,
        host_system_name = "local",
        target_system_name = _TARGET,
        target_cpu = "x64_windows",
        target_libc = "mingw",
        compiler = "mingw-gcc",
        abi_version = "local",
        abi_libc_version = "local",
        tool_paths = [tool_path(name = name, path = path) for name, path in _TOOLS.items()],
        cxx_builtin_include_directories = [
            "/usr/lib/gcc/" + _TARGET,
            "/usr/share/mingw-w64/include",
            "/usr/" + _TARGET + "/include",
        ],
        artifact_name_patterns = [
            artifact_name_pattern(category_name = "executable", prefix = "", extension = ".exe"),
            artifact_name_pattern(category_name = "dynamic_library", prefix = "", extension = ".dll"),
        ],
    )

mingw_config = rule(implementation = _mingw_config)
