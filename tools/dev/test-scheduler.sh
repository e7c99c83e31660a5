# usage: ./dev test scheduler [OPTIONS] -- Test the scheduler on SQLite and a throwaway PostgreSQL
source tools/dev/scheduler.bash

# --config=asan or --config=tsan may come first. The other options are unittest's, such as -k WORD.
if [[ ${1:-} == --config=* ]]; then
    scheduler_build_options=("$1")
    shift
fi
run_harness unittest "$@" examples/scheduler/tests/test_*.py
