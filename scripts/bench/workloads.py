"""Small workloads, each of which isolates one thing that threads do."""

import argparse
from dataclasses import dataclass

from ..compat.preload import Library
from .sampling import gains, median
from .sides import ALL, IN_C, Sides, able_to_hold
from .table import Table, number, print_machine, ratio


@dataclass(frozen=True)
class Workload:
    unit: str
    size: int  # the comment on each workload in c/ says what this counts
    sides: tuple[str, ...] = ALL
    size_is_threads: bool = False


WORKLOADS = {
    "handoff": Workload("ns per turn", 100_000),
    "ring": Workload("ns per pass", 50),
    "queue": Workload("ns per item", 4000),
    "mutex": Workload("ns per lock", 200_000),
    "spawn": Workload("ns per thread", 500),
    "sleep": Workload("CPU ns per wake-up", 50),
    "echo": Workload("CPU ns per request", 1000, (*ALL, "epoll"), size_is_threads=True),
    "parked": Workload("bytes per thread", 10_000, size_is_threads=True),
    "compute": Workload("ns per step", 100_000_000, IN_C),
    "phases": Workload("ns per phase", 5000, IN_C),
    "latency": Workload("ns late, p95", 100, IN_C),
    "file": Workload("ns per read", 500_000, IN_C),
}


def report(args: argparse.Namespace, library: Library | None) -> bool:
    sides = Sides(args.build, library, args.runs)
    columns = [*sides.commands, *(["epoll"] if "echo" in args.names else [])]
    rivals = [side for side in columns if library and side != "weft"]
    print_machine(args.runs, sides.go_version)
    print("Figures are costs. A ratio above 1 favours weft.")
    print("The last two columns are the range of kernel/weft over pairs of runs.")
    titles = [*columns, *(f"{side}/weft" for side in rivals), "least", "most"]
    table = Table({"workload": 8, "unit": 18}, titles)
    for name in args.names:
        workload = WORKLOADS[name]
        size = args.size or workload.size
        able = able_to_hold(size, workload.sides) if workload.size_is_threads else workload.sides
        samples = sides.sample_all(name, size, able)
        costs = {side: median(values) for side, values in samples.items()}
        _, least, most = gains(samples.get("kernel", []), samples.get("weft", []))
        figures = (number(costs.get(side)) for side in columns)
        ratios = (ratio(costs.get(side), costs.get("weft")) for side in rivals)
        table.row(name, workload.unit, *figures, *ratios, least, most)
    return sides.complete
