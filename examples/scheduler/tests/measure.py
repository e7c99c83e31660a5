"""Measures one scheduler under a steady load and under a spike. Prints a line for each run."""

import argparse
import time

from .harness import Process
from .stores import PostgresStore, SqliteStore, Store, now_ms

RATE = 11_600
STEADY_S = 20
SPIKE = 1_000_000
PAYLOAD = "'" + "x" * 100 + "'"
LEAD_MS = 1500  # From the scheduler's start to the first task.
STORES: dict[str, type[Store]] = {"sqlite": SqliteStore, "postgresql": PostgresStore}


def measure(store: Store, count: int, span_ms: int) -> str:
    """Spreads `count` tasks evenly over `span_ms`, and runs them into a file."""
    Process("init", store.name).finish()
    # Due times are fixed before the load, so they must allow for it. Time a sample to see how much.
    sample = 20_000
    began = now_ms()
    store.add(sample, "i", payload=PAYLOAD)
    allowance_ms = 2 * (now_ms() - began) * count // sample
    store.sql("DELETE FROM task")
    first_ms = now_ms() + allowance_ms + LEAD_MS
    added = store.add(count, f"{first_ms} + i * {span_ms} / {count}", payload=PAYLOAD)
    spare_ms = first_ms - LEAD_MS - now_ms()
    assert spare_ms >= 0, "loading the tasks took longer than allowed for; run it again"
    time.sleep(spare_ms / 1000)

    process = Process("run", store.name, "--until-empty")
    memory_mb = 0.0
    while peak_mb := process.peak_memory_mb():
        memory_mb = peak_mb
        time.sleep(0.02)
    emptied_ms = now_ms()
    firings = process.finish()
    assert len(firings) == count and {firing.id for firing in firings} == added
    late = sorted(firing.fired_ms - firing.due_ms for firing in firings)
    return (
        f"{count:,} tasks due in {span_ms // 1000} s:"
        f" lateness p50 {late[count // 2]} ms, p99 {late[count * 99 // 100]} ms, max {late[-1]} ms;"
        f" table empty after {(emptied_ms - first_ms) / 1000:.1f} s;"
        f" peak memory {memory_mb:.0f} MB"
    )


def main() -> None:
    loads = {"steady": (RATE * STEADY_S, STEADY_S * 1000), "spike": (SPIKE, 1000)}
    parser = argparse.ArgumentParser(prog="./dev scheduler-bench", description=__doc__)
    parser.add_argument("--store", choices=STORES, help="default: both")
    parser.add_argument("--load", choices=loads, help="default: both")
    options = parser.parse_args()
    for store in [options.store] if options.store else STORES:
        for load in [options.load] if options.load else loads:
            print(f"{store}, {measure(STORES[store](), *loads[load])}", flush=True)


if __name__ == "__main__":
    main()
