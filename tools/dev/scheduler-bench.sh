# usage: ./dev scheduler-bench [OPTIONS] -- Measure the scheduler, beside a plain poller; try --help
source tools/dev/scheduler.bash

prepare_harness
exec python3 -B -m scheduler.bench.main "$@"
