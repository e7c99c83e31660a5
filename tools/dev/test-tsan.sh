# usage: ./dev test tsan [//TARGET] -- The suite under ThreadSanitizer
source tools/dev/suite.bash

expect_caught tsan race "ThreadSanitizer: data race"
run_suite --config=tsan "$@"
