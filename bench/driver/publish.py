"""Rewrites the figures of docs/benchmarks.md, its plots, and the README's headline."""

from pathlib import Path

from bench.driver import headline, plots, report
from bench.driver.results import Results

PAGE, README = Path("docs/benchmarks.md"), Path("README.md")
BEGIN = "<!-- ./dev bench --publish writes from here... -->\n"
END = "<!-- ...to here. -->\n"


def _rewrite(page: Path, figures: str) -> None:
    before, begin, rest = page.read_text(encoding="utf-8").partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise ValueError(f"{page} has lost the comments that mark its figures")
    page.write_text(f"{before}{begin}\n{figures}\n{end}{after}", encoding="utf-8")


def publish(results: Results, page: Path = PAGE, readme: Path = README) -> None:
    images = "".join(f"![{plot.stem}]({plot.name})\n" for plot in plots.write(results, page.parent))
    _rewrite(page, f"{report.render(results)}\n### Plots\n\n{images}")
    _rewrite(readme, headline.render(results))
