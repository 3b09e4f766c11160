"""Runs perf on a process and all that it starts."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from . import Failure, preload

EVENTS = {
    "task-clock": "cpu_seconds",
    "context-switches": "context_switches",
    "cpu-migrations": "migrations",
    "cycles": "cycles",
    "instructions": "instructions",
}
STAT = ["stat", "-x;", "-e", ",".join(EVENTS)]


def environment() -> dict[str, str]:
    return preload.native_environment() | {"LC_ALL": "C"}


def can_count(event: str) -> bool:
    return not subprocess.run(["perf", "stat", "-e", event, "true"], capture_output=True).returncode


def problem() -> str | None:
    """Why perf cannot count here, if it cannot."""
    try:
        is_fit = can_count("task-clock")
    except FileNotFoundError:
        return "perf is not installed"
    return None if is_fit else "perf is not permitted, or does not suit this kernel"


def parse(output: str) -> dict[str, float]:
    counts: dict[str, float] = {}
    for fields in (line.split(";") for line in output.splitlines()):
        if len(fields) < 3 or not fields[0][:1].isdigit():
            continue
        event, _, modifier = fields[2].partition(":")
        # Without privilege perf counts user mode only, where no switch or migration happens.
        if event in EVENTS and (not modifier or event == "task-clock"):
            scale = {"msec": 1e-3, "ns": 1e-9}.get(fields[1], 1)
            counts[EVENTS[event]] = float(fields[0]) * scale
    return counts


class Perf:
    """Attached to a process, which may have yet to start its program. Idle until enabled."""

    def __init__(self, pid: int, arguments: list[str]) -> None:
        self.output = tempfile.TemporaryFile("w+")  # noqa: SIM115
        (orders, self.orders), (self.answers, answers) = os.pipe(), os.pipe()
        self.perf = subprocess.Popen(
            ["perf", *arguments, "-p", str(pid), "--delay=-1", f"--control=fd:{orders},{answers}"],
            stdin=subprocess.DEVNULL,
            stderr=self.output,
            pass_fds=(orders, answers),
            env=environment(),
        )
        os.close(orders)
        os.close(answers)

    def said(self) -> str:
        self.output.seek(0)
        return self.output.read()

    def order(self, command: str) -> None:
        with suppress(BrokenPipeError):
            os.write(self.orders, f"{command}\n".encode())
        if not os.read(self.answers, 16):
            raise Failure(f"perf failed: {self.said().strip()}")

    def finish(self) -> str:
        self.perf.send_signal(signal.SIGINT)
        self.perf.wait()
        return self.said()


@contextmanager
def attached(pid: int, arguments: list[str]) -> Iterator[Perf]:
    perf = Perf(pid, arguments)
    try:
        perf.order("disable")  # The answer shows that it is attached.
        yield perf
    finally:
        perf.perf.kill()
        perf.perf.wait()
        perf.output.close()
        os.close(perf.orders)
        os.close(perf.answers)
