# usage: ./dev bench [--quick] [NAMES] -- Measure tickpool beside its peers; --help has the options
source tools/dev/common.bash

need_packages git python3
exec python3 -B -m bench.driver "$@"
