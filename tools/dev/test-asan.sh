# usage: ./dev test asan [//TARGET] -- The suite under AddressSanitizer, UBSan and leak detection
source tools/dev/suite.bash

expect_caught asan use_after_free "AddressSanitizer: heap-use-after-free"
expect_caught asan leak "LeakSanitizer: detected memory leaks"
expect_caught asan overflow "runtime error: signed integer overflow"
run_suite --config=asan "$@"
