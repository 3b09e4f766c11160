"""Usage: resize.py SEED COMMAND...
Runs a command, and keeps changing its GOMAXPROCS from outside, as `weft procs` does."""

import random
import subprocess
import sys
import time
from contextlib import suppress

from scripts.weft_command import process, procs

PAUSES = 0, 0.001, 0.005, 0.03  # The longest lets sysmon fall dormant.
NOT_RUNNING = process.NotOnWeft, ProcessLookupError, FileNotFoundError  # Not yet, or no longer.


def keep_resizing(child: "subprocess.Popen[bytes]", draws: random.Random) -> int:
    changes = 0
    while child.poll() is None:
        with suppress(*NOT_RUNNING), process.opened(child.pid) as layout:
            while True:
                procs.change(child.pid, layout, draws.choice([1, 2, 3, draws.randint(1, 64)]))
                changes += 1
                time.sleep(draws.choice(PAUSES))
        time.sleep(PAUSES[1])
    return changes


def main() -> int:
    with subprocess.Popen(sys.argv[2:]) as child:
        print(f"resize: changes={keep_resizing(child, random.Random(sys.argv[1]))}")
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


sys.exit(main())
