"""The census's verdict, on made-up figures. test/unit/census_lines.c tests the counting."""

import unittest
from dataclasses import replace

from scripts.census.figures import Figures, Line, shortfalls

SMALL = Figures(
    procs=16,
    working_ps=16,
    operation_ns=1000,
    modelled_ns=1000,
    busy_cores=16,
    shared_writes=3,
    shared_locks=1,
    looks=None,
    lines=[],
    crowded_lines=[],
)
LARGE = replace(SMALL, procs=256, working_ps=256)


def judge(large: Figures) -> str:
    return "\n".join(shortfalls({16: SMALL, 256: large}))


class Verdict(unittest.TestCase):
    def test_a_global_counter_fails(self) -> None:
        large = replace(LARGE, crowded_lines=[Line("counter", "count", 1)])
        self.assertEqual(judge(large), "counter saturates at 10 cores")

    def test_a_counter_for_each_group_passes(self) -> None:
        large = replace(LARGE, crowded_lines=[Line("counter", "count", 8 / 256)])
        self.assertEqual((large.cores, judge(large)), (320, ""))

    def test_a_collision_passes(self) -> None:
        self.assertEqual(judge(replace(LARGE, lines=[Line("bucket", "lock", 1)])), "")

    def test_shared_writes_may_only_double(self) -> None:
        self.assertEqual(judge(replace(LARGE, shared_writes=6)), "")
        self.assertIn("shared writes grow", judge(replace(LARGE, shared_writes=6.1)))

    def test_every_p_must_take_part(self) -> None:
        self.assertEqual(judge(replace(LARGE, working_ps=255)), "only 255 of 256 Ps took part")

    def test_a_partial_run_does_not_pass(self) -> None:
        self.assertIn("no verdict", shortfalls({16: SMALL})[0])


if __name__ == "__main__":
    unittest.main()
