# Building examples/scheduler, for the commands that run, test and measure it.
source tools/dev/common.bash

scheduler_build_options=()

# Sets SCHEDULER to the program. Prints only on standard error.
build_scheduler() {
    need_packages libsqlite3-dev libpq-dev
    run_bazel build //examples/scheduler "${scheduler_build_options[@]}"
    SCHEDULER=$(realpath bazel-bin/examples/scheduler/scheduler)
    export SCHEDULER
} </dev/null >&2

# run_harness MODULE ARGS...: builds the scheduler, then runs a Python module that drives it.
run_harness() {
    need_packages python3 postgresql libfaketime
    build_scheduler
    exec python3 -B -m "$@"
}
