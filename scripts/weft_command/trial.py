"""One measured run of a program."""

import math
import os
import resource
import signal
import stat
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import IO

from . import Failure, counters, metrics, perf_tool, preload, profile
from .counters import Counts
from .family import Family
from .held import Held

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
    limit: float = math.inf  # Seconds, after which the program or its load is stopped.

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
    was_stopped: bool = False
    counts: Counts = field(default_factory=dict)  # weft's own, of all processes together.


def isolate(log: IO[bytes], keeps_output: bool) -> None:
    os.setsid()
    null = os.open(os.devnull, os.O_RDWR)
    if stat.S_ISREG(os.fstat(0).st_mode):
        os.lseek(0, 0, os.SEEK_SET)
    else:
        os.dup2(null, 0)  # A pipe or a terminal could feed only the first run.
    os.dup2(log.fileno() if keeps_output else null, 1)
    os.dup2(log.fileno(), 2)


class Child(Held):
    """A program in a session of its own."""

    def __init__(
        self, command: list[str], environment: dict[str, str], log: IO[bytes], keeps_output: bool
    ) -> None:
        super().__init__(command, environment, partial(isolate, log, keeps_output))
        self.log = log

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.pid, number)

    def reap(self) -> int:
        """Also ends what it left behind, which would disturb the next run."""
        self.signal(signal.SIGKILL)
        return super().reap()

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
    with (
        tempfile.TemporaryFile("a+b") as log,
        closing(Child(command, environment, log, keeps_output)) as child,
    ):
        yield child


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


def time_until_end(child: Child, limit: float, sample: Callable[[], None]) -> float:
    start = time.perf_counter()
    child.release()
    while not child.has_ended(SAMPLE_PERIOD) and time.perf_counter() - start < limit:
        sample()
    return time.perf_counter() - start


def add_usage(figures: dict[str, float], usage: resource.struct_rusage) -> None:
    """The kernel's totals for the whole run, for a user whom perf tells less."""
    figures.setdefault("cpu_seconds", usage.ru_utime + usage.ru_stime)
    figures["system_seconds"] = usage.ru_stime
    figures.setdefault("context_switches", usage.ru_nvcsw + usage.ru_nivcsw)
    # This peak includes the copy of Python that became the program, so only a larger one is news.
    if usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss:
        figures["peak_bytes"] = max(figures.get("peak_bytes", 0), 1024 * usage.ru_maxrss)


def add_report(figures: dict[str, float], report: dict[str, float]) -> None:
    figures |= report
    operations = report.get("throughput", 0) * figures["wall_seconds"]
    if operations and "cpu_seconds" in figures:
        figures["cpu_seconds_each"] = figures["cpu_seconds"] / operations


def unwind_on_signals() -> None:
    """The program has a session of its own, so only unwinding ends it."""
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def measure(
    plan: Plan, environment: dict[str, str], recorder: profile.Recorder | None = None
) -> Trial:
    trial = Trial()
    with ExitStack() as stack:
        timed = program = stack.enter_context(held(plan.command, environment, plan.reads_program()))
        family = Family(program.pid)
        arguments = recorder.arguments(is_held=True) if recorder else perf_tool.STAT
        perf = None
        if plan.use_perf:
            perf = stack.enter_context(perf_tool.attached(program.pid, arguments))
        if plan.load:
            program.release()
            await_ready(program, family, plan.ready)
            load = ["sh", "-c", plan.load]
            timed = stack.enter_context(held(load, preload.native_environment(), keeps_output=True))
        earlier, system_seconds = family.read_counts(), family.system_seconds()

        def sample() -> None:
            family.sample()
            if recorder:
                recorder.look(family.members)

        if perf:
            perf.order("enable")
        trial.figures["wall_seconds"] = time_until_end(timed, plan.limit, sample)
        if perf:
            trial.figures |= perf_tool.parse(perf.finish())
        trial.was_stopped = not timed.has_ended(0)
        live = family.read_counts()  # A signal may end it before it can print them.
        if plan.load:
            trial.figures["system_seconds"] = max(family.system_seconds() - system_seconds, 0)
            trial.load_status = timed.reap()
            sample()
        if plan.load or trial.was_stopped:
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
        trial.counts = counters.combine(counters.parse(said) | live, earlier)
        trial.was_active = bool(trial.counts)
        trial.obstacle = preload.reported_obstacle(said)
        if trial.load_status or trial.status:
            trial.last_words = (timed if trial.load_status else program).last_words()
    return trial
