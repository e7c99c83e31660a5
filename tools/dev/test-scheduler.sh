# usage: ./dev test scheduler [OPTIONS] -- Test the scheduler on SQLite and a throwaway PostgreSQL
source tools/dev/scheduler.bash

# --config=asan or --config=tsan may come first. The other options are unittest's, such as -k WORD.
if [[ ${1:-} == --config=* ]]; then
    scheduler_build_options=("$1")
    shift
fi
prepare_harness

# The tests mostly wait, so four files run at a time, each with a server of its own. Python 3.12
# and later exit with 5 from a file in which -k selects nothing.
# shellcheck disable=SC2016 # The inner shell expands it.
printf '%s\n' scheduler/tests/test_*.py | sort -r |
    xargs -n 1 -P 4 bash -c 'python3 -B -m unittest "$@" || (($? == 5))' - "$@"
