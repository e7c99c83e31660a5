"""Rewrites the figures of docs/benchmarks.md, and its plots."""

from pathlib import Path

from bench.driver import plots, report
from bench.driver.results import Results

PAGE = Path("docs/benchmarks.md")
BEGIN = "<!-- ./dev bench --publish writes from here... -->\n"
END = "<!-- ...to here. -->\n"


def publish(results: Results, page: Path = PAGE) -> None:
    before, begin, rest = page.read_text(encoding="utf-8").partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise ValueError(f"{page} has lost the comments that mark its figures")
    images = "".join(f"![{plot.stem}]({plot.name})\n\n" for plot in plots.write(results, page.parent))
    figures = f"\n{images}{report.render(results)}\n"
    page.write_text(before + begin + figures + end + after, encoding="utf-8")
