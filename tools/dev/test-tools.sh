# usage: ./dev test tools -- The installed library under sanitizers, gdb and a tracer
source tools/dev/common.bash

need_packages gdb
make_scratch
readonly PREFIX=$scratch/prefix PATIENCE_S=120
quietly ./dev install "$PREFIX"

# build PROGRAM OPTIONS...: links tests/tools/PROGRAM.c with the library that $linkage names.
build() {
    local library=$PREFIX/lib/libtickpool.a
    [[ $linkage == static ]] || library=$PREFIX/lib/libtickpool.so
    "${CC:-gcc}" -g -O1 -iquote . -I "$PREFIX/include" "${@:2}" "tests/tools/$1.c" "$library" \
        -pthread -Wl,-rpath,"$PREFIX/lib" -o "$scratch/$1"
}

# run STATUS COMMAND...: it must exit with that status. Sets $output.
run() {
    local status=0
    output=$(timeout -k 5 $PATIENCE_S "${@:2}" 2>&1 </dev/null) || status=$?
    ((status == $1)) || die "$output"$'\n'"exit status $status, not $1: ${*:2}"
}

# expect_lines COUNT PATTERN: so many lines of $output match, with runs of spaces taken as one.
expect_lines() {
    [[ $(tr -s ' ' <<<"$output" | grep -cE -- "$2") == "$1" ]] ||
        die "$output"$'\n'"expected $1 of: $2"
}

# debug ARGUMENTS...: gdb, which is told of the prefix as it knows of /usr.
debug() {
    run 0 gdb -nx -batch -iex "set debuginfod enabled off" \
        -iex "add-auto-load-scripts-directory $PREFIX/share/gdb/auto-load" \
        -iex "add-auto-load-safe-path $PREFIX/share/gdb/auto-load" "$@"
}

# ThreadSanitizer's shadow memory does not fit every randomised address space.
test_thread_sanitizer() {
    local race
    export TSAN_OPTIONS=halt_on_error=1:exitcode=66:atexit_sleep_ms=0
    build handover -fsanitize=thread
    run 0 setarch -R "$scratch/handover"
    build race -fsanitize=thread
    for race in unrelated lanes siblings cancel; do
        run 66 setarch -R "$scratch/race" $race
        expect_lines 1 "Location is global 'contested'"
    done
}

test_leak_sanitizer() {
    local sanitizer
    export ASAN_OPTIONS=detect_leaks=1:exitcode=23
    for sanitizer in address leak; do
        build leak -fsanitize=$sanitizer
        run 0 "$scratch/leak"
        run 23 "$scratch/leak" leaks
        expect_lines 1 " 40000 byte\(s\) leaked in 40 allocation"
    done
}

expect_stuck_state() {
    local row
    for row in \
        "${id[plain]} pending 3[45][0-9]{2}\.[0-9]{3}s - - 0xa1 heartbeat" \
        "${id[repeating]} pending 7[01][0-9]{2}\.[0-9]{3}s 250.000ms 42 0xa2 heartbeat" \
        "${id[wall]} pending 3[45][0-9]{2}\.[0-9]{3}s - - 0xa3 heartbeat" \
        "${id[group]} idle - - - 0x0 -" \
        "${id[blocked]} running - - 9 0xa4 blocked_callback" \
        "${id[releasing]} running\+ended - - - 0xa5 heartbeat" \
        "${id[manual]} pending 3.000ms - - 0xa6 heartbeat" \
        "${id[never]} pending never - - 0xa7 heartbeat" \
        "[0-9]+ worker callback [0-9]{1,3}\.[0-9]{3}s ${id[blocked]} 9 0xa4 blocked_callback" \
        "[0-9]+ worker release \? ${id[releasing]} - 0xa5 blocked_release" \
        "1 host callback \? ${id[aborting]} - 0xa8 abort_callback" \
        "[0-9]+ worker idle - - - - -" \
        "[0-9]+ tick idle - - - - -"; do
        expect_lines 1 "^$row$"
    done
    expect_lines 9 "^0x[0-9a-f]+ (pending|idle|running)"
}

# The shared library brings the script with it.
test_gdb_script() {
    local name handle load=() show=(-ex "tickpool timers" -ex "tickpool workers")
    local -A id
    [[ $linkage == shared ]] || load=(-x "$PREFIX/share/tickpool/tickpool-gdb.py")
    build stuck
    debug "${load[@]}" -ex run -ex "generate-core-file $scratch/core" "${show[@]}" "$scratch/stuck"
    while IFS='=' read -r name handle; do
        id[$name]=$handle
    done < <(grep -E '^[a-z]+=0x' <<<"$output")
    expect_stuck_state

    debug "${load[@]}" "${show[@]}" "$scratch/stuck" "$scratch/core"
    expect_stuck_state

    local later=$(($(stat -c %Y "$scratch/core") + 5000))
    debug "${load[@]}" -ex "tickpool timers soon" -ex "tickpool timers $later" \
        -ex "tickpool workers $later" "$scratch/stuck" "$scratch/core"
    expect_lines 1 "in seconds since 1970"
    expect_lines 1 "^${id[plain]} pending -1[45][0-9]{2}\."
    expect_lines 1 " callback 5[01][0-9]{2}\."
}

expect_probes() {
    debug -x tests/tools/traced.gdb "$scratch/traced"
    expect_lines 16 "^expected "
    diff <(sed -n 's/^expected //p' <<<"$output") <(sed -n 's/^seen //p' <<<"$output") ||
        die "the probes were not as expected"
}

# Bazel links with gold, and drops the functions that the program does not call.
test_probes() {
    local linking
    for linking in -fuse-ld=bfd "-fuse-ld=gold -Wl,--gc-sections"; do
        # shellcheck disable=SC2086 # A list of options.
        build traced $linking
        expect_probes
    done
}

for linkage in static shared; do
    for subject in thread_sanitizer leak_sanitizer gdb_script probes; do
        "test_$subject"
        echo "ok: $subject, $linkage"
    done
done

# A large program is optimised in several parts, which this option brings about for a small one.
quietly ./dev amalgamate "$scratch"
quietly gcc -g -O2 -flto=auto --param lto-min-partition=100 -pthread -iquote . -I "$scratch" \
    tests/tools/traced.c "$scratch/tickpool.c" -o "$scratch/traced"
expect_probes
echo "ok: probes, under link-time optimisation"
