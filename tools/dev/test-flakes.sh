# usage: ./dev test flakes RUNS [OPTIONS] -- Run the suite that many times beside a CPU hog
source tools/dev/suite.bash

[[ ${1:-} =~ ^[1-9][0-9]{0,3}$ ]] || die "usage: ./dev test flakes RUNS [OPTIONS]"
runs=$1
shift

# One for each processor. A hog ends by itself once this script has gone.
hogs=()
trap 'kill "${hogs[@]}"' EXIT
for ((i = 0; i < $(nproc); i++)); do
    while kill -0 $$ 2>/dev/null; do :; done &
    hogs+=($!)
done

for ((run = 1; run <= runs; run++)); do
    echo "Run $run of $runs"
    run_suite --nocache_test_results "$@"
done
echo "No flake in $runs runs beside ${#hogs[@]} CPU hogs."
