# Runs the test suite, for ./dev test and its variants.
source tools/dev/common.bash

need_packages libcriterion-dev

# Prints the closing line of each Criterion program, given a file of Bazel's build events.
closing_lines() {
    sed -n '/"testResult"/s|.*"file://\([^"]*/test\.log\)".*|\1|p' "$1" |
        while read -r log; do
            sed -n '/^\[====\] Synthesis: /p' "$(printf '%b' "${log//%/\\x}")"
        done
}

# run_suite [//TARGET...] [OPTION...]: runs the tests and sums their closing lines into one.
run_suite() {
    local argument targets=(//tests/... //examples/... //posix/...) events lines status=0
    for argument in "$@"; do
        [[ $argument != //* ]] || targets=()
    done
    events=$(mktemp)
    run_bazel test --build_tests_only --keep_going --build_event_json_file="$events" \
        "$@" "${targets[@]}" || status=$?
    lines=$(closing_lines "$events")
    rm -f "$events"
    awk '{ tested += $4; passing += $7; failing += $10; crashing += $13 }
         END { printf "[====] Synthesis: Tested: %d | Passing: %d | Failing: %d | Crashing: %d\n",
                      tested, passing, failing, crashing }' <<<"$lines"
    ((status == 0)) || die "the tests failed"
    [[ $lines != *"Tested: 0 "* ]] || die "a test program ran no test"
}

# expect_caught CONFIG CANARY REPORT: the planted bug must fail its run, and with that report.
expect_caught() {
    local output
    if output=$(run_bazel test --config="$1" //tests/canary:canary_test \
        --test_arg=--filter="canary/$2" 2>&1) || [[ $output != *"$3"* ]]; then
        echo "$output" >&2
        die "$1 did not catch the planted $2"
    fi
    echo "$1 caught the planted $2"
}
