"""Preparing the machine: packages, build steps, limits and command-line values."""

import argparse
import os
import resource
import shlex
import signal
import subprocess
import sys
from pathlib import Path

NEED = Path(__file__).resolve().parents[1] / "need"
# Debian's programs, not whichever versions the user's PATH prefers.
SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
PYTHON = "/usr/bin/python3"


def prepare_process() -> None:
    """Gives every child the same start, and lets SIGTERM clean up as Ctrl-C does."""
    os.umask(0o022)
    os.environ.pop("LD_PRELOAD", None)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))


def need(*packages: str) -> None:
    """Installs the Debian packages that are missing."""
    if packages and subprocess.call([NEED, *sorted(set(packages))], stdout=sys.stderr):
        sys.exit(1)


def step(*command: object, cwd: Path | None = None) -> None:
    """Runs a preparation step, silently unless it fails."""
    argv = [str(word) for word in command]
    done = subprocess.run(argv, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{(done.stdout + done.stderr)[-4000:]}\nfailed: {shlex.join(argv)[:200]}")


def processors() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"not a positive number: {text!r}")
    return int(text)


def positives(text: str) -> list[int]:
    return [positive(word) for word in text.split(",")]


def existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"no such file: {text}")
    return Path(text).resolve()
