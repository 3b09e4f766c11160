"""Prints each breach in the tree at the working directory."""

import sys
from pathlib import Path

from .rules import breaches
from .tree import read_tree


def main() -> int:
    found = list(breaches(read_tree(Path())))
    for breach in found:
        print(breach, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
