"""The installed files under test, and ways to run them."""

import os
import re
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

BUILD = Path(os.environ["BUILD"]).absolute()
PREFIX = BUILD / "test/command/prefix"
WEFT, LIBRARY = PREFIX / "bin/weft", PREFIX / "lib/libweft.so"
SUBJECT, STATIC_SUBJECT = BUILD / "test/command/subject", BUILD / "test/command/subject-static"
ENVIRONMENT = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8"}
PATIENCE = 120

Result = subprocess.CompletedProcess[str]
Popen = subprocess.Popen[str]


def run(*command: str | Path, **variables: str) -> Result:
    return subprocess.run(
        command,
        env=ENVIRONMENT | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        timeout=PATIENCE,
    )


def weft(*arguments: str | Path, **variables: str) -> Result:
    return run(WEFT, *arguments, **variables)


@cache
def may_debug() -> bool:
    """Yama lets gdb start a program, yet not attach to one."""
    with subprocess.Popen(["sleep", "60"]) as sibling:
        result = run("gdb", "-nx", "-batch", "-p", str(sibling.pid), "-ex", "info registers pc")
        sibling.kill()
    return result.returncode == 0


@cache
def may_use_perf() -> bool:
    return run("perf", "stat", "-e", "task-clock", "true").returncode == 0


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"


@contextmanager
def started(
    mode: str, procs: int = 2, cwd: Path | None = None, **variables: str
) -> Iterator[Popen]:
    with subprocess.Popen(
        [WEFT, "run", "-p", str(procs), "--", SUBJECT, mode],
        cwd=cwd,
        env=ENVIRONMENT | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as subject:
        try:
            assert subject.stdout and subject.stdout.readline() == "ready\n"
            yield subject
        finally:
            subject.kill()


def await_waits(pid: str) -> None:
    def has_settled() -> bool:
        rows = weft("ps", pid).stdout.splitlines()[1:]
        return all(
            re.search(" waiting | flock |spinner|ticker|crasher.* read ", row) for row in rows
        )

    wait_until(has_settled)


@contextmanager
def hung(mode: str = "hang", procs: int = 2, **variables: str) -> Iterator[str]:
    """Gives the subject's pid once each of its threads has reached its wait."""
    with started(mode, procs, None, **variables) as subject:
        await_waits(str(subject.pid))
        yield str(subject.pid)


class Case(unittest.TestCase):
    def scratch(self) -> Path:
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        return Path(directory.name)

    def output(self, result: Result, status: int = 0) -> str:
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result.stdout

    def refusal(self, result: Result, status: int, message: str) -> None:
        self.output(result, status)
        self.assertIn(message, result.stderr)
        self.assertNotIn("Traceback", result.stderr)

    def need_debugger(self) -> None:
        if not may_debug():
            self.skipTest("ptrace is not permitted here")

    def need_perf(self) -> None:
        if not may_use_perf():
            self.skipTest("perf is not permitted here")
