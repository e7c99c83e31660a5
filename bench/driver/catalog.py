"""What can be measured: the subjects, the steps, and which subject runs which step."""

from dataclasses import dataclass
from typing import Literal, Optional

THREADS = (1, 2, 8)
LARGE = 10  # The large steps have this many times the timers.
LARGE_DEAD = 5  # The same for the larger run of "dead".
OURS = "tickpool"
POLLED = "tickpool-polled"
SYSTEM_MALLOC = "tickpool-system"
OWN_LOCK, BARE = "own-lock-wheel", "bare-wheel"
HEARTBEATS = ("heartbeat-burst", "heartbeat-lanes", "heartbeat-blocked")
HAND_OFF_FLOOR = "floor-hand-off"
PLAIN_POOL = "plain-pool"
EARLIER = "earlier"  # tickpool as it was at another commit.
EARLIER_COMMIT = "a242353"  # Version 0.2.0, which the targets refer to.
DAYS = ("day-1k", "day-10k", "day-100k", "day-live", "day-repeat", "day-earliest")
FAIRNESS = ("light-lanes", "closed-loop", "drain")
PARENTS = ("parent-each/2", "parent-shared/2")


@dataclass(frozen=True)
class Scale:
    timers: int
    phase_ms: int
    repetitions: int


FULL = Scale(timers=1_000_000, phase_ms=200, repetitions=5)
QUICK = Scale(timers=200_000, phase_ms=40, repetitions=1)


@dataclass(frozen=True)
class Subject:
    name: str
    # Only a peer can be the best peer.
    role: Literal["ours", "earlier", "peer", "per-thread", "floor"]
    program: str  # A target of //bench; after "system/", built on the system's allocator.
    variant: str = "default"
    usual: Optional[tuple[str, ...]] = None  # The kinds of step that it runs unasked; None for all.
    only: Optional[tuple[str, ...]] = None  # The kinds of step that it can run; None for all.
    lacks: tuple[str, ...] = ()  # Kinds of step that it cannot run.
    suites: tuple[str, ...] = ("",)  # See Step.
    repeated: bool = True  # Whether a benchmark of everything may run it more than once.

    def can(self, step: "Step") -> bool:
        return (step.suite in self.suites and step.kind not in self.lacks
                and (self.only is None or step.kind in self.only))


_LATENESS = ("lateness", "busy-churn", "busy-cascade", "busy-compact")
_STORMS = ("storm-instant", "storm-spread")
_QUEUES = ("memory", "churn", "churn-old", "reset", "fire", *_STORMS)
_PER_THREAD = (*_QUEUES, "churn-at", "lateness")
_SINCE_EARLIER = (*DAYS, "churn", "reset", "fire", *_STORMS, "chain", "post", "group",
                  "parent-each", "parent-shared", "one-timer", *HEARTBEATS, *FAIRNESS, "dead")
_ALL_SUITES = ("", "overload", "features", "post")
_ALWAYS_POLLED = ("dead", "idle-polled")
_C_ONLY = ("churn-at", "busy-cascade", "replay", "replay-jitter", *DAYS)


def _peer(name: str, program: str = "", lacks: tuple[str, ...] = ()) -> Subject:
    return Subject(name, "peer", program or name, lacks=("day-repeat", *lacks))


