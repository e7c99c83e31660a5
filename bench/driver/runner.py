"""Runs one benchmark process, checks its records, and adds its figures to the results."""

import subprocess
import threading
import time
from pathlib import Path

from bench.driver.catalog import THREADS, Run, Step
from bench.driver.results import Cell, Results
from bench.driver.rows import EARLY, GROWTH, MB, ROWS, SECOND, Records, pairs

TIME_LIMIT_S = 120
SETTLING_S = 3  # A virtual machine may stall while it hands a large process's memory to its host.
WATCHED_SHARE = 0.9  # Of a process's sleep, so that its own falling asleep and waking do not count.


def _context_switches(pid: int) -> int:
    return sum(int(line.split()[1])
               for status in Path(f"/proc/{pid}/task").glob("*/status")
               for line in status.read_text().splitlines() if "ctxt_switches" in line)


def _watch(pid: int, sleep_ns: int) -> list[int]:
    """How often the process's threads ran while its main thread slept, and for how long."""
    watched = int(sleep_ns * WATCHED_SHARE)
    time.sleep((sleep_ns - watched) / 3 / SECOND)
    before = _context_switches(pid)
    time.sleep(watched / SECOND)
    return [_context_switches(pid) - before, watched]


def _judge(field: str, values: list[int]) -> str:
    """What is wrong with a record, if it makes its step's figures worthless."""
    if field == "count" and values[0] != values[1]:
        return f"{values[1]} timers fired instead of {values[0]}"
    if field == "live" and values[0] != values[1]:
        return f"{values[1]} timers were left instead of {values[0]}"
    if field == "quiet" and values[0] < 0:
        return "arming went on past the deadline"
    return ""


def _execute(run: Run, results: Results) -> dict[Step, Records]:
    """Returns the records of the steps that passed their checks."""
    steps = {step.argument: step for step in run.steps}
    command = [*run.command(), str(results.timers * run.steps[0].factor),
               str(results.phase_ms), *steps]
    records: dict[Step, Records] = {step: {} for step in run.steps}
    failed = set()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        limit = threading.Timer(TIME_LIMIT_S, process.kill)
        limit.daemon = True
        limit.start()
        for line in process.stdout or ():
            name, *numbers = line.split()
            argument, _, field = name.partition(".")
            step, values = steps[argument], [int(number) for number in numbers]
            records[step][field] = values
            if field == "watch":
                records[step]["wake-ups"] = _watch(process.pid, values[0])
            if problem := _judge(field, values):
                results.problems.append(f"{run.subject.name}, {step.key}: {problem}")
                failed.add(step)
        limit.cancel()
    if run.steps[0].factor > 1:
        time.sleep(SETTLING_S * min(results.timers / 1e6, 1))
    if process.returncode:
        results.problems.append(f"{' '.join(command)}: ended with status {process.returncode}")
        return {}
    return {step: found for step, found in records.items() if step not in failed}


def _growth(records: dict[str, Records]) -> list[list[float]]:
    """[seconds, megabytes grown] through the churn steps, laid end to end."""
    keys = [f"churn/{threads}" for threads in THREADS]
    if not all(key in records for key in keys):
        return []
    baseline = records[keys[0]]["resident"][1]
    series: list[list[float]] = []
    for key in keys:
        start = series[-1][0] if series else 0
        series += [[round(start + at / SECOND, 3), round((size - baseline) / MB, 3)]
                   for at, size in pairs(records[key]["resident"])]
    return series


def perform(run: Run, results: Results) -> None:
    subject = run.subject.name

    def add(row: str, value: float, capped: bool = False) -> None:
        cell = results.figures.setdefault(row, {}).setdefault(subject, Cell())
        cell.values.append(value)
        cell.capped += capped

    records = {step.key: found for step, found in _execute(run, results).items()}
    for row in ROWS.values():
        if row.reduce and row.step in records:
            if (value := row.reduce(records[row.step])) is not None:
                add(row.key, value, "capped" in records[row.step])

    if run.subject.role != "floor" and (series := _growth(records)):
        results.growth.setdefault(subject, []).append(series)
        add(GROWTH, max(size for _, size in series))

    for key, found in records.items():
        if probes := pairs(found.get("probes", []) + found.get("storm", [])):
            early = sum(started < due for due, started in probes)
            add(EARLY, early)
            if early:
                results.problems.append(f"{subject}, {key}: {early} timers fired early")
