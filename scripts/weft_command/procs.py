"""weft procs."""

import ctypes
import os
import time
from argparse import Namespace
from pathlib import Path

from . import Failure, process
from .layout import Layout

PATIENCE, POLL_PERIOD = 5, 0.001


def wake_sysmon(pid: int, layout: Layout) -> None:
    """It sleeps for as long as no thread waits for a P. See answer_knock in the library."""
    queued, limit = map(int, process.status_of(Path(f"/proc/{pid}"), "SigQ")[0].split("/"))
    if queued >= limit:  # The signal would lose the mark that tells it from the program's.
        raise Failure(f"process {pid} is at its limit of pending signals, so it cannot be woken")
    task = process.tasks(pid).get(layout.fetch("M.tid", layout.fetch("sched.sysmon")))
    if not task:
        raise ProcessLookupError
    if ctypes.CDLL(None, use_errno=True).tgkill(pid, int(task.name), layout["SIGNAL_KICK"]):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def change(pid: int, layout: Layout, procs: int) -> None:
    if procs > layout["MAX_PS"]:
        raise Failure(f"GOMAXPROCS can be at most {layout['MAX_PS']}")
    if layout.fetch("sched.is_retired"):
        raise Failure(f"a seccomp filter binds every thread of process {pid}, so it has no Ps")
    layout.store("sched.chosen_procs", procs)
    wake_sysmon(pid, layout)
    deadline = time.monotonic() + PATIENCE
    while layout.fetch("sched.procs") != procs and layout.fetch("sched.chosen_procs") == procs:
        if time.monotonic() > deadline:
            raise Failure(f"process {pid} seems stopped; GOMAXPROCS changes when it goes on")
        time.sleep(POLL_PERIOD)


def main(options: Namespace) -> int:
    with process.attached(options.pid) as layout:
        if options.procs:
            change(options.pid, layout, options.procs)
        print(layout.fetch("sched.procs"))
    return 0
