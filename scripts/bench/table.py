"""Markdown tables, printed a row at a time because the rows are slow to come."""

import math
import os
import platform
import re
from pathlib import Path

from ..compat.host import processors

FAILED = math.nan  # a missing figure, by contrast, is None
ABSENT = "-"


def number(value: float | None) -> str:
    if value is None:
        return ABSENT
    if math.isnan(value):
        return "failed"
    decimals = 0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2
    return f"{value:,.{decimals}f}"


def ratio(top: float | None, bottom: float | None) -> str:
    if top is None or not bottom or math.isnan(top / bottom):
        return ABSENT
    return f"{number(top / bottom)}x"


def print_machine(runs: int, *more: str) -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    facts = [
        f"{len(processors())} processors ({model[1] if model else platform.machine()})",
        f"Linux {platform.release()}",
        str(os.confstr("CS_GNU_LIBC_VERSION")),
        *filter(None, more),
        f"GOMAXPROCS={os.environ.get('GOMAXPROCS', 'default')}",
    ]
    print(f"Medians of {runs} alternating runs on {', '.join(facts)}.")


class Table:
    def __init__(self, labels: dict[str, int], figures: list[str]) -> None:
        """`labels` gives the width of each text column. The columns of figures follow them."""
        widths = [max(len(title), len("99,999,999")) for title in figures]
        self.formats = [*(f"<{n}" for n in labels.values()), *(f">{n}" for n in widths)]
        print()
        self.row(*labels, *figures)
        self.row(*("-" * n for n in labels.values()), *(":".rjust(n, "-") for n in widths))

    def row(self, *cells: str) -> None:
        padded = (format(cell, spec) for cell, spec in zip(cells, self.formats, strict=True))
        print(f"| {' | '.join(padded)} |", flush=True)
