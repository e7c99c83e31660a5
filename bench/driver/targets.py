"""The project's speed and memory targets, and whether a benchmark met them."""

from dataclasses import dataclass
from typing import Literal, Optional

from bench.driver.catalog import (BARE, HAND_OFF_FLOOR, HEARTBEATS, LARGE, LARGE_DEAD, OURS,
                                  OWN_LOCK, POLLED, STEPS, SUBJECTS, SYSTEM_MALLOC, THREADS)
from bench.driver.results import Cell, Results
from bench.driver.rows import BUSY_LOADS, EARLY, ROWS, TIMED_CALLS

BEST = "best peer"
PAUSE_MS = 10  # How much longer than an idle thread a service may stall.


@dataclass(frozen=True)
class Target:
    """The subject's median is to be at least as good as `limit`: by itself, or times or plus the
    median of another subject."""

    title: str
    row: str
    limit: float
    how: Literal["itself", "times", "plus"] = "itself"
    other: str = BEST
    other_row: str = ""  # If not the same.
    subject: str = OURS


def _at_each_t(kind: str, title: str, limit: float, other: str,
               subject: str = OURS) -> list[Target]:
    return [Target(f"{kind} T={n} {title}, M/s", f"{kind}/{n}", limit, "times", other,
                   subject=subject) for n in THREADS]


def _name(step: str) -> str:
    return step.partition("/")[0].replace("large-dead", f"dead, {LARGE_DEAD}× timers")


def _pause(step: str, what: str, subject: str = OURS) -> Target:
    variant = {OURS: "", POLLED: ", polled", SYSTEM_MALLOC: ", system allocator"}[subject]
    title = f"{_name(step)}{variant}: {what}, ms"
    return Target(title, f"{step}/{what}", PAUSE_MS, "plus", subject, f"{step}/idle", subject)


_SPEED = (
    *_at_each_t("churn", "to a wheel", 1, OWN_LOCK),
    *_at_each_t("churn", "to the best peer", 1.15, BEST),
    *_at_each_t("churn", "with slack", 1.25, BARE, "tickpool-slack"),
    *_at_each_t("churn", "with a release", 0.8, OURS, "tickpool-release"),
    *_at_each_t("churn", "from C++", 0.6, OURS, "tickpool-cxx"),
    *_at_each_t("churn-at", "to a wheel", 1, OWN_LOCK),
    *_at_each_t("churn-old", "to a wheel", 1, OWN_LOCK),
    *_at_each_t("fire", "to the best peer", 1, BEST),
    Target("reset, ns", "reset", 1 / 1.5, "times", OWN_LOCK),
    Target("reset with slack, ns", "reset", 1, "times", BARE, subject="tickpool-slack"),
    Target("storm, one instant, ms", "storm-instant", 1, "times", OWN_LOCK),
    Target("storm, spread, ms", "storm-spread", 1, "times", OWN_LOCK),
    # No order gives 50; two workers that take timers in order still overtake each other at times.
    Target("storm, out of order, %", "storm-disorder", 10),
    Target("lateness p50, µs", "lateness/p50", 1.15, "times", HAND_OFF_FLOOR),
    Target("lateness p50, direct", "lateness/p50", 1.15, "times", subject="tickpool-direct"),
    Target("lateness p50, spin", "lateness/p50", 0.2, "times", subject="tickpool-spin"),
    *(Target(f"p99 beside {load}, µs", f"busy-{load}/p99", 1000, "plus", HAND_OFF_FLOOR)
      for load in BUSY_LOADS),
    Target("bytes per timer", "memory", 64),
    Target("bytes with a release", "memory", 64, subject="tickpool-release"),
    Target("bytes with every option", "memory", 160, subject="tickpool-options"),
    Target("idle wake-ups/s", "idle-wake-ups", 0),
    Target("empty service, KB", "idle-size", 256),
    Target(f"churn, {LARGE}× timers", "large-churn/1", 1 / 1.5, "times", OURS, "churn/1"),
    Target(f"reset, {LARGE}× timers", "large-reset", 1.5, "times", OURS, "reset"),
    Target(f"bytes, {LARGE}× timers", "large-memory", 1, "times", OURS, "memory"),
    *(Target(f"{step} p99, µs", step, 10_000) for step in HEARTBEATS),
    Target("chain of posts, ns", "chain", 500),
    *_at_each_t("post", "to a plain pool", 1, "mutex-pool"),
    *_at_each_t("post", "to asio", 1, "asio-pool"),
    *(Target(f"group T={n} to churn, M/s", f"group/{n}", 0.4, "times", OURS, f"churn/{n}")
      for n in THREADS),
    Target("ending a large group, ms", "group-end/time", 100),
    Target("listing, ms", "listing/time", 50),
    # "Undisturbed": it loses no more than one beat.
    Target("listing: heartbeat, ms", "listing/heartbeat", 1, "plus", OURS, "listing/idle"),
)

