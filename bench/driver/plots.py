"""The three plots: throughput against threads, lateness percentiles, and memory over time."""

from pathlib import Path
from typing import Optional

from bench.driver.catalog import BARE, OURS, OWN_LOCK, PEERS, SUBJECTS, THREADS
from bench.driver.chart import Axis, Line, draw, linear_axis, log_axis
from bench.driver.results import Results
from bench.driver.rows import PERCENTILES

COLOURS = {subject.name: "#d1242f" if subject.role == "ours" else "#666666" for subject in SUBJECTS}
COLOURS.update(zip(PEERS, ("#9a6700", "#8c564b", "#0b5cad", "#1a7f37", "#b58900", "#8250df", "#d65db1",
                           "#00a3bf", "#e36209", "#111111")))
COLOURS.update({"tickpool-direct": "#82071e", "tickpool-spin": "#fa6b6b",
                OWN_LOCK: "#4d7c0f", BARE: "#5b6bbf"})
VARIANTS = tuple(s.name for s in SUBJECTS if s.role in ("ours", "earlier") and s.name != OURS)
EARLIERS = tuple(s.name for s in SUBJECTS if s.role == "earlier")
GROWTH_LOWEST_MB = 0.1
LATENESS_LOWEST_US = 0.1

Points = list[tuple[float, float]]


def _lines(points: dict[str, Points]) -> list[Line]:
    return [Line(subject.name, points[subject.name], COLOURS[subject.name],
                 bold=subject.name == OURS, dashed=subject.role == "floor")
            for subject in SUBJECTS if points.get(subject.name)]


def _medians(results: Results, rows: list[str], without: tuple[str, ...] = ()) -> list[Line]:
    """A line for each subject that has all the rows, which stand at x = 0, 1, 2..."""
    points: dict[str, Points] = {}
    for subject in SUBJECTS:
        cells = [results.cell(row, subject.name) for row in rows]
        if all(cells) and subject.name not in without:
            points[subject.name] = [(x, cell.median) for x, cell in enumerate(cells) if cell]
    return _lines(points)


def _heights(lines: list[Line]) -> list[float]:
    return [y for line in lines for _, y in line.points]


def _throughput(results: Results) -> Optional[str]:
    lines = _medians(results, [f"churn/{n}" for n in THREADS], without=VARIANTS)
    if not lines:
        return None
    return draw(f"Churn beside {results.timers:,} standing timers (higher is better)",
                Axis(f"threads, on {results.setting['CPUs']} CPUs",
                     {x: str(n) for x, n in enumerate(THREADS)}),
                linear_axis("million cancel-and-arm pairs a second", max(_heights(lines))), lines)


def _lateness(results: Results) -> Optional[str]:
    lines = _medians(results, [f"lateness/p{p}" for p in PERCENTILES], without=EARLIERS)
    if not lines:
        return None
    lowest = max(min(_heights(lines)), LATENESS_LOWEST_US)
    return draw("Lateness at 10,000 timers a second (lower is better)",
                Axis("percentile", {x: f"p{p}" for x, p in enumerate(PERCENTILES)}),
                log_axis("microseconds after the deadline", lowest, max(_heights(lines))), lines)


def _memory(results: Results) -> Optional[str]:
    points: dict[str, Points] = {}
    for name, repetitions in results.growth.items():
        by_peak = sorted(repetitions, key=lambda series: max(size for _, size in series))
        if name not in VARIANTS:
            points[name] = [(at, size) for at, size in by_peak[len(by_peak) // 2]]
    lines = _lines(points)
    if not lines:
        return None
    threads = ", then ".join(map(str, THREADS))
    return draw("Growth of resident memory during churn (lower is better)",
                linear_axis(f"seconds of churn on {threads} threads",
                            max(line.points[-1][0] for line in lines)),
                log_axis(f"MB ({GROWTH_LOWEST_MB} stands for anything less)", GROWTH_LOWEST_MB,
                         max(_heights(lines))), lines)


PLOTS = {"throughput": _throughput, "lateness": _lateness, "memory": _memory}


def write(results: Results, folder: Path) -> list[Path]:
    """Draws the plots for which there are figures."""
    written = []
    for name, plot in PLOTS.items():
        if svg := plot(results):
            written.append(folder / f"{name}.svg")
            written[-1].write_text(svg, encoding="utf-8")
    return written
