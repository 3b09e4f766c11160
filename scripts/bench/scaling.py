"""Cost against the number of live threads, throughput against that of cores, and fixed delays."""

import argparse
import math
import resource
from dataclasses import dataclass
from pathlib import Path

from ..compat.preload import Library
from . import chart, independent
from .sides import ALL, IN_C, Costs, Sides, able_to_hold
from .table import Table, number, print_machine, ratio

THREADS = [1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000]
# The server and its client are two processes, and each holds one descriptor for a connection.
MOST_SOCKETS = min(10_000, resource.getrlimit(resource.RLIMIT_NOFILE)[1] - 100)


@dataclass(frozen=True)
class Operation:
    workload: str
    unit: str
    most_threads: float = math.inf


@dataclass(frozen=True)
class Delay:
    title: str
    size: int
    repeat: int  # samples for each of --runs


OPERATIONS = {
    "spawn": Operation("scale-spawn", "ns per thread"),
    "wake": Operation("scale-wake", "ns per wake-up"),
    "timer": Operation("scale-timer", "CPU ns per expiry"),
    "socket": Operation("echo", "CPU ns per request", MOST_SOCKETS),
}
DELAYS = {
    "startup": Delay("a process with no thread", size=100, repeat=3),
    "activation": Delay("the first pthread_create", size=1, repeat=11),
}


def growth(curve: dict[int, Costs], side: str) -> str:
    """The cost at the most threads that a side reached, over that at the fewest."""
    costs = [point[side] for point in curve.values() if side in point]
    return ratio(costs[-1] if len(costs) > 1 else None, costs[0] if costs else None)


def report_operations(sides: Sides, names: list[str], counts: list[int]) -> list[chart.Panel]:
    table = Table({"operation": 9, "unit": 18}, ["threads", *sides.commands])
    panels = []
    for name in names:
        operation = OPERATIONS[name]
        curve: dict[int, Costs] = {}
        for count in (count for count in counts if count <= operation.most_threads):
            costs = curve[count] = sides.measure(
                operation.workload, count, able_to_hold(count, ALL)
            )
            figures = (number(costs.get(side)) for side in sides.commands)
            table.row(name, operation.unit, f"{count:,}", *figures)
        table.row(name, "last / first", "", *(growth(curve, side) for side in sides.commands))
        panels.append(chart.Panel(f"{name}: {operation.unit}", curve))
    return panels


def report_delays(sides: Sides, names: list[str]) -> None:
    table = Table({"delay": 10, "ms for": 24}, ["kernel", "weft", "added"])
    for name in names:
        delay = DELAYS[name]
        costs = sides.measure(name, delay.size, IN_C, delay.repeat)
        kernel = costs["kernel"] / 1e6
        weft = costs["weft"] / 1e6 if "weft" in costs else None
        added = None if weft is None else weft - kernel
        table.row(name, delay.title, number(kernel), number(weft), number(added))


def save(path: Path | None, picture: str) -> None:
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(picture)
        print(f"\nThe chart is in {path}.")


def report(args: argparse.Namespace, library: Library | None) -> bool:
    sides = Sides(args.build, library, args.runs)
    print_machine(args.runs, sides.go_version)
    if operations := [name for name in args.names if name in OPERATIONS]:
        panels = report_operations(sides, operations, sorted(set(args.threads)))
        save(args.svg, chart.draw(panels, "Cost against thread count; lower is better"))
    if loads := [name for name in args.names if name in independent.LOADS]:
        panels = independent.sweep(args, sides, library, loads)
        save(args.cores_svg, chart.draw(panels, "Throughput against cores; higher is better"))
    if delays := [name for name in args.names if name in DELAYS]:
        report_delays(sides, delays)
    return sides.complete
