"""Watches the processes of one session, which is a measured program and all that it starts."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from . import Failure, counters, process

CENSUS_PERIOD = 0.25  # Finding members costs far more than sampling them.
TCP_LISTEN, UNIX_LISTEN = b"0A", b"00010000"


def listening_sockets() -> set[str]:
    inodes = set()
    for table, column, state, inode in (
        ("tcp", 3, TCP_LISTEN, 9),
        ("tcp6", 3, TCP_LISTEN, 9),
        ("unix", 3, UNIX_LISTEN, 6),
    ):
        with suppress(FileNotFoundError):
            rows = map(bytes.split, Path("/proc/net", table).read_bytes().splitlines())
            inodes |= {row[inode] for row in rows if len(row) > inode and row[column] == state}
    return {f"socket:[{inode.decode()}]" for inode in inodes}


class Family:
    def __init__(self, leader: int) -> None:
        self.leader, self.members = leader, [leader]
        self.peak_bytes = self.peak_threads = 0
        self.census_gap, self.census_due = 0.01, 0.0

    def take_census(self) -> None:
        self.members = []
        for pid in (int(name) for name in os.listdir("/proc") if name.isdecimal()):
            with suppress(OSError):
                if os.getsid(pid) == self.leader:
                    self.members.append(pid)

    def sample(self) -> None:
        if time.monotonic() >= self.census_due:
            self.take_census()
            self.census_due = time.monotonic() + self.census_gap
            self.census_gap = min(2 * self.census_gap, CENSUS_PERIOD)
        kilobytes = threads = 0
        for pid in self.members:
            with suppress(OSError):
                status = Path(f"/proc/{pid}/status").read_bytes()
                if found := re.search(rb"\nVmHWM:\s*(\d+).*\nThreads:\s*(\d+)", status, re.S):
                    kilobytes += int(found[1])
                    threads += int(found[2])
        self.peak_bytes = max(self.peak_bytes, 1024 * kilobytes)
        self.peak_threads = max(self.peak_threads, threads)

    def read_counts(self) -> dict[int, counters.Counts]:
        """Of the members that are on weft, by pid."""
        self.take_census()
        found = {}
        for pid in self.members:
            with suppress(OSError, Failure), process.opened(pid) as layout:
                found[pid] = counters.read(layout, list(counters.every_m(layout)))
        return found

    def system_seconds(self) -> float:
        seconds = 0.0
        for pid in self.members:
            with suppress(OSError):
                times = process.times_of(Path(f"/proc/{pid}"))
                seconds += times.system + times.children_system
        return seconds

    def is_listening(self) -> bool:
        self.take_census()
        sockets = listening_sockets()
        for pid in self.members:
            with suppress(OSError):
                fds = map(int, os.listdir(f"/proc/{pid}/fd"))
                if any(process.describe_fd(pid, fd) in sockets for fd in fds):
                    return True
        return False
