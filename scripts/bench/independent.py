"""The loads of c/independent, whose parts share nothing, and their sweep over cores."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..compat.host import positives, processors
from ..compat.preload import Library
from .chart import Panel
from .sampling import alternate, median
from .sides import Costs, Sides, build_c, c_commands, run
from .table import Table, number, ratio

LOADS = {
    "pairs": "turns",
    "spawners": "threads",
    "sleepers": "wake-ups",
    "echo": "requests",
    "bursts": "tasks",
    "traps": "turns",
    "signals": "signals",
}
COMMON = ["pairs", "spawners", "sleepers", "echo", "bursts"]  # Go has these too


def build(directory: Path) -> str:
    return build_c(directory / "independent", "independent/*.c", "support.c", "loopback.c")


def confined(cpus: list[int], command: list[str]) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, cpus)), *command]


def core_counts(text: str) -> list[int]:
    counts = sorted(set(positives(text)))
    if counts[-1] > len(processors()):
        raise argparse.ArgumentTypeError(f"there are only {len(processors())} processors")
    return counts


def doubling_to(most: int) -> list[int]:
    return sorted({*(2**n for n in range(most.bit_length())), most})


def sampler(command: list[str], name: str, procs: int, ms: int) -> Callable[[], float]:
    """Every side is confined to the same processors, since nothing else limits kernel threads."""
    words = ["env", f"GOMAXPROCS={procs}", *command, name, str(procs), str(ms)]
    return partial(run, confined(processors()[:procs], words))


def speedup(curve: dict[int, Costs], side: str) -> str:
    return ratio(curve[max(curve)].get(side), curve[min(curve)].get(side))


def sweep(
    args: argparse.Namespace, sides: Sides, library: Library | None, names: list[str]
) -> list[Panel]:
    commands = sides.commands | c_commands(build(args.build), library)
    table = Table({"load": 8, "thousands a second": 18}, ["cores", *commands])
    panels = []
    for name in names:
        able = [side for side in commands if side != "go" or name in COMMON]
        curve: dict[int, Costs] = {}
        for procs in args.procs or doubling_to(len(processors())):
            samplers = {side: sampler(commands[side], name, procs, args.ms) for side in able}
            samples = alternate(f"{name} {procs}", samplers, args.runs)
            sides.complete &= all(samples.values())
            rates = curve[procs] = {side: median(each) / 1000 for side, each in samples.items()}
            table.row(
                name, LOADS[name], str(procs), *(number(rates.get(side)) for side in commands)
            )
        table.row(name, "last / first", "", *(speedup(curve, side) for side in commands))
        panels.append(Panel(f"{name}: thousands of {LOADS[name]} a second", curve, "cores", 2))
    return panels
