# usage: ./dev scheduler-bench [OPTIONS] -- Measure the scheduler's lateness and memory
source tools/dev/scheduler.bash

prepare_harness
exec python3 -B -m scheduler.tests.measure "$@"
