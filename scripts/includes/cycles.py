"""Finds folders that include each other."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import PurePath

from .tree import Include

Edge = tuple[PurePath, PurePath]  # a folder, and one that it includes


def find_cycle(edges: Iterable[Edge]) -> list[Edge]:
    sorter: TopologicalSorter[PurePath] = TopologicalSorter()
    for source, target in edges:
        sorter.add(target, source)
    try:
        sorter.prepare()
    except CycleError as error:
        return list(pairwise(error.args[1]))
    return []


def folder_cycles(includes: Iterable[Include]) -> Iterator[list[Include]]:
    """Gives an include for each step of a cycle. The rarest step, the likely mistake, is first."""
    edges: dict[Edge, list[Include]] = defaultdict(list)
    for include in includes:
        if include.source.parent != include.target.parent:
            edges[include.source.parent, include.target.parent].append(include)
    while cycle := find_cycle(edges):
        rarest = cycle.index(min(cycle, key=lambda edge: len(edges[edge])))
        yield [edges[edge][0] for edge in cycle[rarest:] + cycle[:rarest]]
        del edges[cycle[rarest]]  # graphlib shows one cycle at a time
