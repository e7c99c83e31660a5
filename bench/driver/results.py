"""The figures of a whole benchmark, and their form as JSON."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Optional

from bench.driver.catalog import EARLIER_COMMIT, PEERS


@dataclass
class Cell:
    """One figure of one subject."""

    values: list[float] = field(default_factory=list)  # One for each repetition.
    capped: int = 0  # How many were cut short, and so are lower bounds.

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def spread(self) -> float:
        """Half the range, as a share of the median."""
        return (max(self.values) - min(self.values)) / 2 / abs(self.median) if self.median else 0


@dataclass
class Results:
    timers: int
    phase_ms: int
    repetitions: int
    names: list[str]  # What was picked, or nothing for everything.
    setting: dict[str, str]  # Hardware and versions.
    figures: dict[str, dict[str, Cell]] = field(default_factory=dict)  # By row, then subject.
    # By subject, then repetition: [seconds, megabytes grown] during churn.
    growth: dict[str, list[list[list[float]]]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    earlier: str = EARLIER_COMMIT  # Empty if the clone lacks it.

    def cell(self, row: str, subject: str) -> Optional[Cell]:
        return self.figures.get(row, {}).get(subject)

    def best_peer(self, row: str, higher_wins: bool) -> Optional[str]:
        medians = {name: cell.median for name, cell in self.figures.get(row, {}).items()
                   if name in PEERS}
        ranked = sorted(medians, key=medians.__getitem__, reverse=higher_wins)
        return ranked[0] if ranked else None

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n", encoding="utf-8")

    @staticmethod
    def load(path: Path) -> "Results":
        try:
            saved = json.loads(path.read_text(encoding="utf-8"))
            saved["figures"] = {row: {name: Cell(**cell) for name, cell in cells.items()}
                                for row, cells in saved["figures"].items()}
            return Results(**saved)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"{path} does not hold a benchmark's figures") from error
