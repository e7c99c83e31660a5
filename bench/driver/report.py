"""Writes the results as Markdown that also reads well in a terminal."""

import textwrap
from typing import Optional

from bench.driver.catalog import EARLIER, EARLIER_COMMIT, FULL, OURS, Subject, pick_subjects, plan
from bench.driver.results import Cell, Results
from bench.driver.rows import TABLED, TABLES, Row, Table
from bench.driver.targets import BEST, SECTIONS, Verdict, verdicts

NOT_RUN, NOT_APPLICABLE, FAILED = "-", "n/a", "failed"
WIDTH = 100


def is_full(results: Results) -> bool:
    return (not results.names and (results.timers, results.phase_ms) == (FULL.timers, FULL.phase_ms)
            and results.repetitions >= FULL.repetitions and results.earlier == EARLIER_COMMIT)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _figure(cell: Cell) -> str:
    if cell.capped:
        return f"≥{number(cell.median)} capped"
    return number(cell.median) + (f" ±{cell.spread:.0%}" if len(cell.values) > 1 else "")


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
    reported = any(results.cell(other.key, subject.name) for other in TABLED
                   if other.step == row.step)
    return NOT_APPLICABLE if reported else FAILED


def _shown(results: Results, subject: str) -> str:
    """A subject's name, with the earlier commit called by its id."""
    return subject.replace(EARLIER, results.earlier)


def _ratio(results: Results, row: Row, name: Optional[str]) -> str:
    ours, other = results.cell(row.key, OURS), results.cell(row.key, name or "")
    if not (ours and other and other.median):
        return NOT_RUN
    return f"{ours.median / other.median:.2f}×" + ("" if name == EARLIER else f" {name}")


def _ratios(results: Results, rows: list[Row]) -> list[list[str]]:
    lines = [[f"÷ {results.earlier}", *(_ratio(results, row, EARLIER) for row in rows)],
             [f"÷ {BEST}", *(_ratio(results, row, results.best_peer(row.key, row.higher_wins))
                             for row in rows)]]
    return [line for line in lines if set(line[1:]) != {NOT_RUN}]


def _table(results: Results, table: Table, with_ratios: bool) -> str:
    rows = [row for row in table.rows if row.key in results.figures]
    if not rows:
        return ""
    lines = [["", *(row.label for row in rows)]]
    for subject in pick_subjects(results.names, bool(results.earlier)):
        entries = [_entry(results, row, subject) for row in rows]
        if set(entries) - {NOT_RUN, NOT_APPLICABLE}:
            lines.append([_shown(results, subject.name), *entries])
    return f"### {table.title}\n\n{_grid(lines + _ratios(results, rows) * with_ratios)}"


def _result(verdict: Verdict, printed: set[tuple[str, str]]) -> str:
    """The comparison, after the figure unless that has been printed."""
    target = verdict.target
    cell = (target.row, target.subject)
    known = cell in printed or any(row.key == target.row for row in TABLED)
    printed.add(cell)
    if target.how == "itself":
        return "" if known else _figure(verdict.ours)
    score = f"{verdict.score:.3f}×" if target.how == "times" else f"{verdict.score:+,.1f}"
    return score if known else f"{_figure(verdict.ours)} ({score})"


def _needed(results: Results, line: list[Verdict]) -> str:
    target = line[0].target
    names = ", ".join(dict.fromkeys(_shown(results, verdict.other_name) for verdict in line))
    other = target.other_label or (f"{BEST} ({names})" if target.other == BEST else names)
    limit = number(target.limit)
    bound = {"itself": limit, "times": f"{limit}× {other}", "plus": f"{other} + {limit}"}
    return ("≥ " if line[0].higher_wins else "≤ ") + bound[target.how]


def _target_line(results: Results, line: list[Verdict], printed: set[tuple[str, str]]) -> list[str]:
    missed = [verdict.target.case for verdict in line if not verdict.met]
    outcome = "MISSED" + ("" if len(missed) == len(line) else f": {', '.join(missed)}")
    found = [_result(verdict, printed) for verdict in line]
    return [line[0].target.title, ", ".join(verdict.target.case for verdict in line),
            ", ".join(filter(None, found)) or "above", _needed(results, line),
            outcome if missed else "met"]


def summary(results: Results) -> str:
    judged, unjudged = verdicts(results)
    return (f"{sum(verdict.met for verdict in judged)} of {len(judged)} targets met"
            + (f"; {unjudged} more were not measured." if unjudged else "."))


def _targets(results: Results) -> list[str]:
    judged = verdicts(results)[0]
    printed: set[tuple[str, str]] = set()
    parts = []
    for title, section in SECTIONS.items():
        lines: dict[str, list[Verdict]] = {}
        for verdict in judged:
            if verdict.target in section:
                lines.setdefault(verdict.target.title, []).append(verdict)
        if lines:
            parts += [f"### {title}", _grid([
                ["Target", "Cases", "Result", "Needed", ""],
                *(_target_line(results, line, printed) for line in lines.values())])]
    caveat = "" if is_full(results) else " Only a full run, with every peer, settles a target."
    return [*parts, summary(results) + caveat]


def _legend(results: Results) -> str:
    setting = "; ".join(f"{name}: {value}" for name, value in results.setting.items())
    return "\n\n".join(textwrap.fill(text, WIDTH, break_on_hyphens=False) for text in (
        f"{setting}.",
        f"{results.timers:,} timers, phases of {results.phase_ms} ms, "
        f"repetitions: {results.repetitions}. Each figure is the median ± half the range, "
        f"or has no ± and was measured once. `{NOT_RUN}` was not run, "
        f"`{NOT_APPLICABLE}` does not apply, and `capped` was cut short."))


def render(results: Results, with_ratios: bool = False) -> str:
    """`with_ratios` adds to each table how tickpool compares, whether or not there is a target."""
    problems = "".join(f"\n- {problem}" for problem in results.problems)
    parts = [_legend(results), *(_table(results, table, with_ratios) for table in TABLES),
             *_targets(results), problems and f"### Failed checks\n{problems}"]
    return "\n\n".join(filter(None, parts)) + "\n"