_OVERLOAD = (
    Target("mixed: growth, MB", "mixed/8/peak", 32),
    Target("mixed, polled: growth, MB", "mixed/8/peak", 32, subject=POLLED),
    Target("mixed: M pairs/s", "mixed/8", 0.5, "times", OURS, "churn/8"),
    Target("lanes: longest gap, ms", "lanes/heartbeat", 30),
    *(Target(f"{_name(step)}: longest poll, ms", f"{step}/poll", 10)
      for step in ("dead", "large-dead")),
    Target("near: worst lateness, µs", "near", 2000),
    # "As fast as before", with room for the noise of two short phases.
    *(Target(f"past-threads: {call}, ns", f"past-threads/{call}-after", 1.25, "times", OURS,
             f"past-threads/{call}-before") for call in TIMED_CALLS),
    Target("spike: held, MB", "spike/held", 100),
    Target("spike, system allocator: held, MB", "spike/held", 100, subject=SYSTEM_MALLOC),
    Target("no-memory: time to finish, ms", "no-memory", 2000),
    Target("waiters: context switches each", "waiters", 2),
    Target("histogram: error, points", "histogram/error", 5),
    Target("histogram: firings not counted", "histogram/uncounted", 0),
    Target("idle-polled: held, MB", "idle-polled/held", 0.1, "times", OURS, "idle-polled/peak"),
)

_INPUTS = [step for step in STEPS if step.suite == "overload"]
_POLLED_SUBJECT = next(subject for subject in SUBJECTS if subject.name == POLLED)
_PAUSES = (
    *(_pause(step.key, "heartbeat") for step in _INPUTS if step.kind != "idle-polled"),
    _pause("spike", "heartbeat", SYSTEM_MALLOC),
    *(_pause(step.key, "poll", POLLED if _POLLED_SUBJECT.can(step) else OURS) for step in _INPUTS),
)

_NEVER_EARLY = Target("early firings", EARLY, 0)

TARGETS = (*_SPEED, *_OVERLOAD, *_PAUSES)
SECTIONS = {"Targets": (*_SPEED, _NEVER_EARLY), "Targets under overload": _OVERLOAD,
            "Targets for the longest pause under overload": _PAUSES}


@dataclass(frozen=True)
class Verdict:
    target: Target
    ours: Cell
    higher_wins: bool
    score: float  # What is compared with the limit.
    other_name: str = ""
    other: Optional[Cell] = None

    @property
    def met(self) -> bool:
        if self.higher_wins:
            return self.score >= self.target.limit
        return self.score <= self.target.limit and not self.ours.capped


def _judge(target: Target, results: Results) -> Optional[Verdict]:
    higher_wins = ROWS[target.row].higher_wins
    ours = results.cell(target.row, target.subject)
    if not ours:
        return None
    if target.how == "itself":
        return Verdict(target, ours, higher_wins, ours.median)
    name = results.best_peer(target.row, higher_wins) if target.other == BEST else target.other
    other = results.cell(target.other_row or target.row, name or "")
    if not name or not other:
        return None
    score = ours.median / other.median if target.how == "times" else ours.median - other.median
    within_step = target.other_row and ROWS[target.other_row].step == ROWS[target.row].step
    label = ROWS[target.other_row].label if within_step else f"{name} {target.other_row}".strip()
    return Verdict(target, ours, higher_wins, score, label, other)


def _never_early(results: Results) -> Optional[Verdict]:
    """One early firing in any variant misses this, whatever the median."""
    cells = [results.cell(EARLY, subject.name) for subject in SUBJECTS if subject.role == "ours"]
    counts = [count for cell in cells if cell for count in cell.values]
    if not counts:
        return None
    return Verdict(_NEVER_EARLY, Cell([sum(counts)]), False, sum(counts))


def verdicts(results: Results) -> tuple[list[Verdict], int]:
    """The verdicts, and how many targets lack the figures for one."""
    found = [*(_judge(target, results) for target in TARGETS), _never_early(results)]
    return [verdict for verdict in found if verdict], found.count(None)
