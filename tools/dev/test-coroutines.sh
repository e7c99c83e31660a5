# usage: ./dev test coroutines -- Sleeps on each toolchain, and the server under ASan and TSan
source tools/dev/server.bash

# As in examples/coroutine_server/server.cc.
readonly REQUEST_DEADLINE_MS=1000
# Any finding ends the server, or changes its exit status.
export ASAN_OPTIONS=detect_leaks=1:detect_stack_use_after_return=1 TSAN_OPTIONS=halt_on_error=1

# start_coroutine_server MAX_DESCRIPTORS: sets what start_server does.
start_coroutine_server() {
    exec {server_output}< <(
        ulimit -Sn "$1"
        exec bazel-bin/examples/coroutine_server/coroutine_server 0
    )
    server_pid=$!
    read -rt "$PATIENCE_S" -u "$server_output" _ _ url || die "the server did not start"
    port=${url##*:}
}

# send_requests PATH...: on a new connection, in one packet.
send_requests() {
    local path
    for path in "$@"; do request "$path"; done >"$scratch/requests"
    connect
    cat "$scratch/requests" >&"$socket"
}

# expect_statuses WHAT CODES: these arrive, and then the server closes the connection.
expect_statuses() {
    local codes
    codes=$(read_until_closed "$socket" | awk '/^HTTP/ { print $2 }' | paste -sd ' ') ||
        die "$1: the connection was not closed"
    [[ $codes == "$2" ]] || die "$1: wanted '$2', got '$codes'"
    echo "ok: $1"
}

# load NAME SECONDS PATH: runs in the background, and stops by itself.
load() {
    wrk --threads 1 --connections 32 --timeout "$PATIENCE_S" --duration "$2" "$url$3" \
        >"$scratch/$1" &
    loads+=($!)
}

# Delays end at once, together with their deadline and after it. Each load hangs up in mid-request.
test_load() {
    local loads=() answered expired
    load instant 4 /delay/0
    load short 4 /delay/1
    load tied 4 "/delay/$REQUEST_DEADLINE_MS"
    load long 4 /delay/60000
    send_requests /delay/1 /delay/60000 /delay/0 /delay/-1
    expect_statuses "a deadline ends its own request alone" "200 504 200 400"
    connect
    expect_statuses "a silent client is dropped" ""
    wait "${loads[@]}"
    answered=$(awk '/ requests in / { sum += $1 } END { print sum }' "$scratch"/{instant,short})
    expired=$(awk '/Non-2xx/ { print $NF }' "$scratch/long")
    ((answered > 100 && expired >= 32)) || die "too little load: $(cat "$scratch"/{instant,long})"
    ! grep 'Socket errors' "$scratch"/{instant,short,tied,long} || die "connections were lost"
    echo "ok: $answered short requests were answered, and $expired long ones met their deadline"
}

test_sigterm_under_load() {
    local loads=()
    load instant 2 /delay/0
    load long 2 /delay/60000
    sleep 1
    send_requests /delay/0 /delay/60000
    read -rt "$PATIENCE_S" -u "$socket" # The first answer: the second request has arrived.
    stop_server
    wait "${loads[@]}" || true
    echo "ok: SIGTERM under load ends every coroutine"
}

test_descriptor_exhaustion() {
    local i held=() limit=32
    start_coroutine_server "$limit"
    for ((i = 0; i < limit; i++)); do
        connect
        held+=("$socket")
    done
    send_requests /delay/0 /nothing
    expect_statuses "out of descriptors, a client is served once others time out" "200 400"
    for socket in "${held[@]}"; do exec {socket}>&-; done
    stop_server
}

test_toolchains() {
    local compiler flags=(-std=c++20 -Wall -Wextra -Werror -Iinclude tests/cpp/toolchains/sleep_test.cc)
    quietly run_bazel build //tools/install:libtickpool.a
    for compiler in {g++,"clang++ -stdlib=libc++"}" -f"{,no-}exceptions; do
        # shellcheck disable=SC2086 # A command with options.
        quietly $compiler "${flags[@]}" bazel-bin/tools/install/libtickpool.a -pthread -o "$scratch/sleep"
        timeout "$PATIENCE_S" "$scratch/sleep"
        [[ $compiler == *no-exceptions ||
            $($compiler "${flags[@]}" -DIGNORE_RESULT -S -o /dev/null 2>&1) == *unused-result* ]] ||
            die "$compiler does not warn of an ignored sleep_result"
        echo "ok: $compiler"
    done
}

need_packages wrk clang libc++-dev libc++abi-dev
test_toolchains
for sanitizer in asan tsan; do
    run_bazel build --config="$sanitizer" //examples/coroutine_server
    start_coroutine_server 1024
    test_load
    test_sigterm_under_load
    test_descriptor_exhaustion
    echo "The coroutine server is clean under $sanitizer."
done
