# usage: ./dev test schedule [RUNS | SCENARIO SEED [SITE]] -- The library under a seeded scheduler, or one replay
source tools/dev/common.bash

readonly EXPLORE=bazel-bin/tests/schedule/explore
readonly RUNS_PER_SCENARIO=6000 DISTINCT_LEAST=100000

# Replaces each @ADDRESS with the library's function, file and line.
name_places() {
    local line place
    while IFS= read -r line; do
        while [[ $line =~ @([0-9a-f]{6,}) ]]; do
            place=$(addr2line -e $EXPLORE -pfis "${BASH_REMATCH[1]}" | head -n 3 |
                sed 's/ (inlined by)/ </; s/ (discriminator.*//' | tr -d '\n')
            line=${line/"${BASH_REMATCH[0]}"/$place}
        done
        echo "$line"
    done
}

# expect_caught SCENARIO REPORT: the host's mistake must fail a run, and with that report.
expect_caught() {
    local output
    if output=$($EXPLORE "$1" 0 $RUNS_PER_SCENARIO) || [[ ! $output =~ $2 ]]; then
        die "$output"$'\n'"the scheduler did not catch $1"
    fi
    echo "The scheduler caught $1."
}

quietly run_bazel build --strip=never //tests/schedule:explore //tests/schedule:litmus

if (($# >= 2)); then
    $EXPLORE "$1" "$2" 1 "${@:3}" | name_places
    exit
fi
runs=${1:-$RUNS_PER_SCENARIO}
[[ $runs =~ ^[1-9][0-9]+$ ]] || die "give 10 or more runs per scenario, or a scenario and a seed"

bazel-bin/tests/schedule/litmus
expect_caught drops_alarm "breaks the contract"
expect_caught drops_job "deadlock|figures are wrong"
expect_caught frees_after_cancel "outlived its data|races with their use"
expect_caught writes_after_arming "data race"

report=$($EXPLORE scenarios | xargs -P "$(nproc)" -I {} $EXPLORE {} 0 "$runs") ||
    die "$(name_places <<<"$report")"
echo "$report"
distinct=$(awk '{ sum += $4 } END { print sum }' <<<"$report")
echo "$distinct distinct interleavings kept the contract."
((runs < RUNS_PER_SCENARIO || distinct >= DISTINCT_LEAST)) || die "fewer than $DISTINCT_LEAST"
