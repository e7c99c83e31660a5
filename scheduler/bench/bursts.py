"""The scheduler alone, with plain output to a file: spikes, a kill, a backlog and its memory."""

import os
import signal
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from ..tests.harness import Firing, Process, ids, with_faketime
from ..tests.stores import Store, now_ms, wait_until

RATE = 11_600
STEADY_S = 20
WINDOW_S = 300
PAYLOAD = "'" + "x" * 200 + "'"


def sleep_until(instant_ms: int) -> None:
    time.sleep(max(0, instant_ms - now_ms()) / 1000)


def lateness(firings: Sequence[Firing]) -> str:
    late = sorted(firing.fired_ms - firing.due_ms for firing in firings)
    return f"p50 {late[len(late) // 2]}, p99 {late[len(late) * 99 // 100]}, max {late[-1]} ms"


class Bench:
    """One run, on a new store. Loads check that no task is lost or early."""

    def __init__(self, store: Store, spike: int, lead_ms: int) -> None:
        self.store, self.spike_size, self.lead_ms = store, spike, lead_ms
        self.added: set[str] = set()
        Process("init", store.name).finish()

    def start(self, *options: str) -> Process:
        return Process("run", self.store.name, *options)

    def after_inserting(self, count: int) -> int:
        """Due times are fixed before the insert, so they must allow for it. Times a sample."""
        sample, began = 50_000, now_ms()
        self.store.add(sample, f"{2**62} + i", payload=PAYLOAD)
        allowance_ms = 3 * (now_ms() - began) * count // sample // 2
        self.store.sql("DELETE FROM task")
        return now_ms() + allowance_ms

    def add(self, prefix: str, count: int, first_ms: int, span_ms: int) -> None:
        due_ms = f"{first_ms} + i * {span_ms} / {count}"
        self.added |= self.store.add(count, due_ms, prefix, PAYLOAD)

    def assert_lead(self, first_ms: int, lead_ms: int) -> None:
        assert now_ms() + lead_ms <= first_ms, "inserting took too long; run it again"

    def finish(self, process: Process, first_ms: int) -> tuple[list[Firing], str]:
        memory_mb = process.watch_memory_mb()
        emptied_s = (now_ms() - first_ms) / 1000
        firings = process.finish()
        assert len(firings) == len(self.added) and set(ids(firings)) == self.added
        return firings, f"table empty after {emptied_s:.1f} s; peak memory {memory_mb:.0f} MB"

    def spike(self, span_ms: int = 1000) -> str:
        """The spike is inserted under a running instance, and is due amid the steady load."""
        spike_ms = self.after_inserting(RATE * STEADY_S + self.spike_size) + self.lead_ms
        self.add("steady", RATE * STEADY_S, spike_ms - STEADY_S * 500, STEADY_S * 1000)
        process = self.start("--until-empty")
        wait_until(lambda: self.store.count("scheduler_instance WHERE slots = -1"), "it runs")
        self.add("spike", self.spike_size, spike_ms, span_ms)
        self.assert_lead(spike_ms, self.lead_ms)
        firings, totals = self.finish(process, spike_ms)
        spike = [firing for firing in firings if firing.id.startswith("spike")]
        steady = [firing for firing in firings if firing.id.startswith("steady")]
        amid = [firing for firing in steady if 0 <= firing.due_ms - spike_ms < 1000]
        return (
            f"lateness of the spike {lateness(spike)}; of the steady load {lateness(steady)},"
            f" in the spike's second {lateness(amid)}; {totals}"
        )

    def instant(self) -> str:
        return self.spike(span_ms=0)

    def kill(self) -> str:
        """Two instances share the spike, and one is killed half-way through it."""
        spike_ms = self.after_inserting(self.spike_size) + self.lead_ms
        self.add("spike", self.spike_size, spike_ms, 1000)
        self.assert_lead(spike_ms, self.lead_ms)
        victim, survivor = self.start(), self.start("--until-empty")
        sleep_until(spike_ms + 500)
        victim.process.kill()
        survivor.watch_memory_mb()
        first, second = victim.finish(-signal.SIGKILL), survivor.finish()
        assert set(ids(first + second)) == self.added
        again = set(ids(second))
        repeats_ms = [firing.fired_ms for firing in first if firing.id in again]
        span_ms = max(repeats_ms) - min(repeats_ms) if repeats_ms else 0
        return (
            f"the victim fired {len(first):,} and the survivor {len(second):,}; none lost;"
            f" {len(repeats_ms):,} repeats, from {span_ms} ms of firing;"
            f" the survivor's lateness {lateness(second)}"
        )

    def backlog(self) -> str:
        """After ten minutes of downtime. The tasks were inserted out of order."""
        due_ms = f"{now_ms() - 600_000} + i * 7919 % 600000"
        self.added = self.store.add(self.spike_size, due_ms, payload=PAYLOAD)
        began_ms = now_ms()
        firings, totals = self.finish(self.start("--until-empty"), began_ms)
        latest_ms, overtaken = 0, 0
        for firing in firings:
            overtaken += firing.due_ms // 1000 < latest_ms // 1000
            latest_ms = max(latest_ms, firing.due_ms)
        written_s = (firings[-1].fired_ms - began_ms) / 1000
        return f"{overtaken:,} out of order; written after {written_s:.1f} s; {totals}"

    def window(self) -> str:
        """Five minutes of the steady load and a spike, on a wall clock that stands before them."""
        first_ms = 2_000_000_000_000
        self.add("steady", RATE * WINDOW_S, first_ms + 1, WINDOW_S * 1000)
        self.add("spike", self.spike_size, first_ms + WINDOW_S * 500, 1000)
        stopped_clock = with_faketime("FAKETIME_FMT=%s", f"FAKETIME={first_ms // 1000}")
        process = Process("run", self.store.name, wrapper=stopped_clock)
        before_mb, memory_mb = float("-inf"), 0.0
        while memory_mb > before_mb + 1:
            time.sleep(5)
            before_mb, memory_mb = memory_mb, process.peak_memory_mb() or 0
        assert process.stop() == [] and not process.errors(), process.errors()
        assert memory_mb * 1e6 > len(self.added) * 250, "it had not loaded them all"
        return f"{len(self.added):,} tasks loaded; peak memory {memory_mb:.0f} MB"

    def payload(self) -> str:
        results = []
        for name, character in ("letters", "x"), ("control characters", "\x01"):
            self.store.add(1, "0", payload=self.store.repeat(character, 99_999_990))
            process = Process("run", self.store.name, output=Path(os.devnull))
            wait_until(lambda: self.store.count() == 0, "it has fired")
            results.append(f"100 MB of {name} {process.peak_memory_mb():.0f} MB")
            process.stop()
        return "peak memory for " + ", ".join(results)


BURSTS: dict[str, Callable[[Bench], str]] = {
    name: getattr(Bench, name)
    for name in ("spike", "instant", "kill", "backlog", "window", "payload")
}
