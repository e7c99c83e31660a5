"""The project's speed and memory targets, and whether a benchmark met them."""

from dataclasses import dataclass
from typing import Literal, Optional

from bench.driver.catalog import HAND_OFF_FLOOR, LARGE, OURS, SUBJECTS, THREADS
from bench.driver.results import Cell, Results
from bench.driver.rows import BUSY_LOADS, EARLY, GROWTH, ROWS

BEST = "best peer"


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


TARGETS = (
    Target("churn T=1, M/s", "churn/1", 1.15, "times"),
    Target("churn T=2, M/s", "churn/2", 1.5, "times"),
    Target("churn T=8, M/s", "churn/8", 1.5, "times"),
    Target("churn T=2 to T=1", "churn/2", 1.8, "times", OURS, "churn/1"),
    Target("churn T=1 to a heap", "churn/1", 1, "times", "mutex-heap"),
    Target("churn T=2 to a heap", "churn/2", 6, "times", "mutex-heap"),
    *(Target(f"churn-at T={n} to churn", f"churn-at/{n}", 2.5, "times", OURS, f"churn/{n}")
      for n in THREADS),
    *(Target(f"{kind} T={n}, M/s", f"{kind}/{n}", 1, "times")
      for kind in ("churn-old", "fire") for n in THREADS[1:]),
    Target("reset, ns", "reset", 1 / 1.6, "times"),
    Target("storm, one instant, ms", "storm-instant", 1, "times"),
    Target("storm, spread, ms", "storm-spread", 1, "times"),
    # No order gives 50; two workers that take timers in order still overtake each other at times.
    Target("storm, out of order, %", "storm-disorder", 10),
    Target("lateness p50, µs", "lateness/p50", 1.15, "times", HAND_OFF_FLOOR),
    Target("lateness p50, direct", "lateness/p50", 1.15, "times", subject="tickpool-direct"),
    Target("lateness p50, spin", "lateness/p50", 0.2, "times", subject="tickpool-spin"),
    *(Target(f"p99 beside {load}, µs", f"busy-{load}/p99", 1000, "plus", HAND_OFF_FLOOR)
      for load in BUSY_LOADS),
    Target("bytes per timer", "memory", 64),
    Target("bytes with every option", "memory", 128, subject="tickpool-options"),
    Target("churn growth, MB", GROWTH, 4),
    Target("idle wake-ups/s", "idle-wake-ups", 0),
    Target("empty service, KB", "idle-size", 256),
    Target(f"churn, {LARGE}× timers", "large-churn/1", 1 / 1.5, "times", OURS, "churn/1"),
    Target(f"reset, {LARGE}× timers", "large-reset", 1.5, "times", OURS, "reset"),
    Target(f"bytes, {LARGE}× timers", "large-memory", 1, "times", OURS, "memory"),
)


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
    return Verdict(target, ours, higher_wins, score, name, other)


def _never_early(results: Results) -> Optional[Verdict]:
    """One early firing in any variant misses this, whatever the median."""
    cells = [results.cell(EARLY, subject.name) for subject in SUBJECTS if subject.role == "ours"]
    counts = [count for cell in cells if cell for count in cell.values]
    if not counts:
        return None
    return Verdict(Target("early firings", EARLY, 0), Cell([sum(counts)]), False, sum(counts))


def verdicts(results: Results) -> tuple[list[Verdict], int]:
    """The verdicts, and how many targets lack the figures for one."""
    found = [*(_judge(target, results) for target in TARGETS), _never_early(results)]
    return [verdict for verdict in found if verdict], found.count(None)
