"""weft ps."""

import shutil
import subprocess
import time
from argparse import Namespace
from functools import partial

from . import Failure, preload, process
from .threads import HEADING, Listing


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


def main(options: Namespace) -> int:
    pid = options.pid
    try:
        with process.opened(pid) as layout:
            if not layout:
                raise Failure(f"process {pid} has not loaded weft")
            pointers, describe_fd = process.stack_pointers(pid), partial(process.describe_fd, pid)
            listing = Listing(layout, time.monotonic_ns(), pointers, describe_fd)
            threads = listing.select(options.id)
            if options.stacks:
                show_stacks(pid, options.id)
                return 0
            print(HEADING)
            for thread in threads:
                print(listing.row(thread))
    except (FileNotFoundError, ProcessLookupError) as error:
        raise Failure(f"there is no process {pid}") from error
    except PermissionError as error:
        raise Failure(f"may not read process {pid}: this needs a debugger's rights") from error
    except OSError as error:
        raise Failure(f"process {pid}: {error.strerror}") from error
    return 0
