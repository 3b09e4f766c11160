"""Everyday pthread patterns, in many shapes: where weft gains, and where it loses."""

import argparse
import os
import subprocess
import sys
from functools import partial

from ..compat.preload import Library
from .sampling import alternate, gains, median
from .sides import IN_C, build_c, c_commands, run
from .table import Table, number, print_machine


def pick(names: list[str], words: list[str]) -> list[str]:
    for word in words:
        if not any(word in name for name in names):
            sys.exit(f"no pattern's name contains {word!r}; --list prints them")
    return [name for name in names if not words or any(word in name for word in words)]


def report(args: argparse.Namespace, library: Library | None) -> bool:
    program = build_c(args.build / "patterns", "patterns/*.c", "support.c", "loopback.c")
    names = pick(subprocess.check_output([program], text=True).split(), args.words)
    if args.list:
        print(*names, sep="\n")
        return True
    if args.procs:
        os.environ["GOMAXPROCS"] = str(args.procs)
    commands = c_commands(program, library)
    print_machine(args.runs)
    print("Figures are ns for each operation: of processor time in _cpu, and a percentile in _pNN.")
    print("The gain is the median over pairs of runs. Above 1, it favours weft.")
    table = Table({"pattern": max(map(len, ["pattern", *names]))}, [*IN_C, "gain", "least", "most"])
    complete = True
    for name in names:
        sides = {side: partial(run, [*command, name]) for side, command in commands.items()}
        samples = alternate(name, sides, args.runs)
        complete &= all(samples.values())
        costs = (number(median(samples[side]) if side in samples else None) for side in IN_C)
        table.row(name, *costs, *gains(samples["kernel"], samples.get("weft", [])))
    return complete
