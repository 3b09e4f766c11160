"""A program that is held before its first instruction, so that perf can attach to it."""

import os
import resource
import select
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from . import Failure, preload


def start_when_told(
    command: list[str], environment: dict[str, str], go: int, prepare: Callable[[], None]
) -> NoReturn:
    try:
        prepare()
        if os.read(go, 1):
            preload.become(command, environment)
    except Failure as failure:
        print(failure, file=sys.stderr, flush=True)
    finally:
        os._exit(127)


def has_ended(pidfd: int, patience: float | None) -> bool:
    return bool(select.select([pidfd], [], [], patience)[0])


class Held:
    def __init__(
        self,
        command: list[str],
        environment: dict[str, str],
        prepare: Callable[[], None] = lambda: None,
    ) -> None:
        go, self.go = os.pipe()
        self.pid = os.fork()
        if not self.pid:
            os.close(self.go)
            start_when_told(command, environment, go, prepare)
        os.close(go)
        self.handle = os.pidfd_open(self.pid)
        self.usage: resource.struct_rusage | None = None

    def release(self) -> None:
        os.write(self.go, b"!")

    def has_ended(self, patience: float | None) -> bool:
        return has_ended(self.handle, patience)

    def reap(self) -> int:
        """Kills it if it has not ended. Returns its status, or minus the signal."""
        os.kill(self.pid, signal.SIGKILL)
        _, status, self.usage = os.wait4(self.pid, 0)
        return os.waitstatus_to_exitcode(status)

    def close(self) -> None:
        if not self.usage:
            self.reap()
        os.close(self.go)
        os.close(self.handle)