SUBJECTS = (
    Subject(OURS, "ours", "tickpool", suites=_ALL_SUITES),
    Subject("tickpool-shared", "ours", "tickpool-shared", usual=("churn", "churn-at", "reset")),
    Subject("tickpool-heap", "ours", "tickpool", "heap", usual=_QUEUES),
    Subject("tickpool-hashed", "ours", "tickpool", "hashed", usual=_QUEUES),
    Subject("tickpool-direct", "ours", "tickpool", "direct", usual=("lateness",)),
    Subject("tickpool-spin", "ours", "tickpool", "spin", usual=("lateness",)),
    Subject("tickpool-slack", "ours", "tickpool", "slack", usual=("churn", "reset")),
    Subject("tickpool-release", "ours", "tickpool", "release", usual=("memory", "churn")),
    Subject("tickpool-cxx", "ours", "tickpool-cxx", usual=("churn",), lacks=("day-repeat",)),
    Subject("tickpool-options", "ours", "tickpool", "options", only=("memory",)),
    Subject(POLLED, "ours", "tickpool", "polled", suites=("overload",), repeated=False,
            lacks=(*_ALWAYS_POLLED, "past-threads")),
    Subject(SYSTEM_MALLOC, "ours", "system/tickpool", suites=("overload",), only=("spike",),
            repeated=False),
    Subject("tickpool-ordinary", "ours", "tickpool", "ordinary", suites=("features",),
            only=HEARTBEATS),
    Subject("tickpool-trigger", "ours", "trigger", suites=("post",), only=("chain",)),
    Subject(EARLIER, "earlier", EARLIER, usual=_SINCE_EARLIER, suites=_ALL_SUITES),
    Subject("earlier-spin", "earlier", EARLIER, "spin", usual=("lateness",)),
    Subject("earlier-slack", "earlier", EARLIER, "slack", usual=("churn", "reset")),
    Subject("earlier-release", "earlier", EARLIER, "release", usual=("churn",)),
    Subject(PLAIN_POOL, "peer", PLAIN_POOL, only=(*DAYS, "lateness")),
    _peer("mutex-heap", "heap"),
    _peer("mutex-wheel", "wheel"),
    _peer("libevent", lacks=("churn-at",)),
    _peer("libev", lacks=("churn-at",)),
    _peer("libuv"),
    _peer("asio"),
    _peer("go", "go-timers", lacks=_C_ONLY),
    _peer("netty", "netty.jar", lacks=_C_ONLY),
    Subject("timerfd", "peer", "timerfd", only=("lateness", "idle")),
    Subject("mutex-pool", "peer", "mutex", suites=("post",)),
    Subject("asio-pool", "peer", "asio", suites=("post",)),
    Subject(OWN_LOCK, "per-thread", OWN_LOCK, usual=_PER_THREAD, lacks=("idle", *DAYS)),
    Subject(BARE, "per-thread", BARE, usual=_PER_THREAD, lacks=("idle", "busy-compact", *DAYS)),
    Subject("own-lock-relinking", "per-thread", OWN_LOCK, "relinking", only=("reset",)),
    Subject("bare-relinking", "per-thread", BARE, "relinking", only=("reset",)),
    Subject("floor", "floor", "floor", only=("churn", "reset", *_STORMS, "lateness")),
    Subject(HAND_OFF_FLOOR, "floor", "floor", "hand-off", only=_LATENESS),
)
PEERS = tuple(subject.name for subject in SUBJECTS if subject.role == "peer")


@dataclass(frozen=True)
class Step:
    argument: str  # As a program takes it.
    process: str  # A subject runs the steps with the same process in one, in this order.
    workloads: tuple[str, ...]  # The names that pick it, beside its key.
    usual: Optional[tuple[str, ...]] = None  # The subjects that run it unasked; None for all.
    factor: int = 1
    suite: str = ""  # Unless empty, the step is in another program: the subject's, with this suffix.
    repeated: bool = True  # As for a subject.

    @property
    def kind(self) -> str:
        return self.argument.partition("/")[0]

    @property
    def key(self) -> str:
        return self.argument if self.factor == 1 else f"large-{self.argument}"


def _overload(argument: str, factor: int = 1, repeated: bool = True) -> Step:
    kind = argument.partition("/")[0]
    return Step(argument, f"{kind} ×{factor}" if factor > 1 else kind, ("overload", kind),
                factor=factor, suite="overload", repeated=repeated)


_BASELINES = (OURS, "mutex-heap", "mutex-wheel")

