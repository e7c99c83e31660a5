# usage: ./dev test abi [--update] -- Compare the binary interface with tests/abi, or record it
source tools/dev/common.bash

readonly RECORDED=tests/abi/libtickpool.xml

[[ $* == "" || $* == --update ]] || die "the only option is --update"
need_packages abigail-tools
make_scratch
CC=gcc DESTDIR='' quietly ./dev install "$scratch"

# exports NM_ARGS...: prints the global names that a library defines.
exports() {
    nm --defined-only --extern-only "$@" | awk 'NF == 3 && $3 != "_.stapsdt.base" { print $3 }' |
        sort
}

declared=$(exported_functions)
diff <(echo "$declared") <(exports --dynamic "$scratch/lib/libtickpool.so") ||
    die "the shared library's exports (>) are not the header's functions (<)"
diff <(echo "$declared") <(exports "$scratch/lib/libtickpool.a") ||
    die "the static library's exports (>) are not the header's functions (<)"

gcc -fsyntax-only -I include tests/abi/constants.c

abidw --header-file include/tickpool.h --drop-private-types --drop-undefined-syms \
    --exported-interfaces-only --no-architecture --no-comp-dir-path --no-corpus-path \
    --no-elf-needed --no-parameter-names --no-show-locs --type-id-style hash \
    "$scratch/lib/libtickpool.so" >"$scratch/built.xml"

[[ $* != --update ]] || cp "$scratch/built.xml" $RECORDED
abidiff $RECORDED "$scratch/built.xml" ||
    die "the binary interface changed; if old programs still work, run ./dev test abi --update"

# The canary: a description in which a struct has another size must differ.
sed "/<class-decl name='tick_config'/s/size-in-bits='/&1/" $RECORDED >"$scratch/planted.xml"
! abidiff "$scratch/planted.xml" "$scratch/built.xml" >/dev/null ||
    die "abidiff did not catch the planted change"
echo "The binary interface is unchanged: $(wc -l <<<"$declared") functions, and no other export."
