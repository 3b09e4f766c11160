"""gdb's weft commands. Importing this inside gdb defines them."""

import errno
import os
import signal
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import gdb
import gdb.unwinder

from . import Failure, core, process
from .layout import NOT_ACTIVE, Layout
from .machine import MACHINE
from .threads import HEADING, Listing, Table, Thread

FRAMES_MAX = 200
KERNEL_ID_MAX = 1 << 22


def read(address: int, size: int) -> bytes:
    try:
        return bytes(gdb.selected_inferior().read_memory(address, size))
    except gdb.MemoryError as error:
        raise OSError(errno.EIO, str(error)) from error


def find_layout() -> Layout:
    try:
        return Layout(read, int(gdb.parse_and_eval("(unsigned long)&weft_layout")))
    except gdb.error as error:
        raise Failure("libweft.so is not loaded, or has been stripped") from error


def register(frame: gdb.Frame, name: str) -> int:
    return int(frame.read_register(name)) % (1 << 64)


def position(frame: gdb.Frame) -> tuple[int, int]:
    return register(frame, MACHINE.sp), register(frame, MACHINE.pc)


class Redirection(gdb.unwinder.Unwinder):
    """Makes a switched-out G the caller of the newest frame. No register is written, so it works
    on a core, and a gdb that dies cannot harm the process."""

    def __init__(self) -> None:
        super().__init__("weft")
        self.top: tuple[int, int] | None = None
        self.registers: dict[str, int] = {}

    def __call__(self, pending: gdb.PendingFrame) -> "gdb.UnwindInfo | None":
        if not self.top or self.top != position(pending):
            return None
        sp, pc = pending.read_register(MACHINE.sp), pending.read_register(MACHINE.pc)
        # The lowest address, or gdb may take the change of stacks for corruption.
        frame = pending.create_unwind_info(SimpleNamespace(sp=gdb.Value(1).cast(sp.type), pc=pc))
        for known in pending.architecture().registers():
            if known.name.startswith(MACHINE.mode_registers):
                frame.add_saved_register(known.name, pending.read_register(known.name))
        for name, value in self.registers.items():
            frame.add_saved_register(name, gdb.Value(value).cast(sp.type))
        return frame


redirection = Redirection()


@contextmanager
def keeping_selection() -> Iterator[None]:
    thread = gdb.selected_thread()
    try:
        yield
    finally:
        redirection.top = None
        gdb.invalidate_cached_frames()
        thread.switch()


def kernel_threads() -> dict[int, gdb.InferiorThread]:
    """In a core gdb also lists the Gs that it finds in glibc's records, without registers."""
    threads = gdb.selected_inferior().threads()
    return {thread.ptid[1]: thread for thread in threads if thread.ptid[1] <= KERNEL_ID_MAX}


def make_listing() -> Listing:
    layout, inferior, pointers = find_layout(), gdb.selected_inferior(), {}
    if not layout.fetch("weft_is_active"):
        raise Failure(NOT_ACTIVE)
    with keeping_selection():
        for tid, thread in kernel_threads().items():
            thread.switch()
            pointers[tid] = register(gdb.newest_frame(), MACHINE.sp)
    if inferior.connection.type == "native":
        describe_fd = partial(process.describe_fd, inferior.pid)
        return Listing(Table(layout), time.monotonic_ns(), pointers, describe_fd)
    return Listing(Table(layout), None, pointers, lambda fd: "")


def enter(thread: Thread) -> gdb.Frame:
    """Returns the G's newest frame. Call it within keeping_selection."""
    if thread["g.m"]:
        if not (kernel_thread := kernel_threads().get(thread.of_m("tid"))):
            raise Failure("gdb does not see its kernel thread; run gdb in the same pid namespace")
        kernel_thread.switch()
        return gdb.newest_frame()
    saved, names = thread["g.context.sp"] + thread.layout["SWITCH_SAVED"], MACHINE.switch_registers
    values = struct.unpack(f"<{len(names)}Q", read(saved, 8 * len(names)))
    redirection.registers = dict(zip(names, values, strict=True))
    redirection.registers[MACHINE.sp] = saved + 8 * len(names)
    frame = gdb.newest_frame()
    redirection.top = position(frame)
    gdb.invalidate_cached_frames()
    frame = gdb.newest_frame()
    while frame.type() == gdb.INLINE_FRAME:
        frame = frame.older()
    return frame.older()


