# usage: ./dev scheduler ARGS -- Build and run the durable scheduler; try --help
source tools/dev/scheduler.bash

build_scheduler
cd "$DEV_CALLER_DIR"
exec "$SCHEDULER" "$@"
