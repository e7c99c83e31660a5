"""The project's speed and memory targets, and whether a benchmark met them."""

from dataclasses import dataclass
from typing import Literal, Optional

from bench.driver.catalog import (DAYS, EARLIER, HAND_OFF_FLOOR, HEARTBEATS, LARGE, LARGE_DEAD, OURS,
                                  OWN_LOCK, PARENTS, PLAIN_POOL, POLLED, STEPS, SUBJECTS,
                                  SYSTEM_MALLOC, THREADS)
from bench.driver.results import Cell, Results
from bench.driver.rows import BUSY_LOADS, EARLY, ROWS, TIMED_CALLS

BEST = "best peer"
PAUSE_MS = 10  # How much longer than an idle thread a service may stall.
KEPT_RATE, KEPT_TIME = 0.9, 1.1  # Times the earlier commit's, for what is at its floor.


@dataclass(frozen=True)
class Target:
    """The subject's median is to be at least as good as `limit`: by itself, or times or plus the
    median of another subject."""

    title: str  # Targets with the same title share a line of the report, and so their limit.
    row: str
    limit: float
    how: Literal["itself", "times", "plus"] = "itself"
    other: str = BEST
    other_row: str = ""  # If not the same.
    subject: str = OURS
    case: str = ""  # Tells apart those that share a line.
    other_label: str = ""  # What the report calls `other_row`.


def _at_each_t(kind: str, title: str, limit: float, other: str,
               subject: str = OURS) -> list[Target]:
    return [Target(title, f"{kind}/{n}", limit, "times", other, subject=subject, case=f"T={n}")
            for n in THREADS]


def _to_plain_pool(title: str, measure: str, limit: float, days: tuple[str, ...]) -> list[Target]:
    return [Target(title, f"{day}/{measure}", limit, "times", PLAIN_POOL, case=day) for day in days]


def _to_own(title: str, row: str, limit: float, other_row: str, label: str,
            case: str = "") -> Target:
    return Target(title, row, limit, "times", OURS, other_row, case=case, other_label=label)


def _name(step: str) -> str:
    return step.partition("/")[0].replace("large-dead", f"dead ×{LARGE_DEAD}")


def _pause(step: str, what: str, subject: str = OURS) -> Target:
    case = f"{what} on the system's allocator" if subject == SYSTEM_MALLOC else what
    return Target(f"{_name(step)}: pause, ms", f"{step}/{what}", PAUSE_MS, "plus", subject,
                  f"{step}/idle", subject, case, "idle thread")


_STEADY = tuple(day for day in DAYS if day not in ("day-repeat", "day-earliest"))
_DEAD = ("dead", "large-dead")

_DAY = (
    *_to_plain_pool("CPU", "cpu", 1, _STEADY),
    *_to_plain_pool("CPU of a repeat", "cpu", 0.85, ("day-repeat",)),
    *_to_plain_pool("CPU of an arming", "cpu", 1.1, ("day-earliest",)),
    *(Target("system calls", f"{day}/calls", 4, case=day) for day in _STEADY),
    Target("system calls of an arming", "day-earliest/calls", 2, case="day-earliest"),
    # Waking the tick thread would add a switch to those of one-shot timers at the same rate.
    Target("switches of a repeat", "day-repeat/switches", 0.25, "plus", OURS, "day-1k/switches",
           case="day-repeat", other_label="day-1k"),
    *_to_plain_pool("median lateness", "p50", 1, DAYS),
)

_SPEED = (
    *_at_each_t("churn", "churn, to a wheel", 1, OWN_LOCK),
    *_at_each_t("churn", "churn, to the peers", 1.15, BEST),
    *_at_each_t("churn", "churn from C++", 0.6, OURS, "tickpool-cxx"),
    *_at_each_t("churn-at", "churn-at", 1, OWN_LOCK),
    *_at_each_t("churn-old", "churn-old", 1, OWN_LOCK),
    *_at_each_t("fire", "fire, to the peers", 1, BEST),
    Target("fire T=1", "fire/1", 1.3, "times", EARLIER),
    Target("storm, one instant", "storm-instant", 0.75, "times", EARLIER),
    Target("storm, spread", "storm-spread", 0.6, "times", EARLIER),
    Target("storm, spread, to the peers", "storm-spread", 1, "times"),
    # No order gives 50; two workers that take timers in order still overtake each other at times.
    Target("storm, out of order, %", "storm-disorder", 10),
    Target("lateness p50", "lateness/p50", 1.15, "times", HAND_OFF_FLOOR),
    Target("lateness p50, direct", "lateness/p50", 1.15, "times", subject="tickpool-direct"),
    *(Target("p99 while busy, µs", f"busy-{load}/p99", 1000, "plus", HAND_OFF_FLOOR, case=load)
      for load in BUSY_LOADS),
    Target("p99 beside a compaction", "busy-compact/p99", 1.25, "times", HAND_OFF_FLOOR),
    Target("bytes per timer", "memory", 64, case="plain"),
    Target("bytes per timer", "memory", 64, subject="tickpool-release", case="with a release"),
    Target("bytes with every option", "memory", 160, subject="tickpool-options"),
    Target("idle wake-ups/s", "idle-wake-ups", 0),
    Target("a service, KB", "idle-size", 256, case="empty"),
    Target("a service, KB", "one-timer/resident", 256, case="with one timer"),
    Target("a service, KB", "one-timer/counted", 256, case="as it counts that"),
    _to_own(f"churn, {LARGE}× timers", "large-churn/1", 1 / 1.5, "churn/1", "churn"),
    _to_own(f"reset, {LARGE}× timers", "large-reset", 1.5, "reset", "reset"),
    _to_own(f"bytes, {LARGE}× timers", "large-memory", 1, "memory", "bytes per timer"),
    *(Target("heartbeat p99, µs", step, 10_000, case=step.partition("-")[2])
      for step in HEARTBEATS),
    Target("chain of posts, ns", "chain", 500),
    Target("chain of posts", "chain", 1, "times", "mutex-pool"),
    Target("chain of triggers", "chain", 1, "times", OURS, subject="tickpool-trigger"),
    *_at_each_t("post", "post, to a mutex", 1, "mutex-pool"),
    *_at_each_t("post", "post, to asio", 1, "asio-pool"),
    *_at_each_t("post", "post", 1, EARLIER),
    *(_to_own("group", f"group/{n}", 0.4, f"churn/{n}", "churn", f"T={n}") for n in THREADS),
    _to_own("one parent", PARENTS[1], 0.5, PARENTS[0], "a parent each"),
    Target("ending a large group, ms", "group-end/time", 100),
    Target("listing, ms", "listing/time", 50),
    # "Undisturbed": it loses no more than one beat.
    Target("listing: pause, ms", "listing/heartbeat", 1, "plus", OURS, "listing/idle",
           other_label="idle thread"),
)

