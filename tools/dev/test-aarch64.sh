# usage: ./dev test aarch64 [//TARGET_plain] -- Cross-build the stress and run it under qemu
source tools/dev/common.bash

need_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user

# Bazel has the compiler look for its linker in its own folder, and /usr/bin holds the host's.
readonly COMPILER=$CACHE/aarch64/gcc
mkdir -p "${COMPILER%/*}"
ln -sf "$(command -v aarch64-linux-gnu-gcc)" "$COMPILER"

(($#)) || set -- //tests/stress:stress_test_plain --test_arg=stress/

# On an x86 host qemu does not reorder memory accesses: this checks the logic, not the barriers.
run_bazel test --repo_env=CC="$COMPILER" --repo_env=BAZEL_LINKLIBS=-lm \
    --platform_suffix=-aarch64 --define=malloc=system \
    --run_under="qemu-aarch64 -L /usr/aarch64-linux-gnu" \
    "$@"
