"""Where the library is, and the environment that loads it."""

import os
import re
import signal
import sys
from pathlib import Path
from typing import NoReturn

from . import Failure

# scripts in a checkout, PREFIX/share/weft once installed.
HOME = Path(__file__).resolve().parent.parent
IS_CHECKOUT = HOME.name == "scripts"


def loadable(path: Path) -> Path:
    if not path.is_file():
        raise Failure(f"{path} is missing; run make, or name the library in WEFT_LIBRARY")
    if re.search(r"[ :]", str(path)):
        raise Failure(f"LD_PRELOAD cannot hold a path with a space or a colon: {path}")
    return path


def library() -> Path:
    directory = HOME.parent / "build" if IS_CHECKOUT else HOME.parent.parent / "lib"
    return loadable(Path(os.environ.get("WEFT_LIBRARY") or directory / "libweft.so").absolute())


def native_environment() -> dict[str, str]:
    """The caller's environment, less weft. Python adds a locale to os.environ, so not that."""
    entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    environment = dict(entry.split("=", 1) for entry in entries if "=" in entry[1:])
    preloads = re.findall(r"[^ :]+", environment.pop("LD_PRELOAD", ""))
    if others := [path for path in preloads if os.path.basename(path) != "libweft.so"]:
        environment["LD_PRELOAD"] = ":".join(others)
    return environment


def weft_environment(procs: int | None = None, alone: bool = False) -> dict[str, str]:
    environment = native_environment()
    preloads = [environment.get("LD_PRELOAD"), library()]
    if alone:
        preloads.append(loadable(library().with_name("libweft-alone.so")))
    environment["LD_PRELOAD"] = ":".join(str(path) for path in preloads if path)
    if procs:
        environment["GOMAXPROCS"] = str(procs)
    return environment


def reported_obstacle(stderr: str) -> str | None:
    """The reason that the library gave for staying off, if it gave one."""
    found = re.search("weft: (?:staying on kernel threads|cannot run): (.*)", stderr)
    return found[1] if found else None


def become(command: list[str], environment: dict[str, str]) -> NoReturn:
    sys.stderr.flush()
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        status = 127 if isinstance(error, FileNotFoundError) else 126
        raise Failure(f"{command[0]}: {error.strerror}", status) from error
