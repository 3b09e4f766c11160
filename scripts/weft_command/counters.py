"""The scheduler's counts, from a live process or from the line that WEFT_STATS=2 prints."""

import re
import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from .layout import Layout
from .text import from_c

BOUND_BY = "bound_by_"

# By their names in the line, each with its field in an M and its meaning.
COUNTERS = {
    "gs_made": ("gs_made", "threads made, the first included"),
    "switches": ("switches", "times that a thread was given a processor"),
    "steals": ("steals", "times that an idle P took work from another"),
    "handoffs": ("handoffs", "times that a thread blocked in the kernel and its P moved on"),
    "preemptions": ("preemptions", "times that a running thread gave way or lost its P"),
    "polls": ("polls", "calls to the netpoller"),
    "trapped_calls": ("traps", "system calls that took the slow road"),
}

Counts = dict[str, int]


@dataclass
class M:
    layout: Layout
    address: int
    copy: bytes

    def __getitem__(self, field: str) -> int:
        return self.layout.field_in(self.copy, f"M.{field}")

    @property
    def thread_address(self) -> int:
        """Where the Thread that it runs would be. It is no Thread's address if it runs none."""
        return self["cpu.context"] - self.layout["sizeof(Thread)"]


def every_m(layout: Layout) -> Iterator[M]:
    """Those whose kernel thread has ended too, since they keep their counts."""
    address = layout.fetch("m_newest")
    while address:
        m = M(layout, address, layout.read(address, layout["sizeof(M)"]))
        yield m
        address = m["all_next"]


def cause_names(layout: Layout) -> list[str]:
    names, size = layout.fetch_bytes("bind_cause_names"), layout["sizeof(CauseName)"]
    rows = (names[at : at + size] for at in range(0, len(names), size))
    return [from_c(layout.bytes_in(row, "CauseName.name")) for row in rows]


def delay_buckets(ms: list[M]) -> list[int]:
    """Bucket n counts the waits of up to 2**n microseconds, and the last the rest."""
    rows = (memoryview(m.layout.bytes_in(m.copy, "M.delays.counts")).cast("Q") for m in ms)
    return list(map(sum, zip(*rows, strict=True)))


def read(layout: Layout, ms: list[M]) -> Counts:
    counts = {name: sum(m[f"counters.{it[0]}"] for m in ms) for name, it in COUNTERS.items()}
    counts |= {"procs": layout.fetch("sched.procs"), "delay_ns": sum(m["delays.total"] for m in ms)}
    bound = struct.iter_unpack("<I", layout.fetch_bytes("bind_cause_counts"))
    causes = zip(cause_names(layout), bound, strict=True)
    return counts | {BOUND_BY + cause: count for cause, (count,) in causes if count}


def parse(stderr: str) -> dict[int, Counts]:
    """By pid."""
    return {
        int(pid): {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", fields)}
        for pid, fields in re.findall(r"weft: pid=(\d+) (.*)", stderr)
    }


def combine(processes: dict[int, Counts], earlier: dict[int, Counts]) -> Counts:
    """What they did since `earlier`. Threads count from the start, since a server makes its pool
    before the load comes."""
    total: Counter[str] = Counter()
    for pid, counts in processes.items():
        for name, value in counts.items():
            if name == "procs":
                total[name] = max(total[name], value)
            elif name == "gs_made" or name.startswith(BOUND_BY):
                total[name] += value
            elif name in COUNTERS or name == "delay_ns":
                total[name] += value - earlier.get(pid, {}).get(name, 0)
        total["processes"] += 1
        total["gs_made_earlier"] += earlier.get(pid, {}).get("gs_made", 1)
    return dict(total)
