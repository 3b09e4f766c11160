"""How much processor time each thread of a live process uses, and how long it waits for a P."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from . import counters, process
from .layout import Layout
from .threads import Table, Thread


class Use(NamedTuple):
    """In nanoseconds. The first two are since the last reading."""

    cpu: int
    delay: int
    cpu_in_all: int


def time_with_run(thread: Thread, m: counters.M, task: Path) -> int:
    """A G is charged only as its run ends. This adds the run under way, as cpu_time.c does."""
    times = process.times_of(task)
    total = int((times.user + times.system) * 1e9)
    is_metered = thread["g.is_meter_running"]
    start = thread["g.meter_start"] if is_metered else m["run.cpu_mark"] + m["run.unmarked"]
    return thread["g.cpu_time"] + max(total - start, 0)


class Reading:
    def __init__(self, pid: int, layout: Layout) -> None:
        self.table = table = Table(layout)
        self.at = time.monotonic_ns()
        self.process_seconds = sum(process.times_of(Path(f"/proc/{pid}"))[:2])
        self.cpu, self.delay = table.column("g.cpu_time"), table.column("g.delay")
        ready_at = table.column("g.ready_at")
        for row, weight in enumerate(table.column("g.delay_weight")):
            if weight == 1:  # A sampled wait would be magnified by the time that the copy took.
                self.delay[row] += self.at - ready_at[row]
        tasks = process.tasks(pid)
        self.kernel_threads = len(tasks)
        for m in counters.every_m(layout):
            with suppress(OSError, KeyError):  # Either has just begun or ended.
                if thread := table.read_again(m.thread_address):
                    self.cpu[table.rows[thread["tid"]]] = time_with_run(thread, m, tasks[m["tid"]])

    def since(self, earlier: "Reading") -> dict[int, Use]:
        """By thread id."""
        uses = {}
        for tid, row in self.table.rows.items():
            cpu, delay = self.cpu[row], self.delay[row]
            if earlier.table.rows.get(tid) == row:
                cpu, delay = max(cpu - earlier.cpu[row], 0), max(delay - earlier.delay[row], 0)
            uses[tid] = Use(cpu, delay, self.cpu[row])
        return uses
