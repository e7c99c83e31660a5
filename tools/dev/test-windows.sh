# usage: ./dev test windows [//TARGET] -- Cross-build for Windows and run the tests under Wine
source tools/dev/common.bash

readonly MINGW=x86_64-w64-mingw32 BUILT=bazel-bin/tools/windows

need_packages gcc-mingw-w64-x86-64-win32 g++-mingw-w64-x86-64-posix wine wine64

# Wine gets a new prefix, and a server that ends with this script.
scratch=$(mktemp -d)
export WINEPREFIX=$scratch/wine WINEDEBUG=-all
export WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe,winemenubuilder.exe='
trap 'wineserver --kill || true; wineserver --wait; rm -rf "$scratch"' EXIT
mkdir "$WINEPREFIX"
wineserver --persistent </dev/null &>/dev/null
wineboot --init </dev/null &>"$scratch/boot.log" &
boot=$!

targets=("$@")
(($#)) || targets=(//tests/contract:contract_test_plain //tests/stress:stress_test_plain
    //tests/windows:{windows,exit}_test //examples:repeating)
run_bazel build --config=windows //tools/windows:libraries "${targets[@]}"

# expect WHAT WANTED FOUND: the lists hold the same lines.
expect() {
    diff <(sort -u <<<"$2") <(sort -u <<<"$3") >&2 || die "these are not the $1"
}

api=$(exported_functions)
dll=$($MINGW-objdump --private-headers $BUILT/tickpool.dll)
expect "DLL's exports" "$api" "$(sed -n 's/^\t\[ *[0-9]*\] \([^ ]*\)$/\1/p' <<<"$dll")"
expect "DLL's imports" $'KERNEL32.dll\nmsvcrt.dll\nntdll.dll\napi-ms-win-core-synch-l1-2-0.dll' \
    "$(sed -n 's/^\tDLL Name: //p' <<<"$dll")"
[[ $dll != *SetThreadDescription* ]] || die "an older Windows could not load the DLL"
expect "static library's names" "$api" \
    "$($MINGW-nm --extern-only --defined-only --format=just-symbols $BUILT/libtickpool.a)"

wait "$boot" || die "Wine did not start: $(<"$scratch/boot.log")"

# The example on the DLL. Bazel links everything else with the static library.
cp $BUILT/tickpool.dll "$scratch"
$MINGW-gcc-win32 -Iinclude examples/repeating.c $BUILT/libtickpool.dll.a -o "$scratch/repeating.exe"
timeout --kill-after=5 120 wine "$scratch/repeating.exe" </dev/null

# The same on the amalgamation.
quietly ./dev amalgamate "$scratch"
$MINGW-gcc-win32 -I"$scratch" examples/repeating.c "$scratch/tickpool.c" -lsynchronization -lntdll \
    -o "$scratch/joined.exe"
timeout --kill-after=5 120 wine "$scratch/joined.exe" </dev/null

# A process exits although a DLL has a static service, on either library and from any thread.
$MINGW-gcc-win32 tests/windows/dll_exit.c -o "$scratch/dll_exit.exe"
$MINGW-g++-posix -std=c++17 -Iinclude -c tests/package/host/static_service.cc \
    -o "$scratch/service.o"
for library in libtickpool.a libtickpool.dll.a; do
    $MINGW-g++-posix -shared -static "$scratch/service.o" $BUILT/$library \
        -lsynchronization -lntdll -o "$scratch/service.dll"
    for thread in "" another; do
        timeout --kill-after=5 60 wine "$scratch/dll_exit.exe" service.dll \
            ${thread:+"$thread"} </dev/null ||
            die "on $library, a static service kept ${thread:-the main} thread from exiting"
    done
done

# Unsandboxed, since the tests talk to that server.
run_bazel test --config=windows --keep_going --strategy=TestRunner=local --run_under=wine \
    --test_env=WINE{PREFIX,DEBUG,DLLOVERRIDES} "${targets[@]}"
