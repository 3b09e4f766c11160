"""Reads the library's files and their includes. Every path is relative to the repository's root."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath

TOPS = "shim", "runtime", "arch"
SUFFIXES = ".c", ".h", ".S", ".inc"
# The root is on the compiler's search path, so angle brackets reach the library's files too.
INCLUDE = re.compile(rf'\s*#\s*include\s*(?:"|<(?=(?:{"|".join(TOPS)})/))([^">]+)')


@dataclass(frozen=True)
class Include:
    source: PurePath
    line: int
    target: PurePath

    def __str__(self) -> str:
        return f"{self.source}:{self.line}: includes {self.target}"


@dataclass(frozen=True)
class Tree:
    files: list[PurePath]
    includes: list[Include]


def includes_of(root: Path, source: PurePath) -> Iterator[Include]:
    for line, text in enumerate((root / source).read_text(errors="replace").split("\n"), 1):
        if match := INCLUDE.match(text):
            yield Include(source, line, PurePath(match[1]))


def read_tree(root: Path) -> Tree:
    paths = (path for top in TOPS for path in (root / top).rglob("*") if path.is_file())
    files = sorted(PurePath(path.relative_to(root)) for path in paths)
    sources = (file for file in files if file.suffix in SUFFIXES)
    return Tree(files, [include for source in sources for include in includes_of(root, source)])
