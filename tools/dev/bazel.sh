# usage: ./dev bazel COMMAND [ARGS] -- Run Bazel, set up to work offline
source tools/dev/common.bash

run_bazel "${@:-help}"