_KEPT = (
    *_at_each_t("churn", "churn with slack", KEPT_RATE, "earlier-slack", "tickpool-slack"),
    *_at_each_t("churn", "churn with a release", KEPT_RATE, "earlier-release", "tickpool-release"),
    Target("reset", "reset", KEPT_TIME, "times", EARLIER),
    Target("reset with slack", "reset", KEPT_TIME, "times", "earlier-slack",
           subject="tickpool-slack"),
    Target("lateness p50, spin", "lateness/p50", KEPT_TIME, "times", "earlier-spin",
           subject="tickpool-spin"),
    *(Target("a heartbeat that is not urgent, ms", f"{step}/heartbeat", KEPT_TIME, "times", EARLIER,
             case=_name(step)) for step in _DEAD),
)

_OVERLOAD = (
    Target("light lanes: runs, %", "light-lanes/runs", 100 * 140 / 150),
    # In proportion to what is in flight: the limit of "mixed", and ten groups for each live one.
    Target("closed loop: growth, MB", "closed-loop/peak", 32),
    Target("closed loop: unreleased", "closed-loop/unreleased", 10_000),
    Target("drain, ms", "drain", 50),
    Target("mixed: growth, MB", "mixed/8/peak", 32, case="tick thread"),
    Target("mixed: growth, MB", "mixed/8/peak", 32, subject=POLLED, case="polled"),
    _to_own("mixed: M pairs/s", "mixed/8", 0.5, "churn/8", "churn"),
    Target("lanes: longest gap, ms", "lanes/heartbeat", 30),
    *(Target("longest poll, ms", f"{step}/poll", 10, case=_name(step)) for step in _DEAD),
    Target("near: worst lateness, µs", "near", 2000),
    # "As fast as before", with room for the noise of two short phases.
    *(_to_own("past-threads, ns", f"past-threads/{call}-after", 1.25,
              f"past-threads/{call}-before", "before", call) for call in TIMED_CALLS),
    Target("spike: held, MB", "spike/held", 100, case="jemalloc"),
    Target("spike: held, MB", "spike/held", 100, subject=SYSTEM_MALLOC, case="system"),
    Target("no-memory: time to finish, ms", "no-memory", 2000),
    Target("waiters: context switches each", "waiters", 2),
    Target("histogram: error, points", "histogram/error", 5),
    Target("histogram: firings not counted", "histogram/uncounted", 0),
    _to_own("idle-polled: held, MB", "idle-polled/held", 0.1, "idle-polled/peak", "its peak"),
)

_INPUTS = [step for step in STEPS if step.suite == "overload"]
_POLLED_SUBJECT = next(subject for subject in SUBJECTS if subject.name == POLLED)
_PAUSES = (
    *(_pause(step.key, "heartbeat") for step in _INPUTS if step.key not in (*_DEAD, "idle-polled")),
    *(_pause(step.key, "poll", POLLED if _POLLED_SUBJECT.can(step) else OURS) for step in _INPUTS),
    _pause("spike", "heartbeat", SYSTEM_MALLOC),
)

_NEVER_EARLY = Target("early firings", EARLY, 0)

TARGETS = (*_DAY, *_SPEED, *_KEPT, *_OVERLOAD, *_PAUSES)
SECTIONS = {"Targets on an ordinary day": _DAY,
            "Targets for speed and memory": (*_SPEED, _NEVER_EARLY),
            "Targets under overload": (*_OVERLOAD, *_PAUSES),
            "At their floor, and only to be kept": _KEPT}


@dataclass(frozen=True)
class Verdict:
    target: Target
    ours: Cell
    higher_wins: bool
    score: float  # What is compared with the limit.
    other_name: str = ""  # The subject that it was compared with.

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
    return Verdict(target, ours, higher_wins, score, name)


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
