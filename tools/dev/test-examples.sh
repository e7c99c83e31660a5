# usage: ./dev test examples [OPTIONS] -- Run the examples, and check the metrics with promtool
source tools/dev/server.bash

# expect WHAT WANTED GOT
expect() {
    [[ $3 == "$2" ]] || die "$1: wanted '$2', got '$3'"
    echo "ok: $1"
}

# Prints the status codes that arrive until the server closes the connection.
statuses() {
    { read_until_closed "$socket" || echo "HTTP/1.1 not-closed"; } |
        awk '/^HTTP\/1.1 / { print $2 }' | paste -sd ' '
}

# exchange PIECE...: sends the pieces in packets of their own, and prints the statuses.
exchange() {
    local piece
    connect
    for piece in "$@"; do
        printf '%b' "$piece" >&"$socket"
        sleep 0.02
    done
    statuses
}

test_requests() {
    local end=' HTTP/1.1\r\n\r\n' last=' HTTP/1.1\r\nConnection: close\r\n\r\n'
    expect "a request in pieces" 200 "$(exchange G 'ET / HTTP/1.0\r' '\n\r' '\n')"
    expect "pipelined answers keep their order" "200 404 400 200" \
        "$(exchange "GET /delay/50${end}GET /nothing${end}GET /delay/-1${end}GET" " /$last")"
    expect "a deadline ends its own request alone" "504 200" \
        "$(exchange "GET /delay/60000${end}GET /delay/1$last")"
    expect "an unfinished request" 408 "$(exchange "GET /")"
    expect "an oversized request" 431 "$(exchange "GET /$(printf '%0200000d' 0)$last")"
    expect "a body is not taken for a request" 413 \
        "$(exchange "GET / HTTP/1.1\r\ncontent-LENGTH: 18\r\n\r\nGET /$end")"
    expect "another method" 501 "$(exchange "PUT /$end")"
    expect "not HTTP" 400 "$(exchange '\r\n\r\n')"
    expect "a null byte" 400 "$(exchange "GET /\\0$end")"
}

# The answers come to more than the sockets hold, so some writes are partial.
test_slow_reader() {
    local i count=3000
    for ((i = 1; i < count; i++)); do request /metrics; done >"$scratch/requests"
    request /metrics "Connection: close" >>"$scratch/requests"
    connect
    cat "$scratch/requests" >&"$socket" &
    sleep 0.5
    expect "a slow reader gets whole answers" "$count" "$(read_until_closed "$socket" | awk '
        /^Content-Length: / { wanted = $2 + 0 }
        { size += length($0) + 1 }
        /^\r$/ { size = 0 }
        /^tickpool_lateness_seconds_count/ { whole += size == wanted }
        END { print whole }')"
    exec {socket}>&-
}

# Prints the first word of each line that the client writes, then its exit status.
fetch() {
    { bazel-bin/examples/curl_client "$@" && echo 0 || echo $?; } | cut -d ' ' -f 1 | paste -sd ' '
}

