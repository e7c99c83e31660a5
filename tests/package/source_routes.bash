# The routes without Bazel: the amalgamation, on three C libraries, and CMake. Part of run.bash.
# shellcheck disable=SC2154 # That sets $scratch.

readonly JOINED=$scratch/joined

# expect_only_the_api NM_ARGS...: besides the hidden names that the probes need.
expect_only_the_api() {
    diff <(exported_functions) \
        <(nm --defined-only --extern-only "$@" |
            awk 'NF == 3 && $3 !~ /^(_.stapsdt.base|tickpool_.*_semaphore)$/ { print $3 }' | sort) ||
        die "the exports (>) of ${*: -1} are not the header's functions (<)"
}

# build_tests COMPILER PROGRAM SOURCE...: builds tests on the plain runner and the amalgamation.
build_tests() {
    local compile=("$1" -std=c11 -D_GNU_SOURCE -DPLAIN_RUNNER -pthread
        -iquote "$CHECKOUT" -I "$JOINED")
    local support=$JOINED/support.$1 source sources=()
    if [[ ! -d $support ]]; then
        mkdir "$support"
        for source in "$CHECKOUT"/tests/support/*.c; do
            [[ $source == *@(windows|criterion)* ]] || sources+=("$source")
        done
        (cd "$support" && quietly "${compile[@]}" -c "${sources[@]}")
    fi
    quietly "${compile[@]}" "${@:3}" "$support"/*.o "$JOINED/$1.o" -o "$JOINED/$2"
}

# passes_the_contract COMPILER
passes_the_contract() {
    build_tests "$1" "contract.$1" tests/contract/*_test.c
    quietly run "$JOINED/contract.$1"
}

amalgamation_builds_with_no_flags() {
    quietly ./dev amalgamate "$JOINED"
    awk -v language=c -f tests/docs/code_blocks.awk README.md >"$JOINED/main.c"
    (cd "$JOINED" && quietly cc -O2 -pthread main.c tickpool.c)
    [[ $(run "$JOINED/a.out") == "The request timed out." ]] || die "the README's program failed"
    cmp include/tickpool.hpp "$JOINED/tickpool.hpp"
    quietly clang -std=c11 -Wall -Wextra -Werror -fsyntax-only "$JOINED/tickpool.c"
}

amalgamation_passes_the_contract() {
    quietly gcc -O2 -fPIC -Wall -Wextra -Werror -c "$JOINED/tickpool.c" -o "$JOINED/gcc.o"
    expect_only_the_api "$JOINED/gcc.o"
    passes_the_contract gcc
}

# Unlike libtickpool.so it lacks -z nodelete, so its code really goes.
plugin_that_holds_the_amalgamation_can_be_unloaded() {
    quietly gcc -shared "$JOINED/gcc.o" -o "$JOINED/plugin.so"
    quietly gcc -D_GNU_SOURCE -I "$JOINED" "$HOST/loader.c" -o "$JOINED/loader"
    run "$JOINED/loader" "$JOINED/plugin.so"
}

time_is_kept_under_libfaketime() {
    local time
    build_tests gcc faked_time tests/linux/faked_time.c
    for time in +0 -400d '@2001-01-01 00:00:00' '+1y x2'; do
        quietly run faketime -m -f "$time" "$JOINED/faked_time"
    done
    FAKETIME_DONT_FAKE_MONOTONIC=1 quietly run faketime -m -f '@2001-01-01 00:00:00' "$JOINED/faked_time"
}

musl_passes_the_contract() {
    quietly musl-gcc -O2 -fPIC -Wall -Wextra -Werror -c "$JOINED/tickpool.c" -o "$JOINED/musl-gcc.o"
    passes_the_contract musl-gcc
}

musl_loads_it_as_a_plugin() {
    quietly musl-gcc -shared "$JOINED/musl-gcc.o" -o "$JOINED/musl.so"
    quietly musl-gcc -D_GNU_SOURCE -I "$JOINED" "$HOST/loader.c" -o "$JOINED/loader.musl"
    run "$JOINED/loader.musl" "$JOINED/musl.so"
}

# Debian's gcc looks in its own folders before a sysroot's, so those are named first.
glibc_2_28_builds_and_runs_it() {
    local root=$CACHE/sysroot-2.28/x86_64-conda-linux-gnu/sysroot
    [[ -d $root ]] || quietly micromamba create --yes --prefix "$CACHE/sysroot-2.28" \
        --channel conda-forge sysroot_linux-64=2.28
    quietly gcc --sysroot="$root" -B "$root/usr/lib64" -L "$root/lib64" -Wall -Werror -pthread \
        "$JOINED/main.c" "$JOINED/tickpool.c" -Wno-unused-parameter -o "$JOINED/old"
    [[ $(run "$root/lib64/ld-2.28.so" --library-path "$root/lib64" "$JOINED/old") == *"timed out." ]] ||
        die "the README's program failed on glibc 2.28"
}

# vendor_with_cmake FOLDER OPTION...: Bazel and jemalloc's header are there, but fail if used.
vendor_with_cmake() {
    local traps=$scratch/traps
    mkdir -p "$traps/jemalloc"
    echo '#error jemalloc is not installed' >"$traps/jemalloc/jemalloc.h"
    ln -sf /bin/false "$traps/bazel"
    PATH=$traps:$PATH quietly cmake -S "$scratch/vendor" -B "$1" "${@:2}"
    PATH=$traps:$PATH CPATH=$traps quietly cmake --build "$1"
    run "$1/host"
    expect_timers_of tickpool "$1/posix_timer"
}

cmake_adds_it_as_a_subdirectory() {
    vendor_with_cmake "$scratch/added with spaces" -DSOURCE="$REPOSITORY" -DMAIN=host.cc \
        -DTICKPOOL_PORTABLE=ON
    expect_only_the_api "$scratch/added with spaces/tickpool/libtickpool.a"
    [[ $(nm --undefined-only "$scratch/added with spaces/tickpool/libtickpool.a") == \
        *pthread_cond_wait* ]] || die "TICKPOOL_PORTABLE did not choose the portable platform"
}

cmake_fetches_it_from_git() {
    vendor_with_cmake "$scratch/fetched" -DURL="file://$REPOSITORY" -DMAIN=host.c \
        -DCOMMIT="$(git -C "$REPOSITORY" rev-parse HEAD)" -DBUILD_SHARED_LIBS=ON
    expect_only_the_api --dynamic "$scratch/fetched/_deps/tickpool-build/libtickpool.so"
}

cmake_installs_it() {
    local prefix=$scratch/by_cmake
    quietly cmake -S "$REPOSITORY" -B "$scratch/alone" -DCMAKE_INSTALL_PREFIX="$prefix" \
        -DCMAKE_INSTALL_LIBDIR=lib
    quietly cmake --build "$scratch/alone" --target install
    expect_pages "$prefix"
    quietly cc -pthread -I "$prefix/include" "$HOST"/{host,checks}.c -D_GNU_SOURCE \
        -L "$prefix/lib" -ltickpool -o "$prefix/host"
    run "$prefix/host"
}
