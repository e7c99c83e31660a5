# usage: ./dev test soak MINUTES [asan|tsan] -- Long loads, then random stress for that long
source tools/dev/common.bash

[[ ${1:-} =~ ^[0-9]{1,5}(\.[0-9]+)?$ && ${2:-} =~ ^(asan|tsan|)$ && $# -le 2 ]] ||
    die "usage: ./dev test soak MINUTES [asan|tsan]"

TICKPOOL_SOAK_SECONDS=$(awk -v minutes="$1" 'BEGIN { printf "%d", minutes * 60 }')
export TICKPOOL_SOAK_SECONDS
export TSAN_OPTIONS=halt_on_error=1
export ASAN_OPTIONS=quarantine_size_mb=4 # It would fill for minutes, and pass for a leak.

TICKPOOL_LOAD_SCALE=10 run_bazel run ${2:+--config="$2"} //tests/load:load_test_plain
run_bazel run ${2:+--config="$2"} //tests/linux:soak
