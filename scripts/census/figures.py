"""What the counts of one run come to, and whether a load's runs are good enough."""

import math
from dataclasses import dataclass

TRANSFER_NS = 100
FEW_CORES = 3  # as in c/lines.h
SMALL, LARGE = 16, 256
MOST_GROWTH = 2


@dataclass(frozen=True)
class Line:
    name: str
    function: str
    transfers: float  # for each operation of the whole machine


@dataclass(frozen=True)
class Figures:
    procs: int
    working_ps: int
    operation_ns: float  # measured, with the library as it is shipped
    modelled_ns: float
    busy_cores: float
    shared_writes: float
    shared_locks: float
    looks: float | None  # None if no P went idle
    lines: list[Line]
    crowded_lines: list[Line]

    @property
    def wall(self) -> Line | None:
        lines = self.crowded_lines if self.procs > FEW_CORES else self.lines
        return lines[0] if lines else None

    @property
    def cores(self) -> float:
        """How many busy cores would keep the hottest line in transit all of the time."""
        return self.operation_ns / (self.wall.transfers * TRANSFER_NS) if self.wall else math.inf


def shortfalls(runs: dict[int, Figures]) -> list[str]:
    """Each is a reason to fail. `runs` are those of one load, by their number of Ps."""
    found = [
        f"only {run.working_ps} of {procs} Ps took part"
        for procs, run in runs.items()
        if run.working_ps < procs
    ]
    if SMALL not in runs or LARGE not in runs:
        return [*found, f"no verdict without runs at {SMALL} and {LARGE} Ps"]
    small, large = runs[SMALL], runs[LARGE]
    if large.wall and large.cores < LARGE:
        found.append(f"{large.wall.name} saturates at {large.cores:.0f} cores")
    if large.shared_writes > MOST_GROWTH * small.shared_writes:
        found.append(
            f"shared writes grow from {small.shared_writes:.3g} at {SMALL} Ps"
            f" to {large.shared_writes:.3g} at {LARGE}"
        )
    return found
