"""Draws a line chart as SVG, with each line named at its end."""

import math
from dataclasses import dataclass
from html import escape

WIDTH, HEIGHT = 860, 480
LEFT, RIGHT, TOP, BOTTOM = 70, 700, 50, 425
LABEL_HEIGHT, LABEL_GAP = 15, 26
LINEAR_TICKS_MAX = 7


@dataclass(frozen=True)
class Line:
    name: str
    points: list[tuple[float, float]]
    colour: str
    bold: bool = False
    dashed: bool = False


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: dict[float, str]  # The first and the last are the axis's ends.
    logarithmic: bool = False

    def share(self, value: float) -> float:
        low, high = min(self.ticks), max(self.ticks)
        value = max(value, low)
        if self.logarithmic:
            return math.log(value / low) / math.log(high / low)
        return (value - low) / (high - low)


def linear_axis(title: str, highest: float) -> Axis:
    unit = 10.0 ** math.floor(math.log10(highest) - 1)
    step = next(unit * n for n in (1, 2, 5, 10, 20) if highest / (unit * n) <= LINEAR_TICKS_MAX)
    return Axis(title, {i * step: f"{i * step:g}" for i in range(math.ceil(highest / step) + 1)})


def log_axis(title: str, lowest: float, highest: float) -> Axis:
    first = math.floor(math.log10(lowest))
    last = max(math.ceil(math.log10(max(highest, lowest))), first + 1)
    return Axis(title, {10.0**n: f"{10.0**n:,.10g}" for n in range(first, last + 1)}, True)


def _text(x: float, y: float, text: str, style: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" dy="0.35em" {style}>{escape(text)}</text>'


def _path(points: list[tuple[float, float]], style: str) -> str:
    return f'<polyline points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in points)}" {style}/>'


def _space_out(heights: list[float]) -> list[float]:
    """Moves ascending heights so that labels neither overlap nor leave the chart."""
    spaced: list[float] = []
    for index, height in enumerate(heights):
        lowest = BOTTOM - (len(heights) - 1 - index) * LABEL_HEIGHT
        spaced.append(min(max(height, spaced[-1] + LABEL_HEIGHT if spaced else TOP), lowest))
    return spaced


def draw(title: str, across: Axis, up: Axis, lines: list[Line]) -> str:
    def place(x: float, y: float) -> tuple[float, float]:
        return LEFT + across.share(x) * (RIGHT - LEFT), BOTTOM - up.share(y) * (BOTTOM - TOP)

    centred = 'text-anchor="middle"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        _text(LEFT, TOP / 2, title, 'font-size="16" font-weight="bold"'),
        _text((LEFT + RIGHT) / 2, HEIGHT - LABEL_HEIGHT, across.title, centred),
        _text(-(TOP + BOTTOM) / 2, LABEL_HEIGHT, up.title, f'{centred} transform="rotate(-90)"'),
    ]
    for value, label in up.ticks.items():
        _, y = place(min(across.ticks), value)
        parts += [_path([(LEFT, y), (RIGHT, y)], 'stroke="#e2e2e2"'),
                  _text(LEFT - LABEL_HEIGHT / 2, y, label, 'text-anchor="end"')]
    for value, label in across.ticks.items():
        parts.append(_text(place(value, min(up.ticks))[0], BOTTOM + LABEL_HEIGHT, label, centred))

    ordered = sorted(lines, key=lambda line: -line.points[-1][1])
    paths = [[place(*point) for point in line.points] for line in ordered]
    for line, path, y in zip(ordered, paths, _space_out([path[-1][1] for path in paths])):
        pen = f'fill="none" stroke="{line.colour}"'
        dashes = ' stroke-dasharray="6 4"' if line.dashed else ""
        weight = "bold" if line.bold else "normal"
        parts += [_path(path, f'{pen} stroke-width="{3.5 if line.bold else 1.6}"{dashes}'),
                  _path([path[-1], (RIGHT + LABEL_GAP - 4, y)], f'{pen} stroke-dasharray="1 3"'),
                  _text(RIGHT + LABEL_GAP, y, line.name,
                        f'fill="{line.colour}" font-weight="{weight}"')]
    return "\n".join([*parts, "</svg>\n"])
