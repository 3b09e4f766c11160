"""The include linter, on made-up trees. `make lint` runs these before it trusts the linter."""

import tempfile
import unittest
from itertools import combinations
from pathlib import Path

from scripts.includes.rules import breaches
from scripts.includes.tree import read_tree

TOP_DOWN = "shim/entry/gate/a.h", "shim/calls/io/a.h", "shim/core/signal/a.h", "shim/base/a.h"
TOP_DOWN_ALL = *TOP_DOWN, "runtime/sys.h", "arch/arch.h"


def lint(files: dict[str, str]) -> list[str]:
    with tempfile.TemporaryDirectory() as root:
        for name, text in files.items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_text(text)
        return list(breaches(read_tree(Path(root))))


def tree(*includes: tuple[str, str]) -> dict[str, str]:
    """Each pair is a file and one that it includes. The first include is on line 2."""
    files = {name: "#include <stdio.h>\n" for pair in includes for name in pair}
    for source, target in includes:
        files[source] += f'#include "{target}"\n'
    return files


class Includes(unittest.TestCase):
    def rejects(self, files: dict[str, str], place: str, rule: str) -> None:
        found = lint(files)
        self.assertEqual(len(found), 1, found)
        self.assertTrue(found[0].startswith(f"{place}: "), found)
        self.assertIn(rule, found[0])

    def rejects_include(self, source: str, target: str, rule: str) -> None:
        self.rejects(tree((source, target)), f"{source}:2", rule)

    def test_a_sound_tree_passes(self) -> None:
        files = tree(
            *combinations(TOP_DOWN_ALL, 2),
            ("shim/calls/io/a.c", "shim/calls/io/a.h"),
            ("shim/calls/io/a.c", "shim/calls/io/pipes/a.h"),
            ("shim/calls/io/a.c", "shim/calls/common.h"),
            ("shim/entry/start/a.c", "shim/entry/gate/a.h"),
            ("shim/core/signal/a.c", "runtime/sched.h"),
            ("runtime/sched/a.c", "runtime/sched.h"),
            ("runtime/sched/a.c", "runtime/poll/a.h"),
            ("arch/arch.h", "arch/x86_64/machine.h"),
            ("arch/x86_64/cpu.c", "arch/arch.h"),
        )
        self.assertEqual(lint(files), [])

    def test_pointing_up(self) -> None:
        for upper, lower in combinations(TOP_DOWN_ALL, 2):
            self.rejects_include(lower, upper, "may not point up")

    def test_every_kind_of_source_is_read(self) -> None:
        for suffix in "c", "h", "S", "inc":
            self.rejects_include(f"arch/x86_64/a.{suffix}", "runtime/sys.h", "may not point up")

    def test_other_spellings_are_read(self) -> None:
        for text in ' #  include"runtime/sys.h" /* why */', "#include <runtime/sys.h>":
            self.rejects({"arch/a.c": text, "runtime/sys.h": ""}, "arch/a.c:1", "may not point up")

    def test_not_from_the_root(self) -> None:
        for target in "b.h", "../core/b.h", "shim/base/../core/b.h", "test/b.h":
            files = dict.fromkeys(["shim/base/b.h", "shim/core/b.h", "test/b.h"], "")
            files["shim/base/a.c"] = f'#include "{target}"'
            self.rejects(files, "shim/base/a.c:1", "from the root")

    def test_file_on_no_floor(self) -> None:
        for name in "shim/a.c", "shim/io/a.h", "shim/basement/a.c", "shim/x86_64/exports.map":
            self.rejects({name: ""}, f"{name}:1", "must be on a floor")

    def test_subjects(self) -> None:
        for source in "shim/calls/io/a.c", "shim/calls/io/pipes/a.c":
            self.rejects_include(source, "shim/calls/sync/a.h", "may not include each other")

    def test_cycle(self) -> None:
        for top in "shim/core", "runtime":
            a, b, c = (f"{top}/{folder}" for folder in "abc")
            common = [(f"{x}/{n}.c", f"{y}/h.h") for x, y in [(a, b), (c, a)] for n in "12"]
            files = tree(*common, (f"{b}/rare.c", f"{c}/h.h"))
            self.rejects(files, f"{b}/rare.c:2", f"cycle: {b} -> {c} -> {a} -> {b}\n")

    def test_every_cycle_is_shown(self) -> None:
        steps = "ab", "ba", "cd", "dc"
        files = tree(*((f"runtime/{step[0]}/x.c", f"runtime/{step[1]}/x.h") for step in steps))
        self.assertEqual(len(lint(files)), 2)

    def test_cycle_with_a_parent_folder(self) -> None:
        files = tree(("runtime/a.c", "runtime/poll/a.h"), ("runtime/poll/a.c", "runtime/a.h"))
        self.assertIn("may not form a cycle", "".join(lint(files)))

    def test_too_many_public_headers(self) -> None:
        files = {f"runtime/{n}.h": "" for n in range(8)} | {"runtime/a.c": "", "runtime/b/c.h": ""}
        self.assertEqual(lint(files), [])
        self.rejects(files | {"runtime/8.h": ""}, "runtime/8.h:1", "at most 8 public headers")

    def test_private_files(self) -> None:
        for source in "shim/core/a.c", "runtime/sched.h":
            for target in "runtime/sched/runq.h", "runtime/table.inc":
                self.rejects_include(source, target, "a private file of the runtime")

    def test_base_has_only_the_system_helpers(self) -> None:
        for helper in "sys", "portable", "lock", "own_fd":
            self.assertEqual(lint(tree(("shim/base/a.c", f"runtime/{helper}.h"))), [])
        self.rejects_include("shim/base/text/a.c", "runtime/sched.h", "may include only")


if __name__ == "__main__":
    unittest.main()
