# usage: ./dev test platforms [--link-c++] [NAME...] -- Other processors and systems
#
# Criterion is not packaged for these targets, so the tests use the plain runner. The builds take
# turns, and each run goes on beside the builds that follow, since the tests mostly sleep.
source tools/dev/common.bash

# In this order the longest runs start first.
readonly NAMES=(armhf armhf-time64 aarch64 portable-tsan portable i686 i686-time64
    macos freebsd netbsd)
readonly WARNINGS=(-Wall -Wextra -Werror -Wno-psabi -Wno-missing-field-initializers)
readonly RUN_SECONDS_MOST=900

# Building libc++ takes zig a minute for each system, so by default C++ is compiled but not linked.
links_cxx=false
if [[ ${1:-} == --link-c++ ]]; then
    links_cxx=true
    shift
fi
(($#)) || set -- "${NAMES[@]}"

# describe NAME: sets the compiler, its flags, the tests, the command that runs them, and the Debian
# packages for all that. A system that nothing here can run has a zig_target instead of a command.
describe() {
    [[ " ${NAMES[*]} " == *" $1 "* ]] || die "no platform '$1'. These exist: ${NAMES[*]}"
    compiler=(gcc) flags=() runner=() packages=(gcc) zig_target=
    tests=(tests/contract/*_test.c tests/stress/*.c)
    case $1 in
    aarch64)
        compiler=(aarch64-linux-gnu-gcc -static) runner=(qemu-aarch64)
        packages=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)
        tests=(tests/stress/{calls,streams,stress,stress_test,watchers}.c)
        ;;
    armhf*)
        compiler=(arm-linux-gnueabihf-gcc -static) runner=(qemu-arm)
        packages=(gcc-arm-linux-gnueabihf libc6-dev-armhf-cross qemu-user)
        ;;
    i686*)
        compiler=(i686-linux-gnu-gcc -static)
        packages=(gcc-i686-linux-gnu libc6-dev-i386-cross)
        ;;
    portable*) flags=(-DTICKPOOL_PORTABLE) tests+=(tests/portable/*_test.c) ;;
    macos) zig_target=aarch64-macos ;;
    *bsd) zig_target=x86_64-$1 ;;
    esac
    case $1 in
    *-time64) flags+=(-D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64) ;;
    *-tsan)
        flags+=(-fsanitize=thread -g1)
        runner=(env TSAN_OPTIONS=halt_on_error=1:abort_on_error=1)
        ;;
    macos | *bsd)
        compiler=(zig cc) flags=(-target "$zig_target" -fno-sanitize=undefined -g0)
        tests=(tests/contract/*_test.c tests/portable/loop_test.c)
        ;;
    esac
}

# build NAME: makes the program `tests` in that platform's folder.
build() (
    local sources=("${tests[@]}" tests/support/{check,host,probe,random,rig,sync}.c
        tests/support/{os_unix,runner_plain}.c)
    local compile=("${compiler[@]}" "${flags[@]}" "${WARNINGS[@]}" -pthread -I "$scratch")
    mkdir "$scratch/$1"
    cd "$scratch/$1"
    if [[ $zig_target ]]; then
        quietly "${compile[@]}" -Wconversion -c ../tickpool.c
        quietly zig c++ "${flags[@]}" "${WARNINGS[@]}" -I .. -std=c++20 -o cxx.obj \
            -c "$CHECKOUT/tests/cpp/toolchains/sleep_test.cc"
        ! $links_cxx || quietly zig c++ "${flags[@]}" -pthread cxx.obj tickpool.o -o cxx
    else
        quietly "${compile[@]}" -Wconversion -O1 -c ../tickpool.c
    fi
    quietly "${compile[@]}" -std=c11 -D_GNU_SOURCE -DPLAIN_RUNNER -DIS_SLOW -iquote .. \
        -iquote "$CHECKOUT" "${sources[@]/#/$CHECKOUT/}" tickpool.o -o tests
)

# run NAME: prints one line, and on failure the end of the log too.
run() {
    local log=$scratch/$1/log began=$SECONDS
    timeout --kill-after=5 $RUN_SECONDS_MOST "${runner[@]}" "$scratch/$1/tests" </dev/null &>"$log" ||
        die "$1 failed:"$'\n'"$(tail -n 60 "$log")"
    echo "$1: $(sed -n 's/^\[====\] Passing: //p' "$log") tests passed in $((SECONDS - began)) s"
}

wanted=()
for name in "$@"; do
    describe "$name"
    wanted+=("${packages[@]}")
done
need_packages "${wanted[@]}"

# A failed build waits for the runs that have begun, since they use the folder.
scratch=$(mktemp -d)
trap 'wait; rm -rf "$scratch"' EXIT
sh tools/install/amalgamate.sh "$scratch"
mkdir -p "$scratch/tests/docs"
awk -v language=c -f tests/docs/code_blocks.awk docs/platforms.md \
    >"$scratch/tests/docs/platforms.c.inc"
export ZIG_GLOBAL_CACHE_DIR=$CACHE/zig-cache ZIG_LOCAL_CACHE_DIR=$scratch/zig-cache

runs=()
for name in "$@"; do
    describe "$name"
    [[ -z $zig_target ]] || need_conda zig 0.15
    build "$name"
    if [[ $zig_target ]]; then
        echo "$name: built, not run"
    else
        run "$name" &
        runs+=($!)
    fi
done

status=0
for process in "${runs[@]}"; do
    wait "$process" || status=1
done
((status == 0)) || die "the tests failed"
