"""A live process, read through /proc without stopping it."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from . import layout


def find_layout(pid: int, memory: int) -> layout.Layout | None:
    def read(address: int, size: int) -> bytes:
        data = os.pread(memory, size, address) if 0 <= address < 1 << 62 else b""
        if not data and size:
            raise OSError(errno.EIO, "its memory cannot be read")
        return data

    for line in Path(f"/proc/{pid}/maps").read_bytes().splitlines():
        span, _, offset, *rest = line.split(maxsplit=5)
        is_candidate = b"libweft" in rest[-1] and not int(offset, 16)
        if is_candidate and (found := layout.of_image(read, int(span.split(b"-")[0], 16))):
            return found
    return None


@contextmanager
def opened(pid: int) -> Iterator[layout.Layout | None]:
    """Gives None if the process has not loaded weft."""
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        yield find_layout(pid, memory.fileno())


def is_active(pid: int) -> bool:
    with suppress(OSError), opened(pid) as found:
        return bool(found and found.fetch("weft_is_active"))
    return False


def stack_pointers(pid: int) -> dict[int, int]:
    """Of each kernel thread that is blocked, by its id in the process's own namespace."""
    pointers = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(OSError):
            words = (task / "syscall").read_text().split()
            if words[0] != "running":
                ids = (task / "status").read_bytes().partition(b"\nNSpid:")[2].partition(b"\n")[0]
                pointers[int(ids.split()[-1] if ids else task.name)] = int(words[-2], 16)
    return pointers


def describe_fd(pid: int, fd: int) -> str:
    with suppress(OSError):
        return os.readlink(f"/proc/{pid}/fd/{fd}")
    return ""
