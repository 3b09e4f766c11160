"""Reads weft's variables and structures from a process, by its tables of facts."""

import struct
from collections.abc import Callable
from contextlib import suppress

from . import Failure, elf

FACT = struct.Struct("<36sIQ")
FORMATS = {1: "B", 2: "H", 4: "I", 8: "Q"}
NOT_ACTIVE = "weft is loaded but not active: no thread was made, or weft stayed off"

Write = Callable[[int, bytes], None]


class Layout:
    def __init__(self, read: elf.Read, table: int, write: Write | None = None) -> None:
        self.read, self.write = read, write
        self.values: dict[str, int] = {}
        self.sizes: dict[str, int] = {}
        while table:
            name, size, value = FACT.unpack(read(table, FACT.size))
            if name := name.rstrip(b"\0").decode():
                self.sizes[name], self.values[name] = size, value
            table = table + FACT.size if name else value  # No name: it leads to the next table.

    def __getitem__(self, name: str) -> int:
        if name not in self.values:
            raise Failure(f"the process has another version of weft, which lacks {name}")
        return self.values[name]

    def integer(self, address: int, size: int = 8) -> int:
        return int.from_bytes(self.read(address, size), "little")

    def fetch(self, name: str, base: int = 0) -> int:
        """A variable, or a field of the structure at `base`."""
        return self.integer(base + self[name], self.sizes[name])

    def fetch_bytes(self, name: str) -> bytes:
        return self.read(self[name], self.sizes[name])

    def store(self, name: str, value: int) -> None:
        assert self.write
        self.write(self[name], value.to_bytes(self.sizes[name], "little"))

    def bytes_in(self, copy: bytes, name: str) -> bytes:
        return copy[self[name] : self[name] + self.sizes[name]]

    def field_in(self, copy: bytes, name: str) -> int:
        return int.from_bytes(self.bytes_in(copy, name), "little")

    def column_in(self, copy: bytes, stride: int, name: str, skip: int = 0) -> list[int]:
        """One field of each structure in an array, without a loop in Python."""
        start, size = skip + self[name], self.sizes[name]
        return memoryview(copy).cast(FORMATS[size])[start // size :: stride // size].tolist()


def table_of_image(read: elf.Read, base: int) -> int | None:
    """Where the facts are in the library that is loaded at `base`, if it is weft."""

    def read_image(at: int, size: int) -> bytes:
        return read(base + at, size)

    if read_image(0, 4) == elf.MAGIC:
        for owner, at in elf.notes(read_image):
            if owner == b"weft":
                return base + at + int.from_bytes(read_image(at, 4), "little", signed=True)
    return None


def is_active(read: elf.Read, table: int) -> bool:
    """By the first fact alone. Until this holds, the loader may not have filled in the rest."""
    with suppress(OSError):
        name, _, address = FACT.unpack(read(table, FACT.size))
        return bool(
            name.startswith(b"weft_is_active\0") and address > table and read(address, 1)[0]
        )
    return False
