"""The little of ELF that is needed, for a file or for an image in a process."""

import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .machine import MACHINE

Read = Callable[[int, int], bytes]

MAGIC = b"\x7fELF"
PT_LOAD, PT_INTERP, PT_NOTE = 1, 3, 4
CLASS_64 = 2


class Segment(NamedTuple):
    kind: int
    flags: int
    offset: int
    address: int
    physical_address: int
    size: int
    memory_size: int
    alignment: int


def is_for_this_machine(read: Read) -> bool:
    return struct.unpack("<4sB13xH", read(0, 20)) == (MAGIC, CLASS_64, MACHINE.elf_number)


def segments(read: Read) -> list[Segment]:
    start, size, count = struct.unpack("<32xQ14xHH", read(0, 58))
    return [Segment(*struct.unpack("<II6Q", read(start + i * size, 56))) for i in range(count)]


def notes(read: Read) -> Iterator[tuple[bytes, int]]:
    """Each note's owner and the offset of its contents."""
    for segment in segments(read):
        slack = 7 if segment.alignment == 8 else 3
        at = segment.offset
        while segment.kind == PT_NOTE and at < segment.offset + segment.size:
            name_size, size = struct.unpack("<II", read(at, 8))
            contents = (at + 12 + name_size + slack) & ~slack
            yield read(at + 12, min(name_size, 64)).rstrip(b"\0"), contents
            at = (contents + size + slack) & ~slack
