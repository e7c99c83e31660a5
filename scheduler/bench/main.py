"""Measures the scheduler on each store. By default: the sustained load, beside the plain poller."""

import argparse

from ..tests.stores import PostgresStore, SqliteStore, Store
from .bursts import BURSTS, RATE, Bench
from .sustained import PEERS, capacity, inserts, sustained

STORES: dict[str, type[Store]] = {"sqlite": SqliteStore, "postgresql": PostgresStore}
COMPARISONS = {"sustained": sustained, "capacity": capacity, "inserts": inserts}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev scheduler-bench", description=__doc__)
    parser.add_argument("--store", choices=STORES, help="default: both")
    parser.add_argument("--load", choices=[*COMPARISONS, *BURSTS], nargs="+", default=["sustained"])
    parser.add_argument("--peer", choices=PEERS, help="default: both, in turns")
    parser.add_argument("--rate", type=int, default=RATE, help="firings a second (%(default)s)")
    parser.add_argument("--seconds", type=int, default=300, help="of a sustained run (%(default)s)")
    parser.add_argument("--repetitions", type=int, default=1, help="of a comparison (%(default)s)")
    parser.add_argument("--spike", type=int, default=1_000_000, help="tasks in a spike or backlog")
    parser.add_argument("--lead", type=int, default=60, help="seconds from a spike's insert to it")
    options = parser.parse_args()
    if min(options.rate, options.seconds - 1, options.repetitions, options.spike) < 1:
        parser.error("counts must be positive, and a run takes at least 2 seconds")
    peers = [options.peer] if options.peer else list(PEERS)
    for store in [options.store] if options.store else STORES:
        for load in options.load:
            print(f"{store}, {load}:", flush=True)
            if load in BURSTS:
                bench = Bench(STORES[store](), options.spike, options.lead * 1000)
                result = BURSTS[load](bench)
                bench.store.drop()
            else:
                sizes = options.rate, options.seconds, options.repetitions
                result = COMPARISONS[load](STORES[store], peers, *sizes)
            if result:
                print(f"  {result.lstrip()}", flush=True)


if __name__ == "__main__":
    main()
