"""Reads weft's variables and structures from a process, by its tables of facts."""

import struct

from . import Failure, elf

FACT = struct.Struct("<36sIQ")


class Layout:
    def __init__(self, read: elf.Read, table: int) -> None:
        self.read = read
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

    def bytes_in(self, copy: bytes, name: str) -> bytes:
        return copy[self[name] : self[name] + self.sizes[name]]

    def field_in(self, copy: bytes, name: str) -> int:
        return int.from_bytes(self.bytes_in(copy, name), "little")


def of_image(read: elf.Read, base: int) -> Layout | None:
    """The layout of the library that is loaded at `base`, if it is weft."""

    def read_image(at: int, size: int) -> bytes:
        return read(base + at, size)

    if read_image(0, 4) == elf.MAGIC:
        for owner, at in elf.notes(read_image):
            if owner == b"weft":
                return Layout(read, base + at + struct.unpack("<i", read_image(at, 4))[0])
    return None
