"""One measured run of a program."""

import os
import resource
import select
import signal
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import IO, NoReturn

from . import Failure, metrics, perf, preload
from .family import Family

SAMPLE_PERIOD = 0.02
READY_TIMEOUT, STOP_TIMEOUT = 120, 60
LAST_WORDS, REPORT_BYTES = 500, 4 << 20


@dataclass
class Plan:
    command: list[str]
    load: str | None
    ready: str | None
    use_perf: bool
    metric: metrics.Metric | None = None

    def reads_program(self) -> bool:
        """Other output may be large, and writing it to a file would be part of what is timed."""
        return not self.load and bool(self.metric or metrics.names_a_tool(self.command))


@dataclass
class Trial:
    figures: dict[str, float] = field(default_factory=dict)
    status: int = 0  # Minus the signal, if one ended it.
    load_status: int | None = None
    was_active: bool = False
    obstacle: str | None = None
    last_words: str = ""


def start_when_told(
    command: list[str], environment: dict[str, str], go: int, log: IO[bytes], keeps_output: bool
) -> NoReturn:
    try:
        os.setsid()
        null = os.open(os.devnull, os.O_RDWR)
        if stat.S_ISREG(os.fstat(0).st_mode):
            os.lseek(0, 0, os.SEEK_SET)
        else:
            os.dup2(null, 0)  # A pipe or a terminal could feed only the first run.
        os.dup2(log.fileno() if keeps_output else null, 1)
        os.dup2(log.fileno(), 2)
        if os.read(go, 1):
            preload.become(command, environment)
    except Failure as failure:
        print(failure, file=sys.stderr, flush=True)
    finally:
        os._exit(127)


class Child:
    """A program in a session of its own, held before its first instruction until released."""

    def __init__(
        self, command: list[str], environment: dict[str, str], log: IO[bytes], keeps_output: bool
    ) -> None:
        go, self.go = os.pipe()
        self.pid, self.log = os.fork(), log
        if not self.pid:
            os.close(self.go)
            start_when_told(command, environment, go, log, keeps_output)
        os.close(go)
        self.handle = os.pidfd_open(self.pid)
        self.usage: resource.struct_rusage | None = None

    def release(self) -> None:
        os.write(self.go, b"!")

    def has_ended(self, patience: float) -> bool:
        return bool(select.select([self.handle], [], [], patience)[0])

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.pid, number)

    def reap(self) -> int:
        """Also ends what it left behind, which would disturb the next run."""
        self.signal(signal.SIGKILL)
        os.kill(self.pid, signal.SIGKILL)  # It may have yet to make its session.
        _, status, self.usage = os.wait4(self.pid, 0)
        return os.waitstatus_to_exitcode(status)

    def said(self) -> str:
        self.log.seek(0)
        return self.log.read().decode(errors="replace")

    def report(self) -> str:
        self.log.seek(max(self.log.seek(0, os.SEEK_END) - REPORT_BYTES, 0))
        return self.log.read().decode(errors="replace").replace("\r", "\n")

    def last_words(self) -> str:
        lines = (line for line in self.said().splitlines() if not line.startswith("weft: pid="))
        return "\n".join(lines)[-LAST_WORDS:].strip()


@contextmanager
def held(command: list[str], environment: dict[str, str], keeps_output: bool) -> Iterator[Child]:
    with tempfile.TemporaryFile("a+b") as log:
        child = Child(command, environment, log, keeps_output)
        try:
            yield child
        finally:
            if not child.usage:
                child.reap()
            os.close(child.go)
            os.close(child.handle)


def await_ready(server: Child, family: Family, ready: str | None) -> None:
    deadline = time.monotonic() + READY_TIMEOUT
    while not server.has_ended(0.1):
        if ready:
            with suppress(subprocess.TimeoutExpired):
                quiet = subprocess.DEVNULL
                if not subprocess.call(ready, shell=True, stdout=quiet, stderr=quiet, timeout=10):
                    return
        elif family.is_listening():
            return
        if time.monotonic() > deadline:
            raise Failure(f"the server was not ready after {READY_TIMEOUT} s; see --ready")
    reason = "the server ended before it was ready; it must stay in the foreground"
    raise Failure(f"{reason}\n{server.last_words()}".strip())


def time_until_end(child: Child, family: Family) -> float:
    start = time.perf_counter()
    child.release()
    while not child.has_ended(SAMPLE_PERIOD):
        family.sample()
    return time.perf_counter() - start


def add_usage(figures: dict[str, float], usage: resource.struct_rusage) -> None:
    """The kernel's totals for the whole run, for a user whom perf tells less."""
    figures.setdefault("cpu_seconds", usage.ru_utime + usage.ru_stime)
    figures.setdefault("context_switches", usage.ru_nvcsw + usage.ru_nivcsw)
    # This peak includes the copy of Python that became the program, so only a larger one is news.
    if usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss:
        figures["peak_bytes"] = max(figures.get("peak_bytes", 0), 1024 * usage.ru_maxrss)


def add_report(figures: dict[str, float], report: dict[str, float]) -> None:
    figures |= report
    operations = report.get("throughput", 0) * figures["wall_seconds"]
    if operations and "cpu_seconds" in figures:
        figures["cpu_seconds_each"] = figures["cpu_seconds"] / operations


def measure(plan: Plan, environment: dict[str, str]) -> Trial:
    trial = Trial()
    with ExitStack() as stack:
        timed = program = stack.enter_context(held(plan.command, environment, plan.reads_program()))
        family = Family(program.pid)
        counter = stack.enter_context(perf.attached(program.pid)) if plan.use_perf else None
        if plan.load:
            program.release()
            await_ready(program, family, plan.ready)
            load = ["sh", "-c", plan.load]
            timed = stack.enter_context(held(load, preload.native_environment(), keeps_output=True))
        if counter:
            counter.order("enable")
        trial.figures["wall_seconds"] = time_until_end(timed, family)
        if counter:
            trial.figures |= counter.finish()
        if plan.load:
            trial.load_status = timed.reap()
            family.sample()
            trial.was_active = family.is_on_weft()  # A signal may end it before it can say so.
            program.signal(signal.SIGTERM)
            program.has_ended(STOP_TIMEOUT)
        trial.status = program.reap()
        if family.peak_threads:
            trial.figures["peak_bytes"] = family.peak_bytes
            trial.figures["peak_threads"] = family.peak_threads
        if not plan.load and program.usage:
            add_usage(trial.figures, program.usage)
        if plan.load or plan.reads_program():
            add_report(trial.figures, metrics.read(timed.report(), plan.metric))
        said = program.said()
        trial.was_active |= "weft: pid=" in said
        trial.obstacle = preload.reported_obstacle(said)
        if trial.load_status or trial.status:
            trial.last_words = (timed if trial.load_status else program).last_words()
    return trial
