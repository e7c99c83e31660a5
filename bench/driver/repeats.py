"""Which steps are worth repeating. A benchmark of everything has no time for the rest."""

from dataclasses import replace

from bench.driver.catalog import Run, Step, Subject
from bench.driver.results import Results
from bench.driver.rows import ROWS
from bench.driver.targets import BEST, TARGETS, Target

FAR_BEHIND = 2  # Times the best peer's figure.
CAPS_MAX = 2


def _may_be_best(name: str, row: str, results: Results) -> bool:
    cell = results.cell(row, name)
    best = results.cell(row, results.best_peer(row, ROWS[row].higher_wins) or "")
    if not cell or not best:
        return False
    low, high = sorted((cell.median, best.median))
    return high <= FAR_BEHIND * low


def _decides(target: Target, subject: Subject, step: Step, results: Results) -> bool:
    if subject.name == target.subject and ROWS[target.row].step == step.key:
        return True
    if target.how == "itself" or ROWS[target.other_row or target.row].step != step.key:
        return False
    if target.other == BEST:
        return subject.role == "peer" and _may_be_best(subject.name, target.row, results)
    return subject.name == target.other


def _keeps_being_capped(run: Run, results: Results) -> bool:
    cells = [results.cell(step.key, run.subject.name) for step in run.steps]
    return run.subject.role == "peer" and all(cell and cell.capped >= CAPS_MAX for cell in cells)


def trim(run: Run, results: Results) -> Run:
    """The run with only the steps that are still needed, which may be none. Steps of one kind stay
    together, since each warms up the next."""
    if _keeps_being_capped(run, results):
        return replace(run, steps=())
    if run.repetition == 0 or results.names:
        return run
    kinds = {step.kind for step in run.steps for target in TARGETS
             if run.subject.repeated and step.repeated
             and _decides(target, run.subject, step, results)}
    return replace(run, steps=tuple(step for step in run.steps if step.kind in kinds))
