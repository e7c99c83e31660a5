# usage: ./dev test orderings [--quick | SITE...] -- Weaken each memory ordering, and count those caught
source tools/dev/common.bash

readonly SURVIVORS=tests/schedule/survivors.txt
readonly QUICK_FILES='executor/mpsc|timer/queue/inbox|timer/thread/arena'
# A listed survivor gets a short search, which shows if the reason has become plainly wrong.
export SEEDS=6000 SEEDS_IF_LISTED=100 LEADS=tests/schedule/leads.txt
export EXPLORE=bazel-bin/tests/schedule/explore

quietly run_bazel build --strip=never //tests/schedule:explore
sites=$($EXPLORE sites | sort -k 2V)
listed=$(grep -v '^#\|^$' $SURVIVORS)
export listed
for site in $listed; do
    grep -q "^$site " <<<"$sites" || die "$SURVIVORS lists $site, which is gone or relaxed"
done

if [[ ${1:-} == --quick ]]; then
    sites=$(grep -E " ($QUICK_FILES)" <<<"$sites")
elif (($#)); then
    sites=$(for site in "$@"; do
        grep "^$site " <<<"$sites" || die "no site is named $site. These are:"$'\n'"$sites"
    done)
fi

# weaken SITE PLACE: prints a line that begins with the verdict. A failure counts as a catch only if
# the same seed passes with nothing weakened.
weaken() {
    local seeds=$SEEDS verdict=SURVIVED lead output scenario seed
    if grep -qxF "$1" <<<"$listed"; then
        seeds=$SEEDS_IF_LISTED verdict=listed
    fi
    lead=$(awk -v site="$1" '$1 == site { print $2 }' $LEADS)
    if { [[ -z $lead ]] || output=$($EXPLORE "$lead" 0 "$seeds" "$1"); } &&
        output=$($EXPLORE all 0 "$seeds" "$1"); then
        printf '%-8s %-52s %-32s %s\n' $verdict "$1" "$2" "$output"
        return
    fi
    [[ $output =~ Replay:\ ./dev\ test\ schedule\ ([a-z_]+)\ ([0-9]+) ]] || die "$1: $output"
    scenario=${BASH_REMATCH[1]} seed=${BASH_REMATCH[2]}
    $EXPLORE "$scenario" "$seed" 1 >/dev/null ||
        die "this fails with nothing weakened: ./dev test schedule $scenario $seed"
    printf '%-8s %-52s %-32s %s\n' caught "$1" "$2" "$scenario $seed"
}

export -f weaken die
make_scratch
xargs -L 1 -P "$(nproc)" bash -euc 'weaken "$@"' weaken <<<"$sites" | tee "$scratch/report"

count() {
    grep -c "^$1 " "$scratch/report" || true
}

unlisted=$(count SURVIVED)
((unlisted == 0)) ||
    echo "For each that SURVIVED, add a scenario, relax it, or say in $SURVIVORS why it is not seen."
echo "Caught $(count caught) of $(wc -l <<<"$sites") weakened orderings;" \
    "$(count listed) survivors are listed, and $unlisted are not."
((unlisted == 0))
