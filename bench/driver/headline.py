"""The few figures that the README shows."""

from bench.driver import report
from bench.driver.catalog import OURS, OWN_LOCK
from bench.driver.results import Results
from bench.driver.rows import ROWS

# A title, the row, its unit, and tickpool's variant.
LINES = (
    ("CPU for each of 1,000 firings a second", "day-1k/cpu", " µs", OURS),
    ("CPU for each of 100,000 a second", "day-100k/cpu", " µs", OURS),
    ("CPU for each firing of a 1 ms repeat", "day-repeat/cpu", " µs", OURS),
    ("Median lateness, 10,000 a second", "day-10k/p50", " µs", OURS),
    ("Median lateness with `TICK_DIRECT`", "lateness/p50", " µs", "tickpool-direct"),
    ("Cancel and arm, 1 thread", "churn/1", " M/s", OURS),
    ("Cancel and arm, 8 threads", "churn/8", " M/s", OURS),
    ("Arm and fire, 8 threads", "fire/8", " M/s", OURS),
    ("Reset", "reset", " ns", OURS),
    ("A million due at one instant", "storm-instant", " ms", OURS),
    ("An urgent heartbeat behind a million, p99", "heartbeat-burst", " µs", OURS),
    ("Bytes a timer, handle included", "memory", "", OURS),
)


def _line(results: Results, title: str, row: str, unit: str, ours: str) -> str:
    def figure(subject: str, note: str = "") -> str:
        cell = results.cell(row, subject)
        return f"{report.number(cell.median)}{unit}{note}" if cell else ""

    best = results.best_peer(row, ROWS[row].higher_wins) or ""
    return f"| {title} | {figure(ours)} | {figure(best, f', {best}')} | {figure(OWN_LOCK)} |\n"


def render(results: Results) -> str:
    return ("| | tickpool | Best shared peer | A locked wheel for each thread |\n"
            "|---|--:|--:|--:|\n" + "".join(_line(results, *line) for line in LINES)
            + f"\n[The full figures](docs/benchmarks.md) show {report.summary(results)}\n")
