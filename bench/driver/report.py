"""Writes the results as Markdown that also reads well in a terminal."""

from typing import Optional

from bench.driver.catalog import FULL, OURS, Subject, pick_subjects, plan
from bench.driver.results import Cell, Results
from bench.driver.rows import TABLES, Row, Table
from bench.driver.targets import SECTIONS, Verdict, verdicts

NOT_RUN, NOT_APPLICABLE, FAILED = "-", "n/a", "failed"


def is_full(results: Results) -> bool:
    return (not results.names and (results.timers, results.phase_ms) == (FULL.timers, FULL.phase_ms)
            and results.repetitions >= FULL.repetitions)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _figure(cell: Cell) -> str:
    if cell.capped:
        return f"≥{_number(cell.median)} capped"
    return _number(cell.median) + (f" ±{cell.spread:.0%}" if len(cell.values) > 1 else "")


def _grid(lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines)]
    rule = ["-" * width for width in widths]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |"
                     for line in [lines[0], rule, *lines[1:]])


def _entry(results: Results, row: Row, subject: Subject) -> str:
    if cell := results.cell(row.key, subject.name):
        return _figure(cell)
    if not any(run.subject == subject and step.key == row.step
               for run in plan(results.names, 1) for step in run.steps):
        return NOT_RUN
    reported = any(results.cell(other.key, subject.name) for table in TABLES
                   for other in table.rows if other.step == row.step)
    return NOT_APPLICABLE if reported else FAILED


def _ratio(results: Results, row: Row) -> Optional[str]:
    name = results.best_peer(row.key, row.higher_wins)
    ours, best = results.cell(row.key, OURS), results.cell(row.key, name or "")
    return f"{ours.median / best.median:.2f}× {name}" if ours and best and best.median else None


def _table(results: Results, table: Table) -> str:
    rows = [row for row in table.rows if row.key in results.figures]
    if not rows:
        return ""
    lines = [["", *(row.label for row in rows)]]
    for subject in pick_subjects(results.names):
        entries = [_entry(results, row, subject) for row in rows]
        if set(entries) - {NOT_RUN, NOT_APPLICABLE}:
            lines.append([subject.name, *entries])
    ratios = [_ratio(results, row) for row in rows]
    if any(ratios):
        lines.append([f"{OURS} ÷ best peer", *(ratio or NOT_RUN for ratio in ratios)])
    return f"### {table.title}\n\n{_grid(lines)}"


def _verdict_line(verdict: Verdict) -> list[str]:
    target = verdict.target
    form = {"itself": "{:,g}", "times": "{:.3f}×", "plus": "{:+,.1f}"}[target.how]
    return [target.title, _figure(verdict.ours),
            f"{verdict.other_name} {_figure(verdict.other)}" if verdict.other else "",
            form.format(verdict.score) if verdict.other else "",
            ("≥ " if verdict.higher_wins else "≤ ") + form.format(target.limit),
            "met" if verdict.met else "MISSED"]


def _targets(results: Results) -> str:
    judged, unjudged = verdicts(results)
    heading = ["Target", OURS, "Compared with", "Result", "Needed", ""]
    summary = f"{sum(verdict.met for verdict in judged)} of {len(judged)} targets met"
    summary += f"; {unjudged} more were not measured." if unjudged else "."
    if not is_full(results):
        summary += " Only a full run, with every peer, settles a target."
    parts = []
    for title, section in SECTIONS.items():
        if lines := [_verdict_line(verdict) for verdict in judged if verdict.target in section]:
            parts += [f"### {title}", _grid([heading, *lines])]
    return "\n\n".join([*parts, summary])


def _legend(results: Results) -> str:
    return (f"{results.timers:,} timers, phases of {results.phase_ms} ms, "
            f"repetitions: {results.repetitions}. Each figure is the median ± half the range,\n"
            "or has no ± and was measured once. "
            f"`{NOT_RUN}` was not run, `{NOT_APPLICABLE}` does not apply, "
            "and `capped` was cut short.")


def render(results: Results) -> str:
    setting = _grid([["Setting", ""], *([*item] for item in results.setting.items())])
    problems = "".join(f"\n- {problem}" for problem in results.problems)
    parts = [setting, _legend(results), *(_table(results, table) for table in TABLES),
             _targets(results), problems and f"### Failed checks\n{problems}"]
    return "\n\n".join(filter(None, parts)) + "\n"
