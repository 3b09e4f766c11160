"""Throughput and p99 latency of real programs, whose results are checked as well."""

import argparse
from functools import partial

from ..compat import programs
from ..compat.preload import Library, Preload
from ..compat.programs.case import Figure, Load
from .sampling import alternate, gains, median
from .sides import IN_C
from .table import Table, number, print_machine

NAMES = list(programs.PROGRAMS)


def report(args: argparse.Namespace, library: Library | None) -> bool:
    programs.install(args.names)
    load = Load(args.conns, args.duration)
    preloads = {"kernel": Preload()} | ({"weft": Preload(library)} if library else {})
    print_machine(args.runs)
    print(f"Servers have {load.conns} connections for {load.duration} s.", end=" ")
    print("A gain above 1 favours weft.")
    table = Table({"program": 16, "unit": 12}, ["kernel", "weft", "gain", "least", "most"])
    complete = True
    for name in args.names:
        sides = {side: partial(programs.measure, name, p, load) for side, p in preloads.items()}
        samples = alternate(name, sides, args.runs)
        complete &= all(samples.values())
        figures: list[Figure] = next((runs[0] for runs in samples.values() if runs), [])
        for i, figure in enumerate(figures):
            values = {side: [run[i].value for run in runs] for side, runs in samples.items()}
            kernel, weft = values["kernel"], values.get("weft", [])
            costs = (number(median(values[side]) if side in values else None) for side in IN_C)
            ratios = gains(kernel, weft) if figure.is_cost else gains(weft, kernel)
            table.row(name, figure.unit, *costs, *ratios)
    return complete
