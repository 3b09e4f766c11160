"""weft ps."""

import shutil
import subprocess
import time
from argparse import Namespace
from functools import partial

from . import Failure, preload, process
from .threads import HEADING, Listing, Table


def show_stacks(pid: int, tid: int | None) -> None:
    if not shutil.which("gdb"):
        raise Failure("--stacks needs gdb")
    settings = "auto-load off", "debuginfod enabled off", "print inferior-events off"
    command = ["gdb", "-nx", "-batch", *(f"-iex=set {setting}" for setting in settings)]
    command += ["-p", str(pid), "-x", str(preload.HOME / "weft-gdb.py"), f"-ex=weft bt {tid or ''}"]
    # Collected first, so that a slow reader does not keep the process stopped.
    gdb = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    _, heading, stacks = gdb.stdout.partition(HEADING)
    if gdb.returncode or not heading:
        raise Failure(f"gdb failed: {gdb.stderr.strip()}")
    print(heading + stacks, end="")


def list_live(pid: int, table: Table) -> Listing:
    pointers = process.stack_pointers(pid)
    return Listing(table, time.monotonic_ns(), pointers, partial(process.describe_fd, pid))


def main(options: Namespace) -> int:
    with process.attached(options.pid) as layout:
        listing = list_live(options.pid, Table(layout))
        threads = listing.select(options.id)
        if options.stacks:
            show_stacks(options.pid, options.id)
        else:
            print(HEADING, *map(listing.row, threads), sep="\n")
    return 0