def program_frames(thread: Thread) -> Iterator[gdb.Frame]:
    """From where the G entered weft."""
    weft = gdb.solib_name(int(gdb.parse_and_eval("(unsigned long)&arch_switch")))
    frame = enter(thread)
    while gdb.solib_name(frame.pc()) == weft and frame.older():
        frame = frame.older()
    while frame:
        yield frame
        frame = frame.older()


def describe_frame(frame: gdb.Frame) -> str:
    text, place = f"{frame.pc():#018x} in {frame.name() or '??'}", frame.find_sal()
    if place.symtab:
        return f"{text} at {place.symtab.filename}:{place.line}"
    return f"{text} from {library}" if (library := gdb.solib_name(frame.pc())) else text


def parse_id(text: str) -> int:
    if not text.isdecimal():
        raise Failure("expected a thread's id, as weft ps lists it")
    return int(text)


def list_threads(argument: str) -> None:
    """List the Gs: weft ps [ID]"""
    listing = make_listing()
    threads = listing.select(parse_id(argument) if argument else None)
    print(HEADING)
    for thread in threads:
        print(listing.row(thread))


def show_stacks(argument: str) -> None:
    """Show the stack of one G, or of all: weft bt [ID]"""
    listing = make_listing()
    threads = listing.select(parse_id(argument) if argument else None)
    print(HEADING)
    for thread in threads:
        print(listing.row(thread))
        try:
            with keeping_selection():
                for level, frame in enumerate(program_frames(thread)):
                    if level == FRAMES_MAX:
                        print(f"    ... the rest: weft apply {thread['tid']} backtrace")
                        break
                    print(f"    #{level:<2} {describe_frame(frame)}")
        except (gdb.error, OSError, Failure) as error:
            print(f"    {error}")
        print()


def apply(argument: str) -> None:
    """Run a command that inspects a G's stack: weft apply ID COMMAND
    For example: weft apply 16777473 frame function main, or weft apply 16777473 bt full"""
    tid, _, command = argument.partition(" ")
    (thread,) = make_listing().select(parse_id(tid))
    with keeping_selection():
        next(program_frames(thread)).select()
        gdb.execute(command or "backtrace")


def write_core(path: str) -> None:
    """Write a core with every G's stack, which plain gcore leaves out: weft gcore [FILE]"""
    pid = gdb.selected_inferior().pid
    path = os.path.expanduser(path or f"core.{pid}")
    # glibc keeps the word that a thread clears at its exit at the top of its stack.
    within_stacks = [thread["clear_tid"] for thread in make_listing().select(None)]
    gdb.execute(f"gcore {path}")
    core.add_stacks(pid, path, within_stacks)


class Command(gdb.Command):
    def __init__(self, name: str, action: Callable[[str], None]) -> None:
        self.action, self.__doc__ = action, action.__doc__
        super().__init__(f"weft {name}", gdb.COMMAND_STACK)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        try:
            self.action(argument.strip())
        except (Failure, OSError, gdb.error) as error:
            raise gdb.GdbError(f"weft: {error}") from error


class Prefix(gdb.Command):
    """Inspect the threads that weft runs, which `info threads` cannot see."""

    def __init__(self) -> None:
        super().__init__("weft", gdb.COMMAND_STACK, prefix=True)


def quieten(name: str) -> None:
    gdb.execute(f"handle {name} nostop noprint pass", to_string=True)


def quieten_kicks(event: gdb.NewObjFileEvent | None = None) -> None:
    """The library's file says which signal it uses, so this waits until gdb has read that."""
    try:
        name = signal.Signals(find_layout()["SIGNAL_KICK"]).name
    except (Failure, OSError):
        return
    gdb.events.new_objfile.disconnect(quieten_kicks)
    quieten(name)


Prefix()
Command("ps", list_threads)
Command("bt", show_stacks)
Command("apply", apply)
Command("gcore", write_core)
gdb.unwinder.register_unwinder(None, redirection, replace=True)
quieten("SIGSYS")
gdb.events.new_objfile.connect(quieten_kicks)
quieten_kicks()
