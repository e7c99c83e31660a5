# usage: ./dev test man -- Check that the manual pages are current, complete and well formed
source tools/dev/common.bash

need_packages gcc mandoc python3
make_scratch

# is_current HEADER: whether man/ has exactly the pages that the header gives.
is_current() {
    rm -rf "$scratch"/man{3,7}
    python3 -B -m tools.man "$1" "$scratch" &&
        diff -ru man/man3 "$scratch/man3" && diff -ru man/man7 "$scratch/man7"
}

# complaints PAGE...: prints what mandoc finds. The pages have no date, and tickpool's other pages
# need not be installed.
complaints() {
    { mandoc -T lint -W style "$@" 2>&1 || true; } | sed -E '/missing date|manual not found/d'
}

is_current include/tickpool.h || die "the pages are not those of the header: run ./dev man"

# The compiler lists the functions, so this does not depend on how the generator reads the header.
gcc -fsyntax-only -aux-info "$scratch/functions" -x c include/tickpool.h
functions=$(grep -oP '\btick_\w+(?= \([^*])' "$scratch/functions" | sort -u)
for function in $functions; do
    page=man/man3/$function.3
    [[ -f $page ]] || die "$function has no page"
    link=$(sed -n 's/^\.so //p' "$page")
    grep -qF " $function(" "man/${link:-${page#man/}}" || die "the page of $function lacks it"
done

# The scheduler's page is written by hand.
diff <(grep -oP '\{"\K[a-z-]+(?=", \w+_argument)' scheduler/main.c | sort) \
    <(sed 's/\\-/-/g' man/man1/tickpool-scheduler.1 | grep -oP '^\.B.* --\K[a-z-]+' | sort) ||
    die "the scheduler's options (<) are not those of its page (>)"

mapfile -t pages < <(grep -L '^\.so ' man/man*/*)
found=$(complaints "${pages[@]}")
[[ -z $found ]] || die "$found"

# The canaries: a reworded comment, a new function, a lost section, an unknown name, and bad roff.
for planted in 's/never starts before/may start before/' \
    's/^int tick_version(void);/&\nint tick_planted(void);/' \
    's/^ \* Errors:$/ * Faults:/' 's/tick_cancel_wait does/tick_planted does/'; do
    sed "$planted" include/tickpool.h >"$scratch/planted.h"
    ! is_current "$scratch/planted.h" &>/dev/null || die "this change was not caught: $planted"
done
sed 's/^\.TP$/.XY/' man/man7/tickpool.7 >"$scratch/planted.7"
[[ -n $(complaints "$scratch/planted.7") ]] || die "mandoc did not catch the planted macro"
echo "${#pages[@]} pages are current and well formed, and cover $(wc -l <<<"$functions") functions."
