"""What may include what."""

from collections.abc import Iterator
from pathlib import PurePath

from .cycles import folder_cycles
from .tree import Include, Tree

SHIM_FLOORS = "shim/entry", "shim/calls", "shim/core", "shim/base"
FLOORS = *SHIM_FLOORS, "runtime", "arch"  # from the top
MOST_PUBLIC_HEADERS = 8
SYSTEM_HELPERS = "runtime/sys.h", "runtime/portable.h", "runtime/lock.h", "runtime/own_fd.h"


def floor_of(path: PurePath) -> str | None:
    return next((floor for floor in FLOORS if path.is_relative_to(floor)), None)


def subject_of(path: PurePath) -> str | None:
    folders = path.parent.parts
    return folders[2] if floor_of(path) == "shim/calls" and len(folders) > 2 else None


def is_public(path: PurePath) -> bool:
    return path.parent == PurePath("runtime") and path.suffix == ".h"


def file_breaches(files: list[PurePath]) -> Iterator[str]:
    for file in files:
        if not floor_of(file):
            yield f"{file}:1: every file of shim/ must be on a floor: {', '.join(SHIM_FLOORS)}"
    public = [file for file in files if is_public(file)]
    if len(public) > MOST_PUBLIC_HEADERS:
        yield (
            f"{public[MOST_PUBLIC_HEADERS]}:1: the runtime may have at most {MOST_PUBLIC_HEADERS} "
            f"public headers, and has {len(public)}: {' '.join(file.name for file in public)}"
        )


def rules_broken(source: PurePath, target: PurePath) -> Iterator[str]:
    user, used = floor_of(source), floor_of(target)
    if user and used and FLOORS.index(used) < FLOORS.index(user):
        yield f"an include may not point up, from {user} to {used}"
    own, other = subject_of(source), subject_of(target)
    if own and other and own != other:
        yield f"the subjects of shim/calls may not include each other, as {own} does {other}"
    if used != "runtime":
        return
    if not is_public(target) and (source.is_relative_to("shim") or is_public(source)):
        yield "neither the shim nor a public header may include a private file of the runtime"
    if user == "shim/base" and str(target) not in SYSTEM_HELPERS:
        yield f"of the runtime, shim/base may include only {', '.join(SYSTEM_HELPERS)}"


def describe_cycle(cycle: list[Include]) -> str:
    folders = " -> ".join(str(include.source.parent) for include in [*cycle, cycle[0]])
    others = "".join(f"\n    {include}" for include in cycle[1:])
    return f"{cycle[0]}: folders may not form a cycle: {folders}{others}"


def breaches(tree: Tree) -> Iterator[str]:
    yield from file_breaches(tree.files)
    files = set(tree.files)
    for include in tree.includes:
        if include.target in files:
            yield from (f"{include}: {r}" for r in rules_broken(include.source, include.target))
        else:  # any other spelling would slip past the rules
            yield f"{include}: an include must name a file of the library, from the root"
    # arch/ and its processors' folders include each other by design.
    checked = (i for i in tree.includes if i.target in files and floor_of(i.source) != "arch")
    yield from map(describe_cycle, folder_cycles(checked))
