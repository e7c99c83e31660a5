"""The rows of the report, and how each comes from the records of one step."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Callable, Optional

from bench.driver.catalog import DAYS, HEARTBEATS, LARGE, PARENTS, STEPS, THREADS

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


def _cpu_each(records: Records) -> float:
    return _time_each(records, "cpu") / US


def _count_each(field: str, records: Records) -> Optional[float]:
    """To a tenth, so that the few calls which start a pass do not decide a target."""
    return round(_time_each(records, field), 1) if field in records else None


def _share_of_runs(records: Records) -> float:
    periods, runs = records["runs"]
    return 100 * runs / periods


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


def _by_threads(kind: str) -> tuple[Row, ...]:
    return tuple(_rate(f"{kind}/{n}", f"{kind} T={n}") for n in THREADS)


def _day(title: str, measure: str, reduce: Callable[[Records], Optional[float]]) -> Table:
    return Table(title, tuple(Row(f"{day}/{measure}", day, day, reduce) for day in DAYS))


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
    _day("An ordinary day: CPU µs for each firing", "cpu", _cpu_each),
    _day("An ordinary day: system calls for each firing", "calls", partial(_count_each, "calls")),
    _day("An ordinary day: context switches for each firing", "switches",
         partial(_count_each, "switches")),
    _day("An ordinary day: median lateness, µs", "p50", partial(_lateness, 50)),
    Table("Cancelling and arming, M pairs/s",
          (*_by_threads("churn"), *_by_threads("churn-at"), *_by_threads("churn-old"))),
    Table("Firing, M/s, and storms", (
        *_by_threads("fire"),
        Row("storm-instant", "one instant, ms", "storm-instant", _storm_time),
        Row("storm-spread", "spread, ms", "storm-spread", _storm_time),
        Row("storm-disorder", "out of order, %", "storm-spread", _disorder))),
    Table("Lateness, alone and while busy, µs", (
        *(Row(f"lateness/p{p}", f"p{p}", "lateness", partial(_lateness, p)) for p in PERCENTILES),
        *(Row(f"busy-{load}/{name}", f"{load}: {name}", f"busy-{load}", partial(_lateness, percent))
          for load in BUSY_LOADS for name, percent in (("p99", 99), ("worst", 100))))),
    Table("Resetting, memory and idling", (
        Row("reset", "reset, ns", "reset", _time_each),
        Row("memory", "B per timer", "memory", _bytes_each),
        Row(GROWTH, "churn growth, MB", "churn/1", None),
        Row("idle-size", "empty, KB", "idle", partial(_reading, "bytes", KB)),
        Row("idle-wake-ups", "idle wake-ups/s", "idle", _wake_ups))),
    Table("Posting, M jobs/s",
          (*_by_threads("post"), Row("chain", "chain, ns a job", "chain", _time_each))),
    Table("Fairness", (
        Row("light-lanes/runs", "light lanes: runs, %", "light-lanes", _share_of_runs, True),
        Row("light-lanes/p99", "p99, µs", "light-lanes", partial(_lateness, 99)),
        _rate("closed-loop", "closed loop: M groups/s"),
        _field("closed-loop", "peak", "growth, MB", MB),
        _field("closed-loop", "unreleased", "unreleased", 1),
        Row("drain", "drain, ms", "drain", _storm_time))),
    Table("Groups, M timers/s", (
        *_by_threads("group"), *map(_rate, PARENTS, ("a parent each", "one parent")))),
    Table("A service that holds one timer", (
        _field("one-timer", "resident", "resident, KB", KB),
        _field("one-timer", "counted", "counted, KB", KB))),
    Table("A heartbeat's p99 lateness, µs", tuple(
        Row(step, step.partition("-")[2], step, partial(_lateness, 99)) for step in HEARTBEATS)),
    Table(f"With {LARGE} times the timers", (
        _rate("large-churn/1", "churn T=1, M pairs/s"),
        Row("large-reset", "reset, ns", "large-reset", _time_each),
        Row("large-memory", "B per timer", "large-memory", _bytes_each))),
    Table("Replay: the spike's length, and the lateness of other timers during it",
          (*_replay("replay", "no jitter"), *_replay("replay-jitter", "jitter"))),
)

# No peer has these, so they appear only beside their targets.
_UNTABLED = (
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
TABLED = tuple(row for table in TABLES for row in table.rows)
ROWS = {row.key: row for row in (*TABLED, *_UNTABLED)}
