"""Real programs from Debian's packages, given real work whose results are checked.

Only the program under test is preloaded: never a compiler, a load generator or a checker.
Servers listen on loopback only.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..host import need
from ..preload import Preload
from ..report import Outcome
from . import benchmarks, caches, compressors, database, languages, tools, web
from .case import Case, Failure, Figure, Load, open_case
from .census import Census


@dataclass(frozen=True)
class Program:
    exercise: Callable[[Case], None]
    packages: str


PROGRAMS = {
    "pigz": Program(compressors.pigz, "pigz"),
    "xz": Program(compressors.xz, "xz-utils"),
    "zstd": Program(compressors.zstd, "zstd"),
    "sort": Program(tools.sort, "coreutils"),
    "git": Program(tools.git, "git"),
    "sysbench-threads": Program(benchmarks.sysbench_threads, "sysbench"),
    "sysbench-mutex": Program(benchmarks.sysbench_mutex, "sysbench"),
    "hackbench": Program(benchmarks.hackbench, "rt-tests"),
    "cxx": Program(languages.cxx, "g++"),
    "openmp": Program(languages.openmp, "gcc libc6-dev"),
    "rust": Program(languages.rust, "rustc"),
    "node": Program(languages.node, "nodejs"),
    "memcached": Program(caches.memcached, "memcached gcc libc6-dev"),
    "redis": Program(caches.redis, "redis-server redis-tools"),
    "python": Program(web.python, "python3 wrk"),
    "apache": Program(web.apache, "apache2-bin wrk"),
    "java": Program(web.java, "default-jdk-headless wrk"),
    "mariadb": Program(database.mariadb, "mariadb-server-core mariadb-client-core sysbench"),
}


def install(names: Iterable[str]) -> None:
    need(*(package for name in names for package in PROGRAMS[name].packages.split()))


def check(name: str, preload: Preload, load: Load) -> Outcome:
    """Runs a program for its results, and counts the kernel threads that it uses."""
    outcome, start = Outcome(f"programs/{name}", 0), time.monotonic()
    try:
        with open_case(name, preload, load) as case, Census(case) as census:
            PROGRAMS[name].exercise(case)
            census.verify()
        outcome.note = ", ".join([f"{census.peak} kernel threads", *map(str, case.figures)])
    except Failure as failure:
        outcome.problem, outcome.hint = str(failure), failure.hint
    outcome.seconds = time.monotonic() - start
    return outcome


def measure(name: str, preload: Preload, load: Load) -> list[Figure]:
    """Runs a program for its figures, with no census to compete with it. Raises Failure."""
    with open_case(name, preload, load) as case:
        PROGRAMS[name].exercise(case)
    return case.figures or [Figure("ms", case.run_seconds * 1000, is_cost=True)]
