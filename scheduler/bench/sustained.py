"""The scheduler beside the plain poller: under a sustained load, and by what an insert costs."""

import contextlib
import heapq
import json
import os
import random
import statistics
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..tests.harness import CHECKOUT, NOTICE_S, SCHEDULER, Process
from ..tests.stores import DIE_WITH_PARENT, PostgresStore, Store, now_ms, scratch_folder
from .session import Session

AHEAD_MS = 5_000, 60_000
CANCELLED = 0.1
PAYLOAD = "x" * 200
STEP_S = 0.01  # The application commits this often.
LEVEL_S = 3  # A rate is sustained while neither the application nor the firing is further behind.
HOPELESS_S = 10  # A run ends early once it is this far behind,
MAX_WAL_BYTES = 4e9  # or before SQLite's log fills the disk.
STARTUP_MS = 2000
FILL_ROWS_PER_MS = 45  # Due times are fixed before the table is filled, so they allow for that.
PEERS = "scheduler", "poller"


class Result(NamedTuple):
    seconds: float
    cpu_us: float  # Per task: the peer, its worker, and the server but for the application's session.
    p99_ms: float
    early_backlog_s: float  # The most due rows in the table, in seconds of firing: in the first half,
    late_backlog_s: float  # and in the second.
    writer_lag_s: float
    wal_mb: float  # SQLite's, at its largest.

    def is_sustained(self) -> bool:
        return max(self.early_backlog_s, self.late_backlog_s, self.writer_lag_s) < LEVEL_S


@contextlib.contextmanager
def new_table(kind: type[Store], peer: str) -> Iterator[tuple[Store, Session]]:
    store = kind()
    with contextlib.closing(Session(store.name)) as session:
        if peer == "scheduler":
            Process("init", store.name).finish()
        else:
            session.create_plain_table()
        yield store, session
    store.drop()


def new_id() -> str:
    return str(uuid.uuid4())


def insert(rows: list[tuple[str, int]]) -> str:
    return "INSERT INTO task VALUES " + ",".join(f"('{id}',{ms},'{PAYLOAD}')" for id, ms in rows)


class Application:
    """Inserts so many tasks that `rate` a second are left to fire, and cancels the others."""

    def __init__(self, session: Session, rate: float) -> None:
        self.session, self.inserts_per_ms = session, rate / (1 - CANCELLED) / 1000
        self.expected: dict[str, int] = {}  # By id, when it is due.
        self.forbidden: set[str] = set()
        self.cancellations: list[tuple[int, int, str]] = []
        self.lag_s = 0.0
        self.stop = threading.Event()

    def new_task(self, id: str, at_ms: int, due_ms: int) -> tuple[str, int]:
        if random.random() < CANCELLED:
            heapq.heappush(self.cancellations, (random.randint(at_ms, due_ms), due_ms, id))
        else:
            self.expected[id] = due_ms
        return id, due_ms

    def fill(self) -> int:
        """Leaves the table as a minute of the load would, as of the time that it returns."""
        made_ms = (i / self.inserts_per_ms for i in range(int(self.inserts_per_ms * AHEAD_MS[1])))
        offsets = (int(ms) - AHEAD_MS[1] + random.randint(*AHEAD_MS) for ms in made_ms)
        tasks = [(new_id(), ms) for ms in offsets if ms >= 0]
        self.session.run("CREATE TEMP TABLE staged (id text, offset_ms bigint)")
        for first in range(0, len(tasks), 5000):
            self.session.run(f"INSERT INTO staged VALUES {str(tasks[first : first + 5000])[1:-1]}")
        allowance_ms = 1000 + len(tasks) // FILL_ROWS_PER_MS
        while True:
            began_ms = now_ms()
            start_ms = began_ms + allowance_ms + STARTUP_MS
            self.copy_staged(start_ms)
            if now_ms() <= began_ms + allowance_ms:
                break
            allowance_ms = (now_ms() - began_ms) * 3 // 2
            self.session.run("TRUNCATE task" if self.session.is_postgres else "DELETE FROM task")
        for id, ms in tasks:
            self.new_task(id, start_ms, start_ms + ms)
        return start_ms

    def copy_staged(self, start_ms: int) -> None:
        copy = f"INSERT INTO task SELECT id, {start_ms} + offset_ms, '{PAYLOAD}' FROM staged"
        if self.session.is_postgres:
            self.session.run(copy, "ANALYZE task")
        else:
            self.session.run("PRAGMA cache_size = -200000", copy, "PRAGMA cache_size = -2000")
            self.session.run("PRAGMA wal_checkpoint(TRUNCATE)")

    def run(self, start_ms: int) -> None:
        inserted = 0
        while not self.stop.is_set():
            at_ms = now_ms()
            owed = int((at_ms - start_ms) * self.inserts_per_ms) - inserted
            self.lag_s = max(self.lag_s, owed / self.inserts_per_ms / 1000)
            count = max(1, min(owed, int(self.inserts_per_ms * 100)))
            due_ms = (at_ms + random.randint(*AHEAD_MS) for _ in range(count))
            rows = [self.new_task(new_id(), at_ms, ms) for ms in due_ms]
            gone = []
            while self.cancellations and self.cancellations[0][0] <= at_ms:
                gone.append(heapq.heappop(self.cancellations))
            listed = ",".join(f"'{id}'" for _, _, id in gone) or "''"
            if self.session.is_postgres:  # Waiting for a row that the poller has could deadlock.
                listed = f"SELECT id FROM task WHERE id IN ({listed}) FOR UPDATE SKIP LOCKED"
            cancel = f"DELETE FROM task WHERE id IN ({listed})"
            self.session.run(self.session.begin, insert(rows), cancel, "COMMIT")
            too_soon_ms = now_ms() + NOTICE_S * 1000
            self.forbidden |= {id for _, ms, id in gone if ms > too_soon_ms}
            inserted += count
            time.sleep(max(0, STEP_S - (now_ms() - at_ms) / 1000))


