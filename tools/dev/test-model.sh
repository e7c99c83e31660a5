# usage: ./dev test model [MODEL...] -- Check the Spin models exhaustively, and their planted bugs
source tools/dev/common.bash

need_packages spin gcc
make_scratch

# search KIND FILE OPTION...: a line "check: OPTIONS" in a model must find no error in the whole
# state space, and a line "plant: OPTIONS" must find one.
search() {
    local kind=$1 file=$2 options=("${@:3}") optimise=-O0 output
    [[ $kind == plant ]] || optimise=-O1
    cd "$(mktemp -d -p "$scratch")"
    quietly spin "${options[@]}" -a "$CHECKOUT/$file"
    quietly gcc $optimise -w -DSAFETY -DNOFAIR -DMEMLIM=4096 -o pan pan.c
    output=$(./pan -n -w22 -m200000) || true
    if [[ $kind == plant ]]; then
        [[ $output =~ pan:1:\ (assertion\ violated|invalid\ end\ state) ]] ||
            die "$output"$'\n'"$file did not catch ${*:3}"
        echo "$file ${options[-1]}: caught, ${BASH_REMATCH[1]}"
    elif [[ $output != *"errors: 0"* ]]; then
        spin "${options[@]}" -k ./*.trail -p "$CHECKOUT/$file" >&2 || true
        die "$output"$'\n'"$file fails with ${*:3}"
    elif [[ $output =~ "not completed"|"depth too small"|"out of memory"|"MEMLIM bound" ]]; then
        die "$output"$'\n'"the search of $file is incomplete with ${*:3}"
    else
        echo "$file ${options[*]}: no error in $(awk '/states, stored/ { print $1 }' <<<"$output") states"
    fi
}

files=(tests/model/*.pml)
(($# == 0)) || mapfile -t files < <(printf 'tests/model/%s.pml\n' "$@")
for file in "${files[@]}"; do
    { grep -qs '^ \* check: ' "$file" && grep -q '^ \* plant: ' "$file"; } ||
        die "$file is not a model with a check and a planted bug"
done

export -f search quietly die
export CHECKOUT scratch
for kind in check plant; do
    grep -H "^ \* $kind: " "${files[@]}" | sed -E 's| \*/$||; s|(.*): \* (.*):|\2 \1|'
done | xargs -L 1 -P "$(nproc)" bash -euc 'search "$@"' search || die "the models failed"
echo "The models hold, and each planted bug was caught."
