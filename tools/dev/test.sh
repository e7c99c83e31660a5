# usage: ./dev test [//TARGET] [OPTIONS] -- Run the test suite; OPTIONS are Bazel's
source tools/dev/suite.bash

run_suite "$@"
