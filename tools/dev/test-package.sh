# usage: ./dev test package -- Use the library through pkg-config, CMake, Bazel, dpkg and dlopen
source tests/package/run.bash
