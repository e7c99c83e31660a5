# usage: ./dev demo [OPTIONS] -- Load the example server and check its timeouts; OPTIONS are Bazel's
source tools/dev/server.bash

readonly LOAD_S=4 CONNECTIONS=64 CLIENTS_PER_KIND=8

# silent_client PAUSE_S TEXT: pauses, sends TEXT and goes silent. Prints how many milliseconds later
# the server closed the connection, or "open". The clock is read before the server can know.
silent_client() {
    local since
    since=$(now_ms)
    connect
    if [[ -n $2 ]]; then
        sleep "$1"
        since=$(now_ms)
        printf '%b' "$2" >&"$socket"
    fi
    if read_until_closed "$socket" >/dev/null; then echo $(($(now_ms) - since)); else echo open; fi
}

# silent_clients DESCRIPTION TIMEOUT_MS PAUSE_S TEXT: fails unless all are closed, and none early.
silent_clients() {
    local i
    for ((i = 0; i < CLIENTS_PER_KIND; i++)); do
        silent_client "$3" "$4" &
    done | sort -n | awk -v kind="$1" -v timeout="$2" -v clients="$CLIENTS_PER_KIND" '
        $1 != "open" { if (!closed++) first = $1; last = $1; early += ($1 < timeout) }
        END { printf "  %-24s%d of %d closed, %d early, after %d to %d ms (timeout %d)\n",
                     kind, closed, clients, early, first, last, timeout
              exit closed != clients || early }'
}

# load PATH: fails unless every request was answered, and with a success.
load() {
    wrk --threads 1 --connections "$CONNECTIONS" --duration "$LOAD_S" --timeout "$PATIENCE_S" \
        "$url$1" | awk -v path="$1" '
        / requests in / { served = $1 }
        /^Requests\/sec/ { printf "  %-24s%d requests served, %d a second\n", path, served, $2 }
        /Socket errors|Non-2xx/ { print; failed = 1 }
        END { exit failed || !served }'
}

print_timers() {
    get /metrics | awk -F '[" ]' '
        function bound(share,  i) {
            for (i = 1; below[i] < share * below[buckets]; i++);
            return limit[i] * 1e6
        }
        /^tickpool_lateness_seconds_bucket/ { limit[++buckets] = $2; below[buckets] = $NF }
        { value[$1] = $NF }
        END { printf "Timers\n  %d armed, %d cancelled, %d fired\n", value["tickpool_scheduled_total"],
                     value["tickpool_prevented_total"], value["tickpool_fired_total"]
              printf "  lateness: half under %d us, 99%% under %d us\n", bound(0.5), bound(0.99) }'
}

# Fails unless the heartbeat went on. A stalled machine merges beats, so this asks only for two.
print_heartbeats() {
    awk -v period="$HEARTBEAT_MS" '
        $1 == "heartbeat" { beats++; if ($2 > worst) worst = $2 }
        END { printf "  urgent heartbeat: %d beats, %d ms apart, at most %d us late\n", beats, period, worst
              exit beats < 2 }' "$scratch/heartbeats"
}

need_packages wrk
run_bazel build //examples/http_server "$@"
start_server 1024
echo "Driving $url for $LOAD_S seconds"

clients=()
in_background() {
    "$@" >"$scratch/${#clients[@]}" &
    clients+=($!)
}
in_background load /
in_background load /delay/5
in_background silent_clients "silent from the start" "$IDLE_MS" 0 ""
in_background silent_clients "silent after a request" "$IDLE_MS" 0.5 'GET / HTTP/1.1\r\nHost: a\r\n\r\n'
in_background silent_clients "silent in mid-request" "$DEADLINE_MS" 0.5 'GET / HT'

passed=true
for i in "${!clients[@]}"; do
    wait "${clients[i]}" || passed=false
    cat "$scratch/$i"
done
print_timers
stop_server
print_heartbeats || die "the heartbeat stopped"
$passed || die "a silent connection was left open or closed early, or a request failed"
echo "Every silent connection was closed, and none early."
