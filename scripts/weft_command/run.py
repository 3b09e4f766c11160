"""weft run. It becomes the program, so the pid, signals and exit status are the program's own."""

import os
import sys
from argparse import Namespace
from typing import NoReturn

from . import binary, preload


def main(options: Namespace) -> NoReturn:
    if obstacle := binary.find_obstacle(options.command[0]):
        print(f"weft: {obstacle.fact}", file=sys.stderr)
    environment = preload.weft_environment(options.procs, options.no_children)
    if options.stats:
        environment["WEFT_STATS"] = "1"
    if options.trace:
        # The program may change directory before it executes the one that writes the file.
        directory = "" if os.path.isabs(options.trace) else os.getcwd().replace("%", "%%")
        environment["WEFT_TRACE"] = os.path.join(directory, options.trace)
    preload.become(options.command, environment)
