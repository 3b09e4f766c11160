"""Runs suite tests, several at once, each in a jail of its own."""

import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

from ..host import SYSTEM_PATH
from ..preload import NOT_LOADED, Preload
from ..report import Outcome, describe_exit
from . import jail

ENVIRONMENT = {"PATH": SYSTEM_PATH, "HOME": "/tmp", "TMPDIR": "/tmp", "LC_ALL": "C.UTF-8"}
NOBODY = 65534
OUTPUT_LIMIT = 1 << 20


@dataclass
class Test:
    name: str
    command: list[str]
    cwd: str = "/tmp"
    uid: int = NOBODY
    expect: str = ""  # a regular expression that the output of a pass matches


def judge(test: Test, status: int, output: str, timeout: float) -> str:
    """Returns what went wrong, if anything. A skip has a status of its own, and so fails."""
    if status == jail.TIMED_OUT:
        return f"timed out after {timeout:g} s"
    if status:
        return describe_exit(128 - status if 128 < status < 128 + signal.NSIG else status)
    if NOT_LOADED in output:
        return "the loader did not preload the library"
    return "" if re.search(test.expect, output) else "exit status 0 without the expected output"


def run_test(test: Test, timeout: float, preload: Preload) -> Outcome:
    if not Path(test.command[0]).exists():
        return Outcome(test.name, 0, "it did not build", hint="the compiler's message is above")
    env = ["-C", test.cwd, *preload.settings(), *test.command]
    start = time.monotonic()
    with tempfile.TemporaryFile() as log:
        status = subprocess.call(
            [sys.executable, "-IS", jail.__file__, str(test.uid), str(timeout), *env],
            env=os.environ | ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        log.seek(max(0, log.seek(0, os.SEEK_END) - OUTPUT_LIMIT))
        output = log.read().decode(errors="replace")
    seconds = time.monotonic() - start
    bare = shlex.join(["env", "-C", test.cwd, *preload.settings(original=True), *test.command])
    problem = judge(test, status, output, timeout)
    return Outcome(test.name, seconds, problem, output=output, hint=f"outside the jail: {bare}")


def run_tests(
    tests: list[Test], timeouts: list[float], preload: Preload, jobs: int
) -> Iterator[Outcome]:
    with ThreadPoolExecutor(jobs) as pool:
        yield from pool.map(run_test, tests, timeouts, repeat(preload))
