"""Taking turns, so that a change in the machine's load falls on every side alike."""

import statistics
import sys
from collections.abc import Callable, Mapping
from typing import TypeVar

from ..compat.programs.case import Failure
from .table import ABSENT, FAILED, ratio

Sample = TypeVar("Sample")


def alternate(
    label: str, sides: Mapping[str, Callable[[], Sample]], runs: int
) -> dict[str, list[Sample]]:
    """Returns each side's samples. A side that fails has none; the others go on."""
    samples: dict[str, list[Sample]] = {side: [] for side in sides}
    order = list(sides)
    for _ in range(runs):
        for side in order.copy():
            try:
                samples[side].append(sides[side]())
            except Failure as failure:
                print(f"{label}, {side}: {failure} {failure.hint}".rstrip(), file=sys.stderr)
                samples[side].clear()
                order.remove(side)
        order.reverse()  # so that no side always runs in another's wake
    return samples


def median(values: list[float]) -> float:
    return statistics.median(values) if values else FAILED


def gains(tops: list[float], bottoms: list[float]) -> list[str]:
    """The median, least and most. The runs of a pair are neighbours, so drift cancels out."""
    if not tops or not bottoms or not all(bottoms):
        return [ABSENT] * 3
    each = [top / bottom for top, bottom in zip(tops, bottoms, strict=True)]
    return [ratio(gain, 1) for gain in (median(each), min(each), max(each))]
