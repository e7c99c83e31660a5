# usage: ./dev posix-bench [RUNS] -- Measure libtickpool-posix.so beside glibc's POSIX timers
source tools/dev/common.bash

readonly RUNS=${1:-3} LIBRARY=$CHECKOUT/bazel-bin/posix/libtickpool-posix.so
[[ $# -le 1 && $RUNS =~ ^[1-9][0-9]?$ ]] || die "posix-bench takes a number of runs, from 1 to 99"
quietly run_bazel build //posix:libtickpool-posix.so //posix/bench
make_scratch

# Prints the median line of a file, by its first figure.
median() {
    sort -n "$1" | sed -n "$((RUNS / 2 + 1))p"
}

# measure ARGS...: runs the program on each library in turn, and sets $glibc and $ours to figures.
measure() {
    local run
    for ((run = 0; run < RUNS; run++)); do
        bazel-bin/posix/bench/bench "$@" >>"$scratch/glibc"
        LD_PRELOAD=$LIBRARY bazel-bin/posix/bench/bench "$@" >>"$scratch/ours"
    done
    read -ra glibc < <(median "$scratch/glibc")
    read -ra ours < <(median "$scratch/ours")
    rm "$scratch/glibc" "$scratch/ours"
}

# firing PHASES PERIOD_MS
firing() {
    measure "$1" 1000 "$2" 1
    share=$(awk "BEGIN { printf \"%.3f\", ${ours[0]} / ${glibc[0]} }")
    printf '| 1,000 timers of %s ms, %s | %s µs, %s%%, %s threads | %s µs, %s%%, %s threads | %s |\n' \
        "$2" "$1" "${glibc[@]}" "${ours[@]}" "$share"
}

missed=
echo "| Load | glibc | tickpool | Share of CPU |"
echo "|---|---|---|---|"
for phases in together spread; do
    firing $phases 10
    awk "BEGIN { exit !($share <= 0.2) }" || missed+=" $phases"
done
firing spread 100
measure lateness
echo "| Median lateness of a lone timer | ${glibc[0]} µs | ${ours[0]} µs | |"
measure rearm
echo "| Pushing a deadline back | ${glibc[0]} ns | ${ours[0]} ns | |"
[[ -z $missed ]] || die "timers of 10 ms took more than a fifth of glibc's CPU:$missed"
