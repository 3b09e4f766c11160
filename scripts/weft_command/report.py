"""The text and the JSON that weft compare prints."""

from dataclasses import asdict, dataclass, field

from . import shifts, text
from .explain import Reason
from .shifts import Profiled, Shifts
from .trial import Plan
from .verdict import Goal, Side

# Each figure's label, unit and format.
ROWS = {
    "metric": ("the metric", 1, ",.6g"),
    "throughput": ("throughput, a second", 1, ",.1f"),
    "p95_seconds": ("p95 latency, ms", 1e-3, ",.3f"),
    "p99_seconds": ("p99 latency, ms", 1e-3, ",.3f"),
    "cpu_seconds_each": ("processor time each, µs", 1e-6, ",.2f"),
    "wall_seconds": ("wall time, s", 1, ",.3f"),
    "cpu_seconds": ("processor time, s", 1, ",.3f"),
    "context_switches": ("context switches", 1, ",.0f"),
    "migrations": ("migrations", 1, ",.0f"),
    "cycles": ("cycles, millions", 1e6, ",.0f"),
    "instructions": ("instructions, millions", 1e6, ",.0f"),
    "peak_bytes": ("peak memory, MiB", 1 << 20, ",.1f"),
    "peak_threads": ("peak kernel threads", 1, ",.0f"),
}


@dataclass
class Outcome:
    plan: Plan
    sides: list[Side]
    goal: Goal
    word: str
    summary: str
    warnings: list[str]
    best: Side | None = None
    reasons: list[Reason] = field(default_factory=list)
    profiles: list[Profiled] = field(default_factory=list)
    shifts: Shifts | None = None


def shared_figures(sides: list[Side]) -> list[str]:
    return [figure for figure in ROWS if all(side.values(figure) for side in sides)]


def ratio(side: Side, kernel: Side, figure: str) -> float | None:
    return side.median(figure) / kernel.median(figure) if kernel.median(figure) else None


def cells(sides: list[Side]) -> list[list[str]]:
    kernel = sides[0]
    rows = [["", kernel.name, *(cell for side in sides[1:] for cell in (side.name, "ratio"))]]
    for figure in shared_figures(sides):
        label, unit, form = ROWS[figure]
        row = [label]
        for side in sides:
            spread = f"±{side.spread(figure):.0%}"
            row.append(f"{side.median(figure) / unit:{form}} {spread:>5}")
            if side is not kernel:
                share = ratio(side, kernel, figure)
                row.append("-" if share is None else f"{share:.{3 if share < 0.1 else 2}f}")
        rows.append(row)
    return rows


def records(sides: list[Side]) -> list[dict[str, object]]:
    figures = shared_figures(sides)
    return [
        {
            "name": side.name,
            "procs": side.procs,
            "median": {figure: side.median(figure) for figure in figures},
            "spread": {figure: side.spread(figure) for figure in figures},
            "ratio": {figure: ratio(side, sides[0], figure) for figure in figures},
            "runs": [asdict(trial) for trial in side.trials],
        }
        for side in sides
    ]


def record(outcome: Outcome) -> dict[str, object]:
    return {
        "command": outcome.plan.command,
        "verdict": outcome.word,
        "summary": outcome.summary,
        "judged_by": outcome.goal.figure,
        "best_procs": outcome.best and outcome.best.procs,
        "warnings": outcome.warnings,
        "explanation": [reason._asdict() for reason in outcome.reasons],
        "functions": outcome.shifts and shifts.record(outcome.shifts),
        "sides": records(outcome.sides),
    }


def legend(goal: Goal) -> str:
    exception = f", except for {goal.name}" if goal.is_higher_better else ""
    return f"Medians, ± half of the range. A ratio below 1 is in weft's favour{exception}."


def as_text(outcome: Outcome) -> str:
    """The verdict comes last, where both a reader and `tail` look."""
    lines = ["", text.table(cells(outcome.sides)), "", legend(outcome.goal)]
    if outcome.shifts:
        lines += ["", text.table(shifts.cells(outcome.shifts))]
    if outcome.reasons and outcome.best:
        lines += ["", "Why:" if len(outcome.sides) == 2 else f"Why, for {outcome.best.name}:"]
        lines += [text.advice("-", reason.fact, reason.remedy) for reason in outcome.reasons]
        lines.append("")
    return "\n".join([*lines, *outcome.warnings, outcome.summary])
