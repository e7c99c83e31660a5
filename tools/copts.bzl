"""Compiler options for the project's own targets. Only --config=strict makes warnings errors."""

_WARNINGS = [
    "-Wall",
    "-Wextra",
    "-Wformat=2",
    "-Wpointer-arith",
    "-Wshadow",
    "-Wundef",
    "-Wvla",
]

# For C.
COPTS = _WARNINGS + [
    "-std=c11",
    "-D_GNU_SOURCE=",
    "-fvisibility=hidden",
    "-fno-lto",  # Sealing works on machine code, whatever a dependent project asks for.
    "-Wmissing-prototypes",
    "-Wstrict-prototypes",
]

# For C++.
CXXOPTS = _WARNINGS + ["-std=c++17"]

# For C++ with coroutines.
CXX20OPTS = _WARNINGS + ["-std=c++20"]
