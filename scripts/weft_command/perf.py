"""Counts a process and all that it starts, with perf stat."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from . import Failure

EVENTS = {
    "task-clock": "cpu_seconds",
    "context-switches": "context_switches",
    "cpu-migrations": "migrations",
    "cycles": "cycles",
    "instructions": "instructions",
}


def problem() -> str | None:
    """Why perf cannot count here, if it cannot."""
    try:
        probe = subprocess.run(["perf", "stat", "-e", "task-clock", "true"], capture_output=True)
    except FileNotFoundError:
        return "perf is not installed"
    return "perf is not permitted, or does not suit this kernel" if probe.returncode else None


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


class Counter:
    """Attaches to a process that has yet to start its program. Counts nothing until enabled."""

    def __init__(self, pid: int) -> None:
        self.output = tempfile.TemporaryFile("w+")  # noqa: SIM115
        (orders, self.orders), (self.answers, answers) = os.pipe(), os.pipe()
        self.perf = subprocess.Popen(
            [
                *("perf", "stat", "-x;", "-e", ",".join(EVENTS), "-p", str(pid)),
                *("--delay=-1", "--control", f"fd:{orders},{answers}"),
            ],
            stdin=subprocess.DEVNULL,
            stderr=self.output,
            pass_fds=(orders, answers),
            env=os.environ | {"LC_ALL": "C"},
        )
        os.close(orders)
        os.close(answers)

    def order(self, command: str) -> None:
        os.write(self.orders, f"{command}\n".encode())
        if not os.read(self.answers, 16):
            self.output.seek(0)
            raise Failure(f"perf stat failed: {self.output.read().strip()}")

    def finish(self) -> dict[str, float]:
        self.perf.send_signal(signal.SIGINT)
        self.perf.wait()
        self.output.seek(0)
        return parse(self.output.read())


@contextmanager
def attached(pid: int) -> Iterator[Counter]:
    counter = Counter(pid)
    try:
        counter.order("disable")  # The answer shows that it is attached.
        yield counter
    finally:
        counter.perf.kill()
        counter.perf.wait()
        counter.output.close()
        os.close(counter.orders)
        os.close(counter.answers)
