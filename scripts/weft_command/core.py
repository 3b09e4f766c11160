"""Mends a core that gdb wrote. gcore abandons a mapping at its first unreadable page, and each of
weft's stack mappings begins with a guard."""

import os
import struct
from contextlib import suppress

from . import elf

PAGE = os.sysconf("SC_PAGE_SIZE")
PRESENT_OR_SWAPPED = 3 << 62


def copy_used_pages(pid: int, core: int, segment: elf.Segment) -> None:
    with open(f"/proc/{pid}/pagemap", "rb") as pagemap, open(f"/proc/{pid}/mem", "rb") as memory:
        entries = os.pread(pagemap.fileno(), segment.size // PAGE * 8, segment.address // PAGE * 8)
        for index, (entry,) in enumerate(struct.iter_unpack("<Q", entries)):
            page = b""
            if entry & PRESENT_OR_SWAPPED:
                with suppress(OSError):  # A guard counts as swapped.
                    page = os.pread(memory.fileno(), PAGE, segment.address + index * PAGE)
            if page:
                os.pwrite(core, page, segment.offset + index * PAGE)


def add_stacks(pid: int, path: str, within_stacks: list[int]) -> None:
    with open(path, "r+b") as core:
        for segment in elf.segments(lambda at, size: os.pread(core.fileno(), size, at)):
            if segment.kind == elf.PT_LOAD and any(
                0 <= address - segment.address < segment.size for address in within_stacks
            ):
                copy_used_pages(pid, core.fileno(), segment)
