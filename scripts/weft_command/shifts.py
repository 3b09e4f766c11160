"""Which functions gained and lost time, between a profile on kernel threads and one on weft."""

from typing import NamedTuple

from . import text
from .profile import Profile, leaves
from .trial import Trial

SHOWN, NAME_WIDTH = 6, 48


class Profiled(NamedTuple):
    side: str
    trial: Trial
    profile: Profile


class Shift(NamedTuple):
    function: str
    kernel_seconds: float
    weft_seconds: float


class Shifts(NamedTuple):
    is_for_each_operation: bool
    saved: list[Shift]
    added: list[Shift]


def operations(run: Profiled) -> float:
    return run.trial.figures.get("throughput", 0) * run.trial.figures["wall_seconds"]


def find(kernel: Profiled, weft: Profiled) -> Shifts:
    """Runs of a fixed length do different amounts of work, so those go by each operation."""
    is_for_each = bool(operations(kernel) and operations(weft))

    def own_seconds(run: Profiled) -> dict[str, float]:
        scale = run.profile.seconds_each / (operations(run) if is_for_each else 1)
        return {name: count * scale for name, count in leaves(run.profile.stacks()).items()}

    before, after = own_seconds(kernel), own_seconds(weft)
    shifts = [Shift(name, before.get(name, 0), after.get(name, 0)) for name in before | after]
    shifts.sort(key=lambda shift: shift.weft_seconds - shift.kernel_seconds)
    saved = [shift for shift in shifts[:SHOWN] if shift.weft_seconds < shift.kernel_seconds]
    added = [shift for shift in shifts[::-1][:SHOWN] if shift.weft_seconds > shift.kernel_seconds]
    return Shifts(is_for_each, saved, added)


def cells(shifts: Shifts) -> list[list[str]]:
    what = "own time for each operation" if shifts.is_for_each_operation else "own time"
    rows = [[what, "kernel threads", "weft", "change"]]
    for name, before, after in (*shifts.saved, *shifts.added):
        change = f"{'+' if after > before else '-'}{text.duration(abs(after - before))}"
        times = (text.duration(seconds) if seconds else "-" for seconds in (before, after))
        rows.append([text.shorten(name, NAME_WIDTH), *times, change])
    return rows


def record(shifts: Shifts) -> dict[str, object]:
    return {
        "is_for_each_operation": shifts.is_for_each_operation,
        "saved": [shift._asdict() for shift in shifts.saved],
        "added": [shift._asdict() for shift in shifts.added],
    }
