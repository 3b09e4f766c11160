"""The Gs of a process, for both weft ps and gdb. One that is running may change as it is read."""

import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from . import Failure
from .layout import Layout
from .waits import Call, Describer

PARKED = 2  # In G.park, this and above; see runtime/sched/park.c.
PAGE = 4096  # The smallest.
WEFT_FRAMES_MAX = 6 * PAGE  # A borrowed stack.
HEADING = f"{'ID':>9}  {'NAME':<15}  {'STATE':<8}  {'M':>7}  {'FOR':>7}  WAITING ON"


def printable(text: str) -> str:
    """Names and paths are the program's, and must not drive the terminal."""
    return "".join(c if c.isprintable() else "?" for c in text)


def span(seconds: float) -> str:
    whole = int(seconds)
    if whole < 60:
        return f"{seconds:.1f}s"
    if whole < 3600:
        return f"{whole // 60}m{whole % 60:02}s"
    return f"{whole // 3600}h{whole // 60 % 60:02}m"


@dataclass
class Thread:
    layout: Layout
    address: int
    copy: bytes

    def __getitem__(self, field: str) -> int:
        if field.startswith("g."):  # The G follows the Thread.
            return self.layout.field_in(self.copy[self.layout["sizeof(Thread)"] :], f"G{field[1:]}")
        return self.layout.field_in(self.copy, f"Thread.{field}")

    @property
    def name(self) -> str:
        name = self.layout.bytes_in(self.copy, "Thread.name").partition(b"\0")[0]
        return printable(name.decode(errors="replace"))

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


def live_threads(layout: Layout) -> Iterator[Thread]:
    size, left = layout.fetch("g_table.stride"), layout.fetch("g_table.count")
    tier = 0
    while left > 0:
        count = min(left, 1 << layout["G_FIRST_TIER_BITS"] + max(tier - 1, 0))
        base = layout.integer(layout["g_table.tiers"] + 8 * tier)
        copy = layout.read(base, count * size)
        for at in range(0, count * size, size):
            thread = Thread(layout, base + at, copy[at : at + size])
            if thread["tid"]:
                yield thread
        left -= count
        tier += 1


class Listing:
    """`now` is CLOCK_MONOTONIC, or None for a core, which is as old as its last stamp."""

    def __init__(
        self,
        layout: Layout,
        now: int | None,
        stack_pointers: dict[int, int],
        describe_fd: Callable[[int], str],
    ) -> None:
        if not layout.fetch("weft_is_active"):
            raise Failure("weft is loaded but not active: no thread was made, or weft stayed off")
        self.layout, self.stack_pointers = layout, stack_pointers
        self.now = layout.fetch("sched.stamp") << layout["STAMP_SHIFT"] if now is None else now
        self.threads = {thread["tid"]: thread for thread in live_threads(layout)}
        exit_words = {thread["clear_tid"]: tid for tid, thread in self.threads.items()}
        self.describer = Describer(layout, set(self.threads), exit_words, describe_fd)

    def select(self, tid: int | None) -> list[Thread]:
        if tid is None:
            return list(self.threads.values())
        if tid not in self.threads:
            raise Failure(f"there is no thread {tid}")
        return [self.threads[tid]]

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
        return "syscall", self.age(thread.of_m("called_at")) if is_worker else "-"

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

    def row(self, thread: Thread) -> str:
        state, age = self.state(thread)
        m = thread.of_m("tid") if thread["g.m"] else "-"
        notes = f"{self.reason(thread, state)} {'(bound)' if thread['reasons'] else ''}".strip()
        return (
            f"{thread['tid']:>9}  {thread.name:<15}  {state:<8}  {m:>7}  {age:>7}  {notes}".rstrip()
        )
