"""What a program's exercise works with: a directory, processes, checks and figures."""

import argparse
import os
import pwd
import re
import shutil
import signal
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..host import SYSTEM_PATH, positive
from ..preload import NOT_LOADED, Preload
from ..report import describe_exit
from .processes import Process, end_all

SOURCES = Path(__file__).resolve().with_name("sources")
# Servers that refuse to run as root are told to become this user.
USER = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())


class Failure(Exception):
    hint = ""


@dataclass(frozen=True)
class Load:
    conns: int
    duration: int
    timeout: int | None = None

    @staticmethod
    def add_arguments(parser: argparse.ArgumentParser, conns: int, duration: int) -> None:
        add = parser.add_argument
        add("--conns", type=positive, default=conns, help=f"connections to a server ({conns})")
        add("--duration", type=positive, default=duration, help=f"seconds of load ({duration})")


@dataclass(frozen=True)
class Figure:
    unit: str
    value: float
    is_cost: bool = False  # whether lower is better

    def __str__(self) -> str:
        return f"{self.value:,.{int(self.value < 100)}f} {self.unit}"


def check(ok: bool, why: str) -> None:
    if not ok:
        raise Failure(why)


def equal(got: object, want: object, what: str) -> None:
    check(got == want, f"{what}: got {got!r:.100}, want {want!r:.100}")


def number_after(label: str, text: str) -> float:
    match = re.search(rf"{label}\s*([0-9.]+)", text)
    if not match:
        raise Failure(f"no {label!r} in the output")
    return float(match[1])


def wait_until(condition: Callable[[], bool]) -> None:
    """The case's time limit bounds the wait."""
    while not condition():
        time.sleep(0.05)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Case:
    def __init__(self, directory: Path, preload: Preload, load: Load) -> None:
        self.dir, self.preload = directory, preload
        self.conns, self.duration = load.conns, load.duration
        self.env = os.environ | {"PATH": SYSTEM_PATH, "LC_ALL": "C"}
        self.threads = 0  # how many the program holds at once; the exercise declares it
        self.figures: list[Figure] = []
        self.run_seconds = 0.0  # spent in run(), the figure of a program that has no other
        self.processes: list[Process] = []
        self.tested: set[int] = set()

    def start(self, *argv: object, native: bool = False, out: str = "") -> Process:
        """Starts the program under test or, if `native`, a tool that is never preloaded."""
        name = Path(str(argv[0])).name
        log = f"{len(self.processes):03}-{name}"
        command = (Preload() if native else self.preload).command(*argv)
        process = Process(
            name, command, self.env, self.dir / (out or f"{log}.out"), self.dir / f"{log}.err"
        )
        self.processes.append(process)
        if not native:
            self.tested.add(process.pid)
        return process

    def wait(self, process: Process, status: int = 0) -> str:
        """Checks how a process ends, and returns its output."""
        ended, errors = process.wait(), process.complaints()
        check(NOT_LOADED not in errors, f"{process.name}: the library did not load")
        check(ended == status, f"{process.name}: {describe_exit(ended)} {errors[-300:]}")
        return process.output()

    def run(self, *argv: object, out: str = "") -> str:
        began, process = time.monotonic(), self.start(*argv, out=out)
        process.wait()
        self.run_seconds += time.monotonic() - began
        return self.wait(process)

    def tool(self, *argv: object, out: str = "") -> str:
        return self.wait(self.start(*argv, native=True, out=out))

    def serve(self, port: int, *argv: object, native: bool = False) -> Process:
        """Starts a server and waits until it listens on the loopback port."""
        server = self.start(*argv, native=native)
        listening = f"0100007F:{port:04X} 00000000:0000 0A"
        sockets = Path("/proc/net/tcp")
        wait_until(lambda: server.poll() is not None or listening in sockets.read_text())
        check(server.poll() is None, f"{server.name} did not start: {server.complaints()[-300:]}")
        return server

    def stop(self, server: Process, status: int = 0) -> str:
        check(server.poll() is None, f"{server.name} ended early: {server.complaints()[-300:]}")
        server.terminate()
        return self.wait(server, status)


@contextmanager
def open_case(name: str, preload: Preload, load: Load) -> Iterator[Case]:
    """Bounds a case's time and ends its processes. Any error comes out as a Failure."""
    case = Case(Path(tempfile.mkdtemp(prefix=f"weft-{name}-")), preload, load)
    case.dir.chmod(0o755)
    limit = load.timeout or 60 + load.duration
    signal.signal(signal.SIGALRM, lambda *_: check(False, f"timed out after {limit} s"))
    signal.alarm(limit)
    keep_files = False
    try:
        yield case
    except Exception as error:
        keep_files = True
        failure = error if isinstance(error, Failure) else Failure(repr(error))
        # A server's crash often shows first as its client's error.
        crashed = [p for p in case.processes if (p.poll() or 0) < 0]
        notes = [f"{p.name} was {describe_exit(p.returncode)}" for p in crashed]
        failure.hint = "; ".join([*notes, f"all output is in {case.dir}"])
        raise failure from None
    finally:
        signal.alarm(0)
        end_all(case.processes)
        if not keep_files:
            shutil.rmtree(case.dir)
