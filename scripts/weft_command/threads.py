"""The Gs of a process, for both the command and gdb. A running one may change as it is read."""

import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from . import Failure
from .layout import Layout
from .text import from_c, printable, span
from .waits import Call, Describer

PARKED = 2  # In G.park, this and above; see runtime/sched/park.c.
PAGE = 4096  # The smallest.
WEFT_FRAMES_MAX = 6 * PAGE  # A borrowed stack.
HEADING = f"{'ID':>9}  {'NAME':<15}  {'STATE':<8}  {'M':>7}  {'FOR':>7}  WAITING ON"


def locate(layout: Layout, field: str) -> tuple[str, int]:
    """The fact for a field, and where its structure starts: the G follows the Thread."""
    if field.startswith("g."):
        return f"G{field[1:]}", layout["sizeof(Thread)"]
    return f"Thread.{field}", 0


@dataclass
class Thread:
    layout: Layout
    address: int
    copy: bytes

    def __getitem__(self, field: str) -> int:
        name, skip = locate(self.layout, field)
        return self.layout.field_in(self.copy[skip:], name)

    @property
    def name(self) -> str:
        return from_c(self.layout.bytes_in(self.copy, "Thread.name"))

    def of_m(self, field: str) -> int:
        return self.layout.fetch(f"M.{field}", self["g.m"])

    def gate_call(self, sp: int) -> Call | None:
        """Finds the gate's Call among weft's frames, so that a wait need record nothing."""
        layout, stack = self.layout, b""
        own_address, at = struct.pack("<Q", self.address), 0
        while len(stack) < WEFT_FRAMES_MAX:
            end = sp + len(stack)
            stack += layout.read(end, PAGE - end % PAGE)
            while (found := stack.find(own_address, at)) >= 0:
                at = found + 1
                call = sp + found - layout["Call.thread"]
                frame, number = layout.fetch("Call.frame", call), layout.fetch("Call.number", call)
                # What is left of an earlier call has its result where the number was.
                is_near = 0 < frame - call < PAGE
                if is_near and layout.integer(frame + layout["FRAME_NUMBER"], 4) == number:
                    arguments = layout.read(call + layout["Call.arg"], layout.sizes["Call.arg"])
                    return Call(number, list(struct.unpack("<6Q", arguments)))
        return None


class Table:
    """A copy of every Thread and its G, dead ones too. There may be a million, so it is read by
    columns, and a Thread is made only for a row that is wanted."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.stride = layout, layout.fetch("g_table.stride")
        self.tiers: list[tuple[int, bytes]] = []
        left = layout.fetch("g_table.count")
        while left > 0:
            tier = len(self.tiers)
            count = min(left, 1 << layout["G_FIRST_TIER_BITS"] + max(tier - 1, 0))
            base = layout.integer(layout["g_table.tiers"] + 8 * tier)
            self.tiers.append((base, layout.read(base, count * self.stride)))
            left -= count
        self.ids = self.column("tid")
        self.rows = dict(zip(self.ids, range(len(self.ids)), strict=True))
        self.rows.pop(0, None)

    def column(self, field: str) -> list[int]:
        name, skip = locate(self.layout, field)
        parts = (self.layout.column_in(copy, self.stride, name, skip) for _, copy in self.tiers)
        return list(chain.from_iterable(parts))

    def names(self) -> list[bytes]:
        start, size = self.layout["Thread.name"], self.layout.sizes["Thread.name"]
        return [
            copy[at : at + size]
            for _, copy in self.tiers
            for at in range(start, len(copy), self.stride)
        ]

    def thread(self, tid: int) -> Thread:
        at = self.rows[tid] * self.stride
        for base, copy in self.tiers:
            if at < len(copy):
                return Thread(self.layout, base + at, copy[at : at + self.stride])
            at -= len(copy)
        raise KeyError(tid)

    def read_again(self, address: int) -> Thread | None:
        if not any(0 <= address - base < len(copy) for base, copy in self.tiers):
            return None
        return Thread(self.layout, address, self.layout.read(address, self.stride))


class Listing:
    """`now` is CLOCK_MONOTONIC, or None for a core, which is as old as its last stamp."""

    def __init__(
        self,
        table: Table,
        now: int | None,
        stack_pointers: dict[int, int],
        describe_fd: Callable[[int], str],
    ) -> None:
        layout = table.layout
        self.table, self.layout, self.stack_pointers = table, layout, stack_pointers
        self.now = layout.fetch("sched.stamp") << layout["STAMP_SHIFT"] if now is None else now
        words = zip(table.column("clear_tid"), table.ids, strict=True)
        exit_words = {word: tid for word, tid in words if tid}
        self.describer = Describer(layout, table.rows, exit_words, describe_fd)

    def select(self, tid: int | None) -> list[Thread]:
        if tid is not None and tid not in self.table.rows:
            raise Failure(f"there is no thread {tid}")
        return list(map(self.table.thread, self.table.rows if tid is None else [tid]))

    def age(self, stamp: int) -> str:
        shift = self.layout["STAMP_SHIFT"]
        ticks = ((self.now >> shift) - stamp) % (1 << 32)
        # A stamp may have been made since `now` was read.
        return span(0 if ticks >> 31 else (ticks << shift) / 1e9)

    def state(self, thread: Thread) -> tuple[str, str]:
        """Its state, and for how long. Sysmon may be asleep while a home runs, so those lack it."""
        if not thread["g.m"]:
            if thread["g.park"] >= PARKED:
                return "waiting", self.age(thread["g.parked_at"])
            return "runnable", "-"
        if thread["g.park"] >= PARKED:
            return "waiting", "-"
        if not thread.of_m("in_call"):
            return "running", "-"
        is_worker = thread.of_m("kind") == self.layout["M_WORKER"]
        age = self.age(thread.of_m("called_at")) if is_worker else "-"
        is_direct = thread.of_m("call_kind") == self.layout["CALL_DIRECT"]
        return "waiting" if is_direct else "syscall", age

    def reason(self, thread: Thread, state: str) -> str:
        if state not in ("waiting", "syscall"):
            return ""
        text = "?"
        with suppress(OSError):  # It has moved on, and what it pointed to is gone.
            is_on_m = thread["g.m"]
            sp = self.stack_pointers.get(thread.of_m("tid")) if is_on_m else thread["g.context.sp"]
            if sp and (call := thread.gate_call(sp)):
                text = printable(self.describer.describe(call))
        if thread["g.timer.heap"]:
            text += f", {span(max(thread['g.timer.when'] - self.now, 0) / 1e9)} left"
        return text

    def notes(self, thread: Thread, state: str) -> str:
        return f"{self.reason(thread, state)} {'(bound)' if thread['reasons'] else ''}".strip()

    def row(self, thread: Thread) -> str:
        state, age = self.state(thread)
        m = thread.of_m("tid") if thread["g.m"] else "-"
        notes = self.notes(thread, state)
        return (
            f"{thread['tid']:>9}  {thread.name:<15}  {state:<8}  {m:>7}  {age:>7}  {notes}".rstrip()
        )
