"""Measures kernel threads, weft and Go in alternating runs, and prints medians as Markdown.

weft is left out without --lib, and Go unless `go` is on PATH. Compare ratios within one run,
never times across runs.
"""

import argparse
import sys
from pathlib import Path

from ..compat.host import existing_file, positive, positives, prepare_process
from ..compat.preload import staged
from ..compat.programs.case import Load
from . import independent, patterns, programs, scaling, workloads


def add_sides(parser: argparse.ArgumentParser, runs: int) -> None:
    add = parser.add_argument
    add("--lib", type=existing_file, metavar="PATH", help="libweft.so")
    add("--runs", type=positive, default=runs, metavar="N", help=f"of each side ({runs})")


def add_common(parser: argparse.ArgumentParser, names: list[str], runs: int) -> None:
    def name(text: str) -> str:
        if text not in names:
            raise argparse.ArgumentTypeError(f"{text!r} is not one of: {' '.join(names)}")
        return text

    add = parser.add_argument
    add("names", nargs="*", type=name, default=names, metavar="NAME", help=" ".join(names))
    add_sides(parser, runs)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m scripts.bench", description=__doc__)
    modes = parser.add_subparsers(required=True, dest="mode")
    small, growing, everyday, real = (
        modes.add_parser(
            module.__name__.split(".")[-1], help=module.__doc__, description=module.__doc__
        )
        for module in (workloads, scaling, patterns, programs)
    )

    small.set_defaults(report=workloads.report)
    add_common(small, list(workloads.WORKLOADS), runs=5)
    small.add_argument("--size", type=positive, metavar="N", help="in place of a workload's own")

    growing.set_defaults(report=scaling.report)
    add_common(growing, [*scaling.OPERATIONS, *independent.LOADS, *scaling.DELAYS], runs=3)
    add = growing.add_argument
    add("--threads", type=positives, default=scaling.THREADS, metavar="N,N")
    add("--procs", type=independent.core_counts, metavar="N,N", help="1, 2, 4 and so on, and all")
    add("--ms", type=positive, default=1000, metavar="N", help="of each run over cores (1000)")
    add("--svg", type=Path, metavar="PATH", help="where to write the chart over threads")
    add("--cores-svg", type=Path, metavar="PATH", help="and the one over cores")

    everyday.set_defaults(report=patterns.report)
    add = everyday.add_argument
    add("words", nargs="*", metavar="WORD", help="picks the patterns whose names contain it")
    add_sides(everyday, runs=5)
    add("--procs", type=positive, metavar="N", help="GOMAXPROCS")
    add("--list", action="store_true", help="print the names and run nothing")

    for mode in small, growing, everyday:
        mode.add_argument("--build", type=Path, default="build/bench", help="for the binaries")

    real.set_defaults(report=programs.report)
    add_common(real, programs.NAMES, runs=3)
    Load.add_arguments(real, conns=1000, duration=10)
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    prepare_process()
    with staged(args.lib) as library:
        complete = args.report(args, library)
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
