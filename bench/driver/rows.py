"""The rows of the report, and how each comes from the records of one step."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Callable, Optional

from bench.driver.catalog import HEARTBEATS, LARGE, STEPS, THREADS

Records = dict[str, list[int]]  # One step's, by field.

US, MS, SECOND = 1e3, 1e6, 1e9
KB, MB = 1 << 10, 1 << 20
PERCENTILES = (50, 90, 99, 99.9)
BUSY_LOADS = ("churn", "cascade", "compact")
TIMED_CALLS = ("pair", "poll", "stats")  # In past-threads.


def pairs(values: list[int]) -> list[tuple[int, int]]:
    return list(zip(values[::2], values[1::2]))


def _millions_a_second(records: Records) -> float:
    operations, time = records["rate"]
    return operations / time * SECOND / 1e6


def _time_each(records: Records, field: str = "rate") -> float:
    operations, time = records[field]
    return time / max(operations, 1)


def _bytes_each(records: Records) -> float:
    size, timers = records["bytes"]
    return size / timers


def _wake_ups(records: Records) -> float:
    count, time = records["wake-ups"]
    return count / time * SECOND


def _storm_time(records: Records) -> float:
    seen = records.get("unfinished", []) + records.get("capped", [])
    return max(seen + records.get("storm", [])[1::2]) / MS


def _disorder(records: Records) -> Optional[float]:
    """Of the probes that are neighbours by deadline, the percentage that fired in reverse."""
    starts = [started for _, started in sorted(pairs(records.get("storm", [])))]
    reversals = [first > second for first, second in zip(starts, starts[1:])]
    finished = reversals and "capped" not in records
    return 100 * sum(reversals) / len(reversals) if finished else None


def _percentile(percent: float, probes: list[tuple[int, int]]) -> Optional[float]:
    ranked = sorted(started - due for due, started in probes)
    return ranked[math.ceil(percent / 100 * len(ranked)) - 1] / US if ranked else None


def _lateness(percent: float, records: Records) -> Optional[float]:
    return _percentile(percent, pairs(records["probes"]))


def _lateness_in_spike(percent: float, records: Records) -> Optional[float]:
    end = _storm_time(records) * MS
    return _percentile(percent, [p for p in pairs(records["probes"]) if 0 <= p[0] <= end])


def _reading(field: str, unit: float, records: Records) -> Optional[float]:
    return records[field][0] / unit if field in records else None


def _switches_each(records: Records) -> float:
    switches, waiters = records["switches"]
    return switches / waiters


def _histogram_error(records: Records) -> float:
    """The most, in points, by which the share of firings below any bucket's bound is wrong."""
    seen, shown = (list(accumulate(records["buckets"][side::2])) for side in (0, 1))
    return 100 * max(abs(a / seen[-1] - b / max(shown[-1], 1)) for a, b in zip(seen, shown))


def _uncounted(records: Records) -> float:
    return abs(records["fired"][0] - sum(records["buckets"][1::2]))


@dataclass(frozen=True)
class Row:
    key: str
    label: str
    step: str
    reduce: Optional[Callable[[Records], Optional[float]]]  # None if it takes several steps.
    higher_wins: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    rows: tuple[Row, ...]


def _rate(step: str, label: str) -> Row:
    return Row(step, label, step, _millions_a_second, higher_wins=True)


def _by_threads(kind: str, unit: str) -> Table:
    return Table(f"{kind}, {unit}", tuple(_rate(f"{kind}/{n}", f"T={n}") for n in THREADS))


def _replay(step: str, label: str) -> tuple[Row, ...]:
    return (Row(step, f"{label}: spike, ms", step, _storm_time),
            *(Row(f"{step}/p{p}", f"p{p}, µs", step, partial(_lateness_in_spike, p))
              for p in (50, 99)))


def _field(step: str, field: str, label: str, unit: float) -> Row:
    return Row(f"{step}/{field}", label, step, partial(_reading, field, unit))


def _pauses(step: str) -> tuple[Row, ...]:
    return (_field(step, "heartbeat", "heartbeat", MS), _field(step, "poll", "poll", MS),
            _field(step, "idle", "idle thread", MS))


GROWTH = "growth"
EARLY = "early"  # Firings before their deadline, with a value for each step that has probes.

TABLES = (
    *(_by_threads(kind, "M pairs/s") for kind in ("churn", "churn-at", "churn-old")),
    _by_threads("fire", "M firings/s"),
    Table("reset and storm", (
        Row("reset", "reset, ns", "reset", _time_each),
        Row("storm-instant", "one instant, ms", "storm-instant", _storm_time),
        Row("storm-spread", "spread, ms", "storm-spread", _storm_time),
        Row("storm-disorder", "out of order, %", "storm-spread", _disorder))),
    Table("lateness, µs", tuple(Row(f"lateness/p{p}", f"p{p}", "lateness", partial(_lateness, p))
                                for p in PERCENTILES)),
    Table("busy lateness, µs", tuple(
        Row(f"busy-{load}/{name}", f"{load}: {name}", f"busy-{load}", partial(_lateness, percent))
        for load in BUSY_LOADS for name, percent in (("p99", 99), ("worst", 100)))),
    Table("heartbeat: p99 lateness, µs", tuple(
        Row(step, step.partition("-")[2], step, partial(_lateness, 99)) for step in HEARTBEATS)),
    Table("post", (Row("chain", "chain, ns a job", "chain", _time_each),
                   *(_rate(f"post/{n}", f"T={n}, M jobs/s") for n in THREADS))),
    Table("memory and idle", (
        Row("memory", "B per timer", "memory", _bytes_each),
        Row(GROWTH, "churn growth, MB", "churn/1", None),
        Row("idle-size", "empty, KB", "idle", partial(_reading, "bytes", KB)),
        Row("idle-wake-ups", "idle wake-ups/s", "idle", _wake_ups))),
    Table(f"large: {LARGE} times the timers", (
        _rate("large-churn/1", "churn T=1, M pairs/s"),
        Row("large-reset", "reset, ns", "large-reset", _time_each),
        Row("large-memory", "B per timer", "large-memory", _bytes_each))),
    Table("replay: the spike's length, and the lateness of other timers during it",
          (*_replay("replay", "no jitter"), *_replay("replay-jitter", "jitter"))),
)

# No peer has these, so they appear only beside their targets.
_UNTABLED = (
    *(_rate(f"group/{n}", f"T={n}") for n in THREADS),
    _field("group-end", "time", "time", MS),
    _field("listing", "time", "time", MS),
    *_pauses("listing"),
    *(row for step in STEPS if step.suite == "overload" for row in _pauses(step.key)),
    _rate("mixed/8", "mixed"),
    _field("mixed/8", "peak", "peak", MB),
    Row("near", "worst lateness", "near", partial(_lateness, 100)),
    *(Row(f"past-threads/{call}-{when}", when, "past-threads",
          partial(_time_each, field=f"{call}-{when}"))
      for call in TIMED_CALLS for when in ("before", "after")),
    _field("spike", "held", "held", MB),
    Row("no-memory", "time to finish", "no-memory", _storm_time),
    Row("waiters", "context switches", "waiters", _switches_each),
    Row("histogram/error", "error", "histogram", _histogram_error),
    Row("histogram/uncounted", "uncounted", "histogram", _uncounted),
    _field("idle-polled", "peak", "its peak", MB),
    _field("idle-polled", "held", "held", MB),
)
ROWS = {row.key: row for rows in (*(table.rows for table in TABLES), _UNTABLED) for row in rows}
