# Building the scheduler, for the commands that run, install, test and measure it.
[[ -v CHECKOUT ]] || source tools/dev/common.bash

scheduler_build_options=()

# Sets SCHEDULER to the program. Prints only on standard error.
build_scheduler() {
    need_packages libsqlite3-dev libpq-dev
    run_bazel build //scheduler "${scheduler_build_options[@]}"
    SCHEDULER=$(realpath bazel-bin/scheduler/scheduler)
    export SCHEDULER
} </dev/null >&2

# install_scheduler ROOT [BAZEL_OPTION...]: installs ROOT/bin/tickpool-scheduler and its page.
install_scheduler() {
    scheduler_build_options=("${@:2}")
    build_scheduler
    install -D -m 755 "$SCHEDULER" "$1/bin/tickpool-scheduler" || die "cannot write to $1"
    install -D -m 644 -t "$1/share/man/man1" man/man1/*
}

# Builds the scheduler, and installs what the Python modules that drive it need.
prepare_harness() {
    need_packages python3 sqlite3 postgresql libfaketime logrotate openssl tzdata
    build_scheduler
}
