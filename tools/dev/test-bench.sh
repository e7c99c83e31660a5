# usage: ./dev test bench -- Check that the benchmark catches cheating and judges figures correctly
source tools/dev/common.bash

need_packages git python3
run_bazel build //bench:{faulty,own-lock-wheel,bare-wheel,plain-pool,tickpool,tickpool-features}
exec python3 -B -m unittest bench.tests.test_driver
