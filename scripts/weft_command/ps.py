"""weft ps."""

import shutil
import subprocess
import time
from argparse import Namespace
from functools import partial

from . import Failure, preload, process
from .threads import HEADING, Listing


def show_stacks(pid: int, tid: int | None) -> int:
    if not shutil.which("gdb"):
        raise Failure("--stacks needs gdb")
    return subprocess.run(
        [
            *("gdb", "-nx", "-batch", "-iex", "set auto-load off"),
            *("-iex", "set debuginfod enabled off", "-iex", "set print thread-events off"),
            *("-iex", "set print inferior-events off", "-x", preload.HOME / "weft-gdb.py"),
            *("-ex", "set suppress-cli-notifications on", "-ex", f"attach {pid}"),
            *("-ex", f"weft bt {tid or ''}"),
        ],
        stdin=subprocess.DEVNULL,
    ).returncode


def main(options: Namespace) -> int:
    pid = options.pid
    try:
        with process.opened(pid) as layout:
            if not layout:
                raise Failure(f"process {pid} has not loaded weft")
            calls, describe_fd = process.real_calls(pid), partial(process.describe_fd, pid)
            listing = Listing(layout, time.monotonic_ns(), calls, describe_fd)
            threads = listing.select(options.id)
            if options.stacks:
                return show_stacks(pid, options.id)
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
