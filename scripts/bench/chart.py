"""Draws a figure against a count as SVG: a panel for each operation, both axes logarithmic."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from .sides import Costs

# These colours stay distinct under the common kinds of colour blindness.
COLOURS = {"kernel": "#d55e00", "weft": "#0072b2", "go": "#009e73"}
COLUMNS, WIDTH, HEIGHT, LEGEND = 2, 380, 240, 30
LEFT, RIGHT, TOP, BOTTOM = 65, WIDTH - 30, 35, HEIGHT - 45


@dataclass(frozen=True)
class Panel:
    title: str
    curve: dict[int, Costs]
    across: str = "live threads"
    base: int = 10  # of the ticks across

    def points(self, side: str) -> list[tuple[int, float]]:
        """A failed run is NaN, which the comparison drops."""
        return [(n, costs[side]) for n, costs in self.curve.items() if costs.get(side, 0) > 0]


class Axis:
    """Spreads the whole powers of `base` that cover `values` from one coordinate to another."""

    def __init__(self, values: list[float], start: int, end: int, base: int = 10) -> None:
        self.start, self.end, self.base = start, end, base
        self.low = math.floor(self.power(min(values)))
        self.high = max(math.ceil(self.power(max(values))), self.low + 1)

    def power(self, value: float) -> float:
        return round(math.log(value, self.base), 9)  # or 1,000 would fall short of 10 cubed

    def place(self, value: float) -> float:
        fraction = (self.power(value) - self.low) / (self.high - self.low)
        return round(self.start + fraction * (self.end - self.start), 1)

    def ticks(self) -> list[tuple[float, str]]:
        values = (self.base**n for n in range(self.low, self.high + 1))
        return [(self.place(value), f"{value:,}") for value in values]


def text(x: float, y: float, words: str, style: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x:g}" y="{y:g}" {style}>{words}</text>'


def draw_panel(panel: Panel) -> Iterator[str]:
    yield text(LEFT, TOP - 14, panel.title, 'font-weight="bold"')
    points = [point for side in COLOURS for point in panel.points(side)]
    if not points:
        return
    across = Axis([count for count, _ in points], LEFT, RIGHT, panel.base)
    up = Axis([cost for _, cost in points], BOTTOM, TOP)
    for x, label in across.ticks():
        yield f'<path d="M{x} {TOP}V{BOTTOM}" stroke="#ddd"/>'
        yield text(x, BOTTOM + 16, label)
    for y, label in up.ticks():
        yield f'<path d="M{LEFT} {y}H{RIGHT}" stroke="#ddd"/>'
        yield text(LEFT - 6, y + 4, label, 'text-anchor="end"')
    yield text((LEFT + RIGHT) / 2, BOTTOM + 32, panel.across)
    for side, colour in COLOURS.items():
        if places := [(across.place(n), up.place(cost)) for n, cost in panel.points(side)]:
            line = " ".join(f"{x},{y}" for x, y in places)
            yield f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>'
            yield from (f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/>' for x, y in places)


def draw(panels: list[Panel], title: str) -> str:
    width = WIDTH * min(len(panels), COLUMNS)
    height = LEGEND + HEIGHT * math.ceil(len(panels) / COLUMNS)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        ' font-family="sans-serif" font-size="12">',
        f"<title>{title}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    drawn = [side for side in COLOURS if any(panel.points(side) for panel in panels)]
    for i, side in enumerate(drawn):
        x = LEFT + 90 * i
        parts.append(f'<path d="M{x} 16h20" stroke="{COLOURS[side]}" stroke-width="3"/>')
        parts.append(text(x + 26, 20, side, 'text-anchor="start"'))
    for i, panel in enumerate(panels):
        row, column = divmod(i, COLUMNS)
        parts.append(f'<g transform="translate({WIDTH * column} {LEGEND + HEIGHT * row})">')
        parts += [*draw_panel(panel), "</g>"]
    return "\n".join([*parts, "</svg>\n"])