def cpu_s(pid: int, left_out: set[int]) -> float:
    """Of a process and its descendants, living or not."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    own = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return own + sum(cpu_s(int(child), left_out) for child in children if int(child) not in left_out)


def start_peer(peer: str, store: Store, output: Path) -> subprocess.Popen[bytes]:
    """The scheduler's worker is tee: it keeps each line, and its echo is the answer."""
    command = [sys.executable, "-B", "-m", "scheduler.bench.poller", store.name]
    if peer == "scheduler":
        command = [SCHEDULER, "run", store.name, "--", "tee", str(output)]
    with open(output, "ab") as file:
        return subprocess.Popen([*DIE_WITH_PARENT, *command], stdout=file, cwd=CHECKOUT)


def run_once(kind: type[Store], peer: str, rate: float, seconds: int) -> Result:
    output = scratch_folder() / "output"
    with new_table(kind, peer) as (store, session), contextlib.closing(Session(store.name)) as watch:
        application = Application(session, rate)
        start_ms = application.fill()
        process = start_peer(peer, store, output)
        pids, left_out = [process.pid], set()
        if isinstance(store, PostgresStore):
            pids.append(store.server.process.pid)
            left_out = {session.server_pid, watch.server_pid}
        time.sleep(max(0, start_ms - now_ms()) / 1000)
        cpu = -sum(cpu_s(pid, left_out) for pid in pids)
        writer = threading.Thread(target=application.run, args=[start_ms], daemon=True)
        writer.start()
        backlogs, wal, wal_bytes = [], Path(store.name + "-wal"), 0
        while now_ms() < start_ms + seconds * 1000:
            time.sleep(random.uniform(0.25, 0.75))
            backlogs.append(int(watch.run(f"SELECT count(*) FROM task WHERE due_ms <= {now_ms()}")))
            wal_bytes = 0 if session.is_postgres else max(wal_bytes, wal.stat().st_size)
            assert writer.is_alive(), "the application has failed"
            assert process.poll() is None, f"the {peer} has exited"
            behind_s = max(application.lag_s, backlogs[-1] / rate)
            if behind_s > HOPELESS_S or wal_bytes > MAX_WAL_BYTES:
                break
        cpu += sum(cpu_s(pid, left_out) for pid in pids)
        end_ms = now_ms()
        application.stop.set()
        writer.join()
        process.terminate()
        process.wait()
        left = set(session.run(f"SELECT id FROM task WHERE due_ms <= {end_ms}").decode().split())

    fired, lateness = set(), []
    with open(output, "rb") as lines:
        for task in (json.loads(line) for line in lines if line.endswith(b"\n")):
            fired.add(task["id"])
            if task["fired_ms"] <= end_ms:
                lateness.append(task["fired_ms"] - task["due_ms"])
    output.unlink()
    due = {id for id, due_ms in application.expected.items() if due_ms <= end_ms}
    assert not due - fired - left, "tasks were lost"
    assert not fired & application.forbidden, "cancelled tasks fired"
    lateness.sort()
    assert lateness[0] >= 0, "tasks fired early"
    half = len(backlogs) // 2
    return Result(
        (end_ms - start_ms) / 1000,
        cpu * 1e6 / len(lateness),
        lateness[len(lateness) * 99 // 100],
        max(backlogs[:half]) / rate,
        max(backlogs[half:]) / rate,
        application.lag_s,
        wal_bytes / 1e6,
    )


def describe(result: Result) -> str:
    return (
        f"{'sustained' if result.is_sustained() else 'NOT sustained'} for {result.seconds:.0f} s;"
        f" {result.cpu_us:.1f} µs of CPU per task; lateness p99 {result.p99_ms:.0f} ms;"
        f" due rows at most {result.early_backlog_s:.2f} s, then {result.late_backlog_s:.2f} s;"
        f" the application at most {result.writer_lag_s:.2f} s behind"
    ) + (f"; WAL {result.wal_mb:.0f} MB" if result.wal_mb else "")


def sustained(kind: type[Store], peers: list[str], rate: int, seconds: int, repetitions: int) -> str:
    results: dict[str, list[Result]] = {peer: [] for peer in peers}
    for _ in range(repetitions):
        for peer in peers:
            results[peer].append(run_once(kind, peer, rate, seconds))
            print(f"  {peer}: {describe(results[peer][-1])}", flush=True)
    medians = {peer: Result._make(map(statistics.median, zip(*results[peer]))) for peer in peers}
    lines = [f"median of {peer}: {describe(medians[peer])}" for peer in peers if repetitions > 1]
    if len(peers) > 1:
        ours, theirs = medians.values()
        cpu, lateness = ours.cpu_us / theirs.cpu_us, ours.p99_ms / theirs.p99_ms
        lines.append(f"against the poller: {cpu:.2f}× the CPU, {lateness:.2f}× the lateness")
    return "\n  ".join(lines)


def capacity(kind: type[Store], peers: list[str], rate: int, seconds: int, repetitions: int) -> str:
    """Goes up or down from `rate`, by a quarter at a time, to the highest that is sustained."""

    def search(peer: str) -> float:
        outcomes: dict[bool, float] = {}
        tried = float(rate)
        while len(outcomes) < 2 and rate / 20 < tried < rate * 20:
            result = run_once(kind, peer, tried, seconds)
            print(f"  {peer} at {tried:,.0f} a second: {describe(result)}", flush=True)
            outcomes[result.is_sustained()] = tried
            tried *= 1.25 if result.is_sustained() else 0.8
        return outcomes.get(True, 0)

    return compare(search, peers, repetitions, "{:,.0f} a second")


def compare(measure: Callable[[str], float], peers: list[str], repetitions: int, form: str) -> str:
    rounds = [[measure(peer) for peer in peers] for _ in range(repetitions)]
    medians = [statistics.median(figures) for figures in zip(*rounds)]
    text = ", ".join(f"{peer} {form.format(median)}" for peer, median in zip(peers, medians))
    return text + (f": {medians[0] / medians[1]:.2f}×" if len(peers) > 1 and medians[1] else "")


def inserts(kind: type[Store], peers: list[str], rate: int, seconds: int, repetitions: int) -> str:
    """The time per row, with nothing firing. The poller stands for its plain indexed table."""
    lines = []
    for name, rows, statements, commits in [
        ("a row per commit", 1, 1, 1000),
        ("100 prepared statements per commit", 0, 100, 50),
        ("100 statements per commit", 1, 100, 50),
        ("100 rows per statement", 100, 1, 200),
        ("50,000 rows in one statement", 50_000, 1, 1),
    ]:

        def measure(peer: str) -> float:
            def row() -> tuple[str, int]:
                return new_id(), now_ms() + random.randint(*AHEAD_MS)

            bound = [[(*row(), PAYLOAD) for _ in range(statements)] for _ in range(commits)]
            texts = [[insert([row() for _ in range(rows)]) for _ in part] for part in bound]
            with new_table(kind, peer) as (_, session):
                began = time.perf_counter()
                for values, text in zip(bound, texts):
                    if not rows:
                        session.insert_prepared(values)
                    else:
                        session.run(*([session.begin, *text, "COMMIT"] if statements > 1 else text))
                return (time.perf_counter() - began) * 1e6 / (max(rows, 1) * statements * commits)

        lines.append(f"\n  {name}: {compare(measure, peers, repetitions, '{:.1f} µs')}")
    return "".join(lines)
