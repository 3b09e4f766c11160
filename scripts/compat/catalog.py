"""The names of all tests, GROUP/TEST, and the lists that select among them."""

import sys
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from .programs import PROGRAMS
from .suites import SUITES

HERE = Path(__file__).resolve().parent
QUICK_SECONDS = 1


def read_list(name: str) -> dict[str, str]:
    """Maps the first word of each line to the rest, skipping comments."""
    rows = (line.split() for line in (HERE / name).read_text().splitlines())
    return {row[0]: " ".join(row[1:]) for row in rows if row and not row[0].startswith("#")}


def all_tests() -> dict[str, float]:
    """Maps each name to its seconds on kernel threads; a program's depend on the load."""
    tests = {f"programs/{name}": 0.0 for name in PROGRAMS}
    for suite in SUITES:
        for name, seconds in read_list(f"suites/{suite}.txt").items():
            tests[f"{suite}/{name}"] = float(seconds)
    return tests


def matching(tests: dict[str, float], patterns: Iterable[str]) -> dict[str, float]:
    """A pattern is a glob for whole names, or for a directory of them."""
    chosen: set[str] = set()
    for pattern in patterns:
        found = {n for n in tests if fnmatchcase(n, pattern) or fnmatchcase(n, f"{pattern}/*")}
        if not found:
            sys.exit(f"no test matches {pattern}; --list prints the names")
        chosen |= found
    return {name: seconds for name, seconds in tests.items() if name in chosen}


def select(patterns: list[str], quick: bool) -> dict[str, float]:
    tests = all_tests()
    if quick:
        short = {name: seconds for name, seconds in tests.items() if seconds < QUICK_SECONDS}
        tests = matching(short, read_list("quick.txt"))
    return matching(tests, patterns or ["*"])


def known_differences() -> dict[str, str]:
    known, tests = read_list("known-differences.txt"), all_tests()
    for name, reason in known.items():
        if name not in tests or not reason:
            sys.exit(f"known-differences.txt: want a test's name and a reason: {name} {reason}")
    return known
