"""Runs inside gdb, and turns the places in PLACES into names from the debug information."""

import json
import os
import re
from typing import Any

import gdb

# In the order of `Object` in c/tally.h.
OBJECTS = ["", "an epoll instance", "a timerfd", "a descriptor", "futex ", "the address space"]
MEMORY, FUTEX = 0, 4


def field_at(whole: Any, offset: int) -> str:  # noqa: ANN401
    whole = whole.strip_typedefs()
    if whole.code == gdb.TYPE_CODE_ARRAY:
        return "[]" + field_at(whole.target(), offset % whole.target().sizeof)
    if whole.code == gdb.TYPE_CODE_STRUCT:
        for field in whole.fields():
            if 0 <= (inner := offset - field.bitpos // 8) < field.type.sizeof:
                return (f".{field.name}" if field.name else "") + field_at(field.type, inner)
    return ""


def variable_at(address: int) -> tuple[str, Any, int]:
    """Its name, its type and the offset in it. A function's own variable has no type here."""
    found = re.match(
        r"(\w+)\S*(?: \+ (\d+))? in ", gdb.execute(f"info symbol {address}", False, True)
    )
    if not found:
        return "static data", None, 0
    name, offset = found[1], int(found[2] or 0)
    for symbol in [gdb.lookup_global_symbol(name), *gdb.lookup_static_symbols(name)]:
        if symbol and int(symbol.value().address) == address - offset:
            return name, symbol.type, offset
    return name, None, offset


def pointed_at(whole: Any, offset: int) -> Any:  # noqa: ANN401
    whole = whole.strip_typedefs()
    if whole.code == gdb.TYPE_CODE_ARRAY:
        return pointed_at(whole.target(), offset % whole.target().sizeof)
    if whole.code == gdb.TYPE_CODE_STRUCT:
        field = [field for field in whole.fields() if field.bitpos // 8 <= offset][-1]
        return pointed_at(field.type, offset - field.bitpos // 8)
    return whole.target() if whole.code == gdb.TYPE_CODE_PTR else None


def name_memory(place: dict[str, Any]) -> str:
    if "type" in place:
        return f"{place['type']}{field_at(gdb.lookup_type(place['type']), place['offset'])}"
    if "variable" not in place and "pointer" not in place:
        return "other memory"
    name, whole, offset = variable_at(place.get("variable", place.get("pointer", 0)))
    if not whole:
        return name
    name += field_at(whole, offset)
    if "pointer" in place and (element := pointed_at(whole, offset)):
        return f"{element.name or name + '[]'}{field_at(element, place['offset'] % element.sizeof)}"
    return name


def name_function(code: int) -> str:
    """The function that was compiled on its own, not one that was inlined there."""
    block, name = gdb.block_for_pc(code - 1), "?"
    while block:
        name = block.function.name if block.function else name
        block = block.superblock
    return name


def name_line(place: dict[str, Any]) -> list[str]:
    memory = name_memory(place) if place["object"] in (MEMORY, FUTEX) else ""
    return [OBJECTS[place["object"]] + memory, name_function(place["code"])]


print(json.dumps([name_line(place) for place in json.loads(os.environ["PLACES"])]))
