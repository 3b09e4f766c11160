"""What a program's file says about whether the preload can apply to it."""

import os
import shutil
import stat
import struct
from typing import NamedTuple

from . import Failure, elf
from .machine import MACHINE

MAX_INTERPRETERS = 4  # As in the kernel.


class Obstacle(NamedTuple):
    fact: str
    remedy: str


def locate(name: str) -> str:
    if path := shutil.which(name):
        return path
    if os.sep in name and os.path.exists(name):
        raise Failure(f"{name}: not executable", 126)
    raise Failure(f"{name}: command not found", 127)


def behind_scripts(path: str) -> str:
    """The file that the kernel really runs."""
    for _ in range(MAX_INTERPRETERS):
        if not os.path.isfile(path) or not os.access(path, os.R_OK):
            break
        with open(path, "rb") as file:
            line = file.readline(256)
        if not line.startswith(b"#!") or not line[2:].split():
            break
        path = os.fsdecode(line[2:].split()[0])
    return path


def privilege_obstacle(path: str) -> Obstacle | None:
    status = os.stat(path)
    if os.statvfs(path).f_flag & os.ST_NOSUID:
        return None
    if (status.st_mode & stat.S_ISUID and status.st_uid != os.getuid()) or (
        status.st_mode & stat.S_ISGID and status.st_gid != os.getgid()
    ):
        return Obstacle(
            f"{path} is set-id, so the loader ignores LD_PRELOAD",
            "start it as the user and group that own it",
        )
    if os.getuid() and os.access(path, os.R_OK) and "security.capability" in os.listxattr(path):
        return Obstacle(
            f"{path} has file capabilities, so the loader ignores LD_PRELOAD",
            "run a copy without them, and grant them with systemd's AmbientCapabilities=",
        )
    return None


def format_obstacle(path: str, read: elf.Read) -> Obstacle | None:
    if read(0, 4) != elf.MAGIC:
        return None
    if not elf.is_for_this_machine(read):
        return Obstacle(f"{path} is not an {MACHINE.name} program", f"use an {MACHINE.name} build")
    loaders = [read(s.offset, 256) for s in elf.segments(read) if s.kind == elf.PT_INTERP]
    if not loaders:
        return Obstacle(
            f"{path} is statically linked, so LD_PRELOAD cannot apply",
            "use a dynamically linked build",
        )
    if b"musl" in loaders[0].partition(b"\0")[0]:
        return Obstacle(f"{path} uses musl, and weft needs glibc", "use a glibc build")
    if any(owner == b"Go" for owner, _ in elf.notes(read)):
        return Obstacle(
            f"{path} has a Go runtime", "run it as it is: it has this scheduler already"
        )
    return None


def find_obstacle(name: str) -> Obstacle | None:
    path = behind_scripts(locate(name))
    try:
        if obstacle := privilege_obstacle(path):
            return obstacle
        with open(path, "rb") as file:
            return format_obstacle(path, lambda at, size: os.pread(file.fileno(), size, at))
    except PermissionError:
        return None  # A program may be executable without being readable.
    except OSError as error:
        return Obstacle(f"{path}: {error.strerror}", "check the program's first line")
    except (struct.error, OverflowError):
        return Obstacle(f"{path} is a damaged ELF file", "install it again")
