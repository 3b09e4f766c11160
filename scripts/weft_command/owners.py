"""Which of a process's threads a perf sample belongs to. perf knows only the kernel thread, but it
records the stack pointer, and a stack has one owner at a time. So this follows the owners."""

import math
import time
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from . import counters, process
from .layout import Layout
from .text import from_c
from .threads import Table

LEASE = 30 * 10**9
USUAL_STACK = 8 << 20
FIRST_STACK = 128 << 20  # The kernel maps nothing within this much below it.
START_OF_STACK = 28  # In /proc/PID/stat.
NEIGHBOURS = 8  # Stacks that were unmapped may lie within a later, larger one.


class Owner(NamedTuple):
    id: int | None
    name: str


Key = tuple[int | None, int]  # An id, and the top of its stack.
SCHEDULER, UNKNOWN = Owner(None, "(scheduler)"), Owner(None, "(unknown)")


@dataclass
class Tenancy:
    """glibc keeps the word that a thread clears at its exit at the top of its stack."""

    owner: Owner
    top: int
    size: int
    since: float = 0  # It may have begun later, but then nobody had the stack.
    until: float = math.inf


class Owners:
    def __init__(self, pid: int) -> None:
        self.directory = Path(f"/proc/{pid}")
        self.pid, self.own_pid = pid, process.own_id(self.directory)
        self.first = UNKNOWN
        self.living: dict[Key, Tenancy] = {}
        self.ended: list[Tenancy] = []
        self.ended_count: int | None = None
        self.complete_since = 0.0
        self.kernel_ids: dict[int, int] = {}
        # At each look, who was on each kernel thread.
        self.times: list[int] = []
        self.runners: list[dict[int, Owner]] = []

    def meet(self, owner: Owner, top: int, size: int) -> Tenancy:
        fresh = Tenancy(owner, top, size or USUAL_STACK, self.complete_since)
        tenancy = self.living.setdefault((owner.id, top), fresh)
        tenancy.owner = owner
        return tenancy

    def read_ended(self, layout: Layout) -> list[bytes]:
        """See ended.h in the library."""
        count, size = layout.fetch("ended_count"), layout["sizeof(Ended)"]
        kept, records = layout.sizes["ended_ring"] // size, []
        seen = count if self.ended_count is None else min(self.ended_count, count)
        ring = layout.fetch_bytes("ended_ring") if count > seen else b""
        for number in range(max(seen, count - kept) + 1, count + 1):
            at = number % kept * size
            record = ring[at : at + size]
            if layout.field_in(record, "Ended.number") == number:
                records.append(record)
        if count - seen > kept and records:
            self.complete_since = layout.field_in(records[0], "Ended.at")
        self.ended_count = count
        return records

    def note_runners(self, table: Table, ms: list[counters.M]) -> None:
        if any(m["tid"] and m["tid"] not in self.kernel_ids for m in ms):
            self.kernel_ids |= {tid: int(at.name) for tid, at in process.tasks(self.pid).items()}
        runners = {}
        for m in ms:
            if m["tid"] in self.kernel_ids and (thread := table.read_again(m.thread_address)):
                runners[self.kernel_ids[m["tid"]]] = Owner(thread["tid"], thread.name)
        self.runners.append(runners)
        self.times.append(time.monotonic_ns())

    def look(self, layout: Layout) -> None:
        layout.store("ended_wanted_until", time.monotonic_ns() + LEASE)
        table, ms = Table(layout), list(counters.every_m(layout))
        first_top = int(process.stat_of(self.directory)[START_OF_STACK])
        ended = self.read_ended(layout)
        self.note_runners(table, ms)
        present: set[Key] = set()
        columns = table.ids, table.names(), table.column("clear_tid"), table.column("stack_kib")
        for tid, name, top, kib in (row for row in zip(*columns, strict=True) if row[0]):
            owner, size = Owner(tid, from_c(name)), kib << 10
            if tid == self.own_pid:
                self.first, top, size = owner, first_top, FIRST_STACK
            self.meet(owner, top, size)
            present.add((tid, top))
        for m in ms:  # Its own stacks lie just below it.
            self.meet(SCHEDULER, m.address, m.address - m["cpu.stack"] + layout["M_STACK_SIZE"])
            present.add((None, m.address))
        for record in ended:
            tid, top, kib, at = (
                layout.field_in(record, f"Ended.{field}")
                for field in ("id", "clear_tid", "stack_kib", "at")
            )
            if tid != self.own_pid:
                self.meet(Owner(tid, from_c(layout.bytes_in(record, "Ended.name"))), top, kib << 10)
                self.end((tid, top), at)
        for key in self.living.keys() - present:
            self.end(key, self.times[-1])

    def end(self, key: Key, at: int) -> None:
        self.ended.append(self.living.pop(key))
        self.ended[-1].until = at

    @cached_property
    def history(self) -> tuple[list[int], dict[int, list[Tenancy]]]:
        """Once the looks are over: the tops in order, and each one's tenancies in order."""
        by_top = defaultdict(list)
        for tenancy in sorted([*self.ended, *self.living.values()], key=lambda it: it.until):
            by_top[tenancy.top].append(tenancy)
        return sorted(by_top), by_top

    def find(self, at: int, kernel_id: int, sp: int) -> Owner:
        tops, by_top = self.history
        nearest = bisect_left(tops, sp)
        for tenancies in map(by_top.__getitem__, tops[nearest : nearest + NEIGHBOURS]):
            next_to_end = bisect_left(tenancies, float(at), key=lambda it: it.until)
            for tenancy in tenancies[next_to_end : next_to_end + 1]:
                if tenancy.top - sp <= tenancy.size and tenancy.since <= at:
                    return tenancy.owner
        # A coroutine's stack, or one for signals: go by who was there both before and after.
        after = bisect_left(self.times, at)
        if not after and kernel_id == self.pid:
            return self.first
        seen = {runners.get(kernel_id) for runners in self.runners[max(after - 1, 0) : after + 1]}
        return (len(seen) == 1 and seen.pop()) or UNKNOWN
