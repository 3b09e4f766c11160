"""Runs the real library on a made-up machine, and counts the cache lines that move between its
cores. Fails unless every load would scale to 256 cores. docs/performance.md gives the method.
"""

import argparse
import json
import math
import os
import queue
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ..bench import independent
from ..bench.table import Table, number
from ..compat.host import existing_file, positive, positives, prepare_process, processors
from ..compat.preload import Library, Preload
from ..compat.report import describe_exit
from .figures import LARGE, SMALL, Figures, Line, shortfalls

PROCS = [2, SMALL, 64, LARGE]
SPAN_US = 2000  # of made-up time, for the most Ps
MOST_STRETCH = 2  # fewer run for longer, to see enough of what is rare
TIMING_MS, TIMING_RUNS = 200, 3
TIMEOUT = 300

Counts = dict[str, Any]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m scripts.census", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="LOAD", help=" ".join(independent.LOADS))
    add("--lib", type=existing_file, required=True, metavar="PATH", help="libweft.so, as shipped")
    add("--build", type=Path, default="build/census", help="where the census build is")
    add("--procs", type=positives, default=PROCS, metavar="N,N", help=f"at most {LARGE}")
    add("--span", type=positive, default=SPAN_US, metavar="US", help=f"to count for ({SPAN_US})")
    add("--lines", action="store_true", help="also list the hottest lines of each run")
    args = parser.parse_args()
    if unknown := set(args.names) - set(independent.LOADS):
        parser.error(f"no such load: {' '.join(sorted(unknown))}")
    if max(args.procs) > LARGE:
        parser.error(f"there are at most {LARGE} Ps")
    args.names = list(dict.fromkeys(args.names or independent.COMMON))
    args.procs = sorted(set(args.procs))
    return args


def output_of(command: list[str]) -> str:
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=TIMEOUT)
    except subprocess.TimeoutExpired:
        sys.exit(f"timed out after {TIMEOUT} s: {' '.join(command)}")
    if done.returncode:
        sys.exit(f"{describe_exit(done.returncode)}: {' '.join(command)}")
    return done.stdout


def time_operation(program: str, library: Path, name: str) -> float:
    """On two processors at most, and the best of a few runs, to leave contention out."""
    cpus = processors()[:2]
    command = Preload(Library(library, library), len(cpus)).command(
        program, name, len(cpus), TIMING_MS
    )
    return min(
        float(output_of(independent.confined(cpus, command)).split()[1]) for _ in range(TIMING_RUNS)
    )


def count_all(args: argparse.Namespace) -> dict[tuple[str, int], Counts]:
    """A run uses one thread at a time, and passes the turn fastest on one processor."""
    library = (args.build / "libweft.so").resolve()
    free: queue.SimpleQueue[int] = queue.SimpleQueue()
    for cpu in processors():
        free.put(cpu)

    def count(run: tuple[str, int]) -> Any:  # noqa: ANN401
        name, procs = run
        span = args.span * min(MOST_STRETCH, LARGE // procs)
        driver = Preload(Library(library, library), procs).command(
            args.build / "driver", name, procs, span
        )
        cpu = free.get()
        try:
            return json.loads(output_of(independent.confined([cpu], driver)))
        finally:
            free.put(cpu)

    runs = [(name, procs) for procs in reversed(args.procs) for name in args.names]
    with ThreadPoolExecutor(len(processors())) as pool:
        return dict(zip(runs, pool.map(count, runs), strict=True))


def name_lines(library: Path, runs: list[Counts]) -> None:
    places = [place for run in runs for place in run["lines"] + run["crowded_lines"]]
    os.environ["PLACES"] = json.dumps(places, separators=(",", ":"))
    script = Path(__file__).with_name("names.py")
    names = json.loads(output_of(["gdb", "-nx", "-batch", "-x", str(script), str(library)]))
    for place, name in zip(places, names, strict=True):
        place["name"], place["function"] = name


def figures_of(counts: Counts, procs: int, operation_ns: float) -> Figures:
    operations = max(counts["operations"], 1)

    def lines(key: str) -> list[Line]:
        return [
            Line(at["name"], at["function"], at["transfers"] / operations) for at in counts[key]
        ]

    return Figures(
        procs=procs,
        working_ps=counts["working_ps"],
        operation_ns=operation_ns,
        modelled_ns=counts["busy"] / operations,
        busy_cores=counts["busy"] / counts["elapsed"],
        shared_writes=counts["transfers"] / operations,
        shared_locks=counts["shared_locks"] / operations,
        looks=counts["looks"] / counts["idle_cycles"] if counts["idle_cycles"] else None,
        lines=lines("lines"),
        crowded_lines=lines("crowded_lines"),
    )


def small_number(value: float) -> str:
    return f"{value:.4f}" if 0 < value < 0.1 else number(value)


def print_table(loads: dict[str, dict[int, Figures]]) -> None:
    print("Shared writes and locks are for each operation, and looks at Ps for each idle cycle.")
    print("`cores` is an estimate of how many would saturate the hottest line.")
    walls = [run.wall.name for runs in loads.values() for run in runs.values() if run.wall]
    table = Table(
        {"load": 8, "Ps": 3, "hottest line": max(map(len, ["hottest line", *walls]))},
        ["cores", "writes", "locks", "looks", "Ps at work", "ns"],
    )
    for name, runs in loads.items():
        for procs, run in runs.items():
            table.row(
                name,
                str(procs),
                run.wall.name if run.wall else "none",
                number(run.cores if math.isfinite(run.cores) else None),
                small_number(run.shared_writes),
                small_number(run.shared_locks),
                number(run.looks),
                str(run.working_ps),
                number(run.operation_ns),
            )


def print_lines(name: str, run: Figures) -> None:
    print(
        f"\n{name} at {run.procs} Ps: {number(run.busy_cores)} cores busy,"
        f" {number(run.modelled_ns)} ns of made-up time for an operation."
        " Transfers for each, with * where only a few cores share the line:"
    )
    for line in run.crowded_lines + [line for line in run.lines if line not in run.crowded_lines]:
        mark = " " if line in run.crowded_lines else "*"
        print(f"  {line.transfers:9.5f} {mark} {line.name}, in {line.function}")


def main() -> int:
    args = parse_arguments()
    prepare_process()
    program = independent.build(args.build)
    times = {name: time_operation(program, args.lib, name) for name in args.names}
    counts = count_all(args)
    for name in args.names:
        name_lines(args.build / "libweft.so", [counts[name, procs] for procs in args.procs])
    loads = {
        name: {procs: figures_of(counts[name, procs], procs, times[name]) for procs in args.procs}
        for name in args.names
    }
    print_table(loads)
    for name, runs in loads.items() if args.lines else ():
        for run in runs.values():
            print_lines(name, run)
    failures = [f"{name}: {why}" for name, runs in loads.items() for why in shortfalls(runs)]
    print("", *failures or [f"Every load would scale to {LARGE} cores."], sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
