# Starts, stops and talks to examples/http_server, for ./dev demo and ./dev test examples.
source tools/dev/common.bash

# As in examples/http_server.
# shellcheck disable=SC2034 # The scripts that source this use them.
readonly DEADLINE_MS=1000 IDLE_MS=2000 HEARTBEAT_MS=500
# How long a client waits before it calls the server stuck.
readonly PATIENCE_S=15

scratch=$(mktemp -d)
server_pid=
trap '[[ -z $server_pid ]] || kill -KILL "$server_pid" 2>/dev/null; rm -rf "$scratch"' EXIT

now_ms() {
    echo $((${EPOCHREALTIME//[!0-9]/} / 1000))
}

# start_server MAX_DESCRIPTORS: on a free port. Sets server_pid, url and port.
start_server() {
    local line
    exec {server_output}< <(
        ulimit -Sn "$1"
        exec bazel-bin/examples/http_server/http_server 0
    )
    server_pid=$!
    read -rt "$PATIENCE_S" -u "$server_output" line || die "the server did not start"
    url=${line##* }
    port=${url##*:}
}

# Sends SIGTERM, on which the server must exit with 0. Its unread output goes to $scratch/heartbeats.
stop_server() {
    kill -TERM "$server_pid" || die "the server had died"
    read_until_closed "$server_output" >"$scratch/heartbeats" || die "the server ignored SIGTERM"
    wait "$server_pid" || die "the server exited with $?"
    server_pid=
}

# Sets socket to a new connection.
connect() {
    exec {socket}<>"/dev/tcp/127.0.0.1/$port"
}

# request PATH [HEADER]: prints one.
request() {
    printf 'GET %s HTTP/1.1\r\nHost: localhost\r\n%s\r\n' "$1" "${2:+$2$'\r\n'}"
}

# read_until_closed DESCRIPTOR: prints what arrives. Fails if it stays open, or is reset.
read_until_closed() {
    timeout "$PATIENCE_S" cat <&"$1"
}

# get PATH: prints the body.
get() {
    connect
    request "$1" "Connection: close" >&"$socket"
    read_until_closed "$socket" | sed '1,/^\r$/d'
    exec {socket}>&-
}