# On a loaded machine any attempt may be hedged, so these match only what must happen.
test_curl_client() {
    local words
    words=$(fetch 10000 "$url/delay/60000" "$url/")
    [[ $words == "trying hedging "*"answered 0" ]] || die "no hedge: $words"
    words=$(fetch 10000 "$url/nothing" "$url/nothing" "$url/")
    [[ $words == *failed*"answered 0" ]] || die "no retry: $words"
    words=$(fetch 10000 "$url/nothing")
    [[ $words == *failed*failed*failed*failed*"failed 1" ]] || die "no limit on retries: $words"
    words=$(fetch 300 "$url/delay/60000")
    [[ $words == *deadline*1 ]] || die "no deadline: $words"
    gcc -shared -fPIC tests/linux/stuck_lookup.c -o "$scratch/stuck_lookup.so"
    words=$(timeout "$PATIENCE_S" env LD_PRELOAD="$scratch/stuck_lookup.so" \
        ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0 \
        bazel-bin/examples/curl_client 300 http://stuck.invalid/ || echo "status $?")
    [[ $words == *"deadline exceeded"*"status 1" ]] ||
        die "a name lookup overran the deadline: $words"
    echo "ok: the libcurl client hedges, retries and gives up"
}

test_metrics() {
    get /metrics >"$scratch/served"
    bazel-bin/tests/monitoring/awkward_page >"$scratch/awkward"
    for page in served awkward; do
        grep -q '^tickpool_fired_total' "$scratch/$page" || die "the $page page has no metrics"
        promtool check metrics <"$scratch/$page" || die "promtool refuses the $page page"
    done
    ! sed 's/\\"/"/' "$scratch/awkward" | promtool check metrics 2>/dev/null ||
        die "promtool accepts an unescaped quote"
    echo "ok: promtool accepts the metrics"
}

# metric NAME: prints its value.
metric() {
    get /metrics | awk -v name="tickpool_$1" '$1 == name { print $2 }'
}

# eventually WHAT COMMAND...: fails unless the command succeeds in time.
eventually() {
    local limit=$((SECONDS + PATIENCE_S))
    until "${@:2}"; do
        ((SECONDS < limit)) || die "never true: $1"
        sleep 0.05
    done
    echo "ok: $1"
}

# Those of the heartbeat, and of the connection and the request that ask.
only_three_timers_live() {
    (($(metric timers_live) == 3))
}

server_sockets() {
    find "/proc/$server_pid/fd" -ignore_readdir_race -lname 'socket:*' | wc -l
}

server_has_sockets() {
    (($(server_sockets) == $1))
}

# Nothing but their groups ends these clients' deadlines and delays, or closes their sockets.
test_groups() {
    local text before
    before=$(server_sockets)
    for text in '' 'GET /' 'GET /delay/600000 HTTP/1.1\r\n\r\n'; do
        connect
        printf '%b' "$text" >&"$socket"
        exec {socket}>&-
    done
    eventually "a connection's timers end with it" only_three_timers_live
    eventually "its group's release closes its socket" server_has_sockets "$before"
}

test_heartbeat() {
    local line
    read -rt "$PATIENCE_S" -u "$server_output" line || die "no heartbeat"
    [[ $line =~ ^heartbeat\ [0-9]+\ us\ late$ ]] || die "not a heartbeat, or an early one: $line"
    grep -q urgent "/proc/$server_pid"/task/*/comm || die "the heartbeat has no thread of its own"
    echo "ok: the heartbeat is urgent"
}

# The client leaves its connection open, so the drain lasts until the idle timeout.
test_sigterm() {
    connect
    { request / && request /delay/500; } >"$scratch/requests"
    cat "$scratch/requests" >&"$socket"
    read -rt "$PATIENCE_S" -u "$socket" # The first answer: the second request has arrived.
    kill -STOP "$server_pid" && kill -CONT "$server_pid"
    while read -rt 0 -u "$server_output" && read -ru "$server_output"; do :; done # Earlier beats.
    stop_server
    expect "SIGTERM lets a request finish" 200 "$(statuses)"
    grep -q heartbeat "$scratch/heartbeats" || die "the heartbeat stopped before the drain ended"
}

server_cpu_ms() {
    awk -v hz="$(getconf CLK_TCK)" '{ print int(($14 + $15) * 1000 / hz) }' "/proc/$server_pid/stat"
}

test_descriptor_exhaustion() {
    local i before limit=32
    start_server "$limit"
    before=$(server_cpu_ms)
    for ((i = 0; i < limit; i++)); do connect; done
    expect "out of descriptors, a client is served once others time out" hello "$(get /)"
    (($(server_cpu_ms) - before < IDLE_MS / 4)) || die "the server spins when out of descriptors"
    stop_server
}

# Clients hang up in mid-request, delays end together with their deadline, and then SIGTERM comes
# under load. With --config=asan or --config=tsan, any finding fails the server's exit status.
test_teardown_under_load() {
    local path loads=()
    start_server 1024
    for path in / /delay/0 /delay/1 "/delay/$DEADLINE_MS"; do
        wrk --threads 1 --connections 32 --duration 5 "$url$path" >/dev/null &
        loads+=($!)
    done
    wrk --threads 1 --connections 32 --duration 1 --header "Connection: close" "$url/delay/0" >/dev/null
    wrk --threads 1 --connections 32 --duration 1 "$url/delay/1" >/dev/null
    (($(metric fired_total) > 100)) || die "the load fired too few timers"
    stop_server
    kill "${loads[@]}" 2>/dev/null || true # On a slow machine they have already finished.
    echo "ok: connections and the server end cleanly under load"
}

# Installing Debian's package would start a Prometheus server, so this only unpacks it.
need_promtool() {
    local prefix=$CACHE/prometheus as_root=()
    PATH+=:$prefix/usr/bin
    ! command -v promtool >/dev/null || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "dev: unpacking promtool in $prefix" >&2
    ("${as_root[@]}" apt-get -qq update && cd "$scratch" && apt-get -qq download prometheus &&
        mkdir -p "$prefix" && dpkg-deb --extract prometheus_*.deb "$prefix") ||
        die "this needs promtool, from Prometheus"
}

need_packages libuv1-dev libcurl4-openssl-dev wrk
need_promtool
run_bazel build "$@" //examples/http_server //tests/monitoring:awkward_page \
    //examples:{curl_client,election,libuv_loop,repeating}
for example in election libuv_loop repeating; do
    timeout 60 "bazel-bin/examples/$example" || die "examples/$example.c failed"
done

start_server 1024
test_groups
test_requests
test_slow_reader
test_curl_client
test_metrics
test_heartbeat
test_sigterm
test_descriptor_exhaustion
test_teardown_under_load
echo "The examples work."