STEPS = (
    *(Step(day, day, ("day",), (OURS, EARLIER, PLAIN_POOL)) for day in DAYS),
    Step("memory", "standing", ("memory", "large")),
    Step("churn/1", "standing", ("churn", "churn-at", "memory", "large")),
    *(Step(f"churn/{n}", "standing", ("churn", "churn-at", "memory")) for n in THREADS[1:]),
    *(Step(f"churn-at/{n}", "standing", ("churn-at",),
           (OURS, "tickpool-shared", "mutex-wheel", OWN_LOCK, BARE)) for n in THREADS),
    Step("busy-churn", "standing", ("busy",)),
    *(Step(f"churn-old/{n}", "standing", ("churn-old",)) for n in THREADS),
    Step("busy-compact", "standing", ("busy",)),
    Step("reset", "reset", ("reset", "large")),
    *(Step(f"fire/{n}", "fire", ("fire",)) for n in THREADS),
    *(Step(storm, storm, ("storm",)) for storm in _STORMS),
    Step("idle", "quiet", ("idle",)),
    Step("lateness", "quiet", ("lateness",)),
    Step("busy-cascade", "cascade", ("busy",), (*_BASELINES, HAND_OFF_FLOOR)),
    Step("memory", "large", ("large",), (OURS,), LARGE),
    Step("churn/1", "large", ("large",), (OURS,), LARGE),
    Step("reset", "large-reset", ("large",), (OURS,), LARGE),
    Step("replay", "replay", ("replay",), _BASELINES),
    Step("replay-jitter", "replay", ("replay",), _BASELINES),
    *(Step(step, step, ("heartbeat",), suite="features") for step in HEARTBEATS),
    Step("chain", "post", ("post",), suite="post"),
    *(Step(f"post/{n}", "post", ("post",), suite="post") for n in THREADS),
    *(Step(f"group/{n}", "group", ("group",), suite="features") for n in THREADS),
    Step("group-end", "group-end", ("group",), suite="features"),
    *(Step(step, "parent", ("parent",), suite="features") for step in PARENTS),
    Step("one-timer", "one-timer", ("idle",), suite="features"),
    *(Step(step, step, ("fairness",), suite="features") for step in FAIRNESS),
    Step("listing", "listing", ("listing",), suite="features"),
    *map(_overload, ("mixed/8", "lanes", "dead")),
    _overload("dead", LARGE_DEAD),
    *map(_overload, ("near", "past-threads", "spike", "no-memory", "waiters", "histogram")),
    _overload("idle-polled", repeated=False),
)
WORKLOADS = tuple(dict.fromkeys(name for step in STEPS for name in step.workloads))
STEP_NAMES = tuple(step.key for step in STEPS if step.key not in WORKLOADS)


@dataclass(frozen=True)
class Run:
    """One process."""

    subject: Subject
    steps: tuple[Step, ...]
    repetition: int = 0

    @property
    def program(self) -> str:
        return "-".join(filter(None, (self.subject.program, self.steps[0].suite)))

    def command(self) -> list[str]:
        folder = "bench/results" if self.program.startswith("system/") else "bazel-bin/bench"
        path = f"{folder}/{self.program}"
        if not path.endswith(".jar"):
            return [path, self.subject.variant]
        classes = f"{path}:/usr/share/java/netty-common.jar"
        return ["java", "-XX:+UseParallelGC", "-Xms1g", "-cp", classes, "Harness",
                self.subject.variant]


def pick_subjects(names: list[str], earlier: bool = True) -> list[Subject]:
    """Those named, or else all. tickpool is always among them, and an earlier commit only if
    `earlier` says that there is one."""
    named = [subject for subject in SUBJECTS if subject.name in names]
    return [s for s in SUBJECTS if (s in named or s.name == OURS or not named)
            and (earlier or s.role != "earlier")]


def _runs_step(subject: Subject, step: Step, names: list[str]) -> bool:
    workloads = [name for name in names if name in WORKLOADS + STEP_NAMES]
    named = any(name in (*step.workloads, step.key) for name in workloads)
    usual = ((subject.usual is None or step.kind in subject.usual)
             and (step.usual is None or subject.name in step.usual))
    asked = named and subject.name in names
    return subject.can(step) and (asked or (usual and (named or not workloads)))


def plan(names: list[str], repetitions: int, earlier: bool = True) -> list[Run]:
    """Every run, in order. Subjects take turns at each process, and at going first."""
    subjects = pick_subjects(names, earlier)
    runs: list[Run] = []
    for repetition in range(repetitions):
        for process in dict.fromkeys(step.process for step in STEPS):
            steps = [step for step in STEPS if step.process == process]
            turn = [Run(subject, tuple(s for s in steps if _runs_step(subject, s, names)),
                        repetition) for subject in subjects]
            turn = [run for run in turn if run.steps]
            first = repetition * len(turn) // repetitions
            runs += turn[first:] + turn[:first]
    return runs
