"""Runs real programs, then the glibc, POSIX and CPython suites, under weft in strict mode.

Without --lib they run on kernel threads, which tests the tests. WEFT_* variables pass through.
The suites need root, to confine each test.
"""

import argparse
import os
import sys
from collections.abc import Iterator

from . import catalog, programs, suites
from .host import existing_file, positive, positives, prepare_process
from .preload import Preload, staged
from .programs.case import Load
from .report import Outcome, Report
from .suites.runner import run_tests


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m scripts.compat", description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="TEST", help="as in: posix programs/xz 'glibc/*cancel*'")
    add("--lib", type=existing_file, metavar="PATH", help="libweft.so")
    add("--procs", type=positives, default=[1, 4], metavar="N,N", help="GOMAXPROCS (1,4)")
    add("--quick", action="store_true", help="only the tests in quick.txt")
    add("--list", action="store_true", help="print the names and run nothing")
    add("--verbose", action="store_true", help="print every pass")
    add("--jobs", type=positive, default=4, metavar="N", help="suite tests at once (4)")
    add("--timeout", type=positive, metavar="SECONDS", help="for each test")
    Load.add_arguments(parser, conns=256, duration=3)
    return parser.parse_intermixed_args()


def run_group(
    group: str, tests: dict[str, float], preload: Preload, args: argparse.Namespace
) -> Iterator[Outcome]:
    names = [name.removeprefix(f"{group}/") for name in tests]
    if group == "programs":
        programs.install(names)
        load = Load(args.conns, args.duration, args.timeout)
        return (programs.check(name, preload, load) for name in names)
    limits = [args.timeout or 30 + 5 * seconds for seconds in tests.values()]
    return run_tests(suites.SUITES[group](names), limits, preload, args.jobs)


def main() -> int:
    args = parse_arguments()
    tests = catalog.select(args.patterns, args.quick)
    if args.list:
        print(*tests, sep="\n")
        return 0

    groups: dict[str, dict[str, float]] = {}
    for name, seconds in tests.items():
        groups.setdefault(name.partition("/")[0], {})[name] = seconds
    if os.geteuid() != 0 and groups.keys() & suites.SUITES.keys():
        sys.exit("the suites need root, to confine each test; `programs` alone does not")

    prepare_process()
    report = Report(catalog.known_differences(), args.verbose)
    with staged(args.lib) as library:
        preloads = [Preload(library, procs) for procs in args.procs] if library else [Preload()]
        for group, members in groups.items():
            for preload in preloads:
                print(f"== {group}, {preload}: {len(members)} to run", flush=True)
                for outcome in run_group(group, members, preload, args):
                    report.add(outcome, preload)
    return report.close()


if __name__ == "__main__":
    sys.exit(main())
