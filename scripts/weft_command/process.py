"""A live process, read through /proc without stopping it."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from . import Failure, layout

TICK = 1 / os.sysconf("SC_CLK_TCK")


class Times(NamedTuple):
    user: float
    system: float
    children_user: float
    children_system: float


class NotOnWeft(Failure):
    """It may be later."""


def read_maps(pid: int) -> list[bytes]:
    if not (lines := Path(f"/proc/{pid}/maps").read_bytes().splitlines()):
        raise ProcessLookupError  # A zombie.
    return lines


def find_layout(pid: int, memory: int) -> layout.Layout:
    def read(address: int, size: int) -> bytes:
        if not 0 <= address < 1 << 62:
            raise OSError(errno.EIO, "its memory cannot be read")
        data = os.pread(memory, size, address)
        if not data and size:
            raise ProcessLookupError  # It has exited, or executed another program.
        return data

    def write(address: int, data: bytes) -> None:
        if not os.pwrite(memory, data, address):
            raise ProcessLookupError

    for line in (line for line in read_maps(pid) if b"libweft" in line):
        span, _, offset, *_ = line.split()
        base = int(span.split(b"-")[0], 16)
        if not int(offset, 16) and (table := layout.table_of_image(read, base)):
            if not layout.is_active(read, table):
                raise NotOnWeft(layout.NOT_ACTIVE)
            return layout.Layout(read, table, write)
    raise NotOnWeft(f"process {pid} has not loaded weft")


@contextmanager
def opened(pid: int) -> Iterator[layout.Layout]:
    try:
        memory = os.open(f"/proc/{pid}/mem", os.O_RDWR)
    except PermissionError:
        read_maps(pid)  # The files of a process that has ended are root's.
        raise
    try:
        yield find_layout(pid, memory)
    finally:
        os.close(memory)


@contextmanager
def attached(pid: int) -> Iterator[layout.Layout]:
    """For a process that the user named. Whatever keeps it from being read becomes a Failure."""
    try:
        with opened(pid) as found:
            yield found
    except (FileNotFoundError, ProcessLookupError) as error:
        raise Failure(f"there is no process {pid}") from error
    except PermissionError as error:
        raise Failure(f"may not read process {pid}: this needs a debugger's rights") from error
    except OSError as error:
        raise Failure(f"process {pid}: {error.strerror}") from error


def status_of(task: Path, field: str) -> list[str]:
    line = (task / "status").read_bytes().partition(f"\n{field}:".encode())[2].partition(b"\n")[0]
    return line.decode().split()


def stat_of(task: Path) -> list[bytes]:
    """Indexed by the fields' numbers in proc(5)."""
    return [b"", b"", b"", *(task / "stat").read_bytes().rpartition(b") ")[2].split()]


def times_of(task: Path) -> Times:
    return Times(*(int(ticks) * TICK for ticks in stat_of(task)[14:18]))


def own_id(task: Path) -> int:
    """The id that the process itself sees, which differs in a container."""
    return int([task.name, *status_of(task, "NSpid")][-1])


def tasks(pid: int) -> dict[int, Path]:
    """The directory of each kernel thread, by its own id."""
    found = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(OSError):
            found[own_id(task)] = task
    return found


def children(pid: int) -> Iterator[int]:
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(OSError):
            yield from map(int, (task / "children").read_text().split())


def stack_pointers(pid: int) -> dict[int, int]:
    """Of each kernel thread that is blocked, by its own id."""
    pointers = {}
    for tid, task in tasks(pid).items():
        with suppress(OSError):
            words = (task / "syscall").read_text().split()
            if words[0] != "running":
                pointers[tid] = int(words[-2], 16)
    return pointers


def describe_fd(pid: int, fd: int) -> str:
    with suppress(OSError):
        return os.readlink(f"/proc/{pid}/fd/{fd}")
    return ""
