# usage: ./dev scheduler-bench [OPTIONS] -- Measure the scheduler's lateness and memory
source tools/dev/scheduler.bash

run_harness examples.scheduler.tests.measure "$@"
