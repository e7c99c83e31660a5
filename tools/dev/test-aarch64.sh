# usage: ./dev test aarch64 [//TARGET] -- Cross-build the stress tests and run them under qemu
source tools/dev/common.bash

need_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user

# On an x86 host qemu does not reorder memory accesses: this checks the logic, not the barriers.
run_bazel test --repo_env=CC=aarch64-linux-gnu-gcc --repo_env=BAZEL_LINKLIBS=-lm \
    --platform_suffix=-aarch64 --define=malloc=system \
    --run_under="qemu-aarch64 -L /usr/aarch64-linux-gnu" \
    "${@:-//tests/stress:stress_test_plain}"
