"""weft compare. Verdicts are tested on given figures, since real ones vary."""

import json
import sys
from typing import Any

from scripts.weft_command import perf_tool, verdict
from scripts.weft_command.trial import Trial

from .support import STATIC_SUBJECT, SUBJECT, WEFT, Case, Result, run, weft


def side(procs: int | None, *times: float) -> verdict.Side:
    trials = [Trial({"wall_seconds": time}, was_active=True) for time in times]
    return verdict.Side(f"p{procs}", procs, trials)


class Verdict(Case):
    def test_words(self) -> None:
        kernel = side(None, 1.0, 1.1, 1.2)
        self.assertEqual(verdict.judge(kernel, [side(1, 0.5, 0.6, 0.7)])[0], "faster")
        self.assertEqual(verdict.judge(kernel, [side(1, 1.3, 1.4, 1.5)])[0], "slower")
        self.assertEqual(verdict.judge(kernel, [side(1, 0.5, 0.6, 1.05)])[0], "same")
        self.assertEqual(verdict.judge(side(None, 1, 1, 1), [side(1, 0.99, 0.99, 0.99)])[0], "same")
        self.assertEqual(verdict.judge(side(None, 1.0), [side(1, 0.1)])[0], "unknown")

    def test_best_procs(self) -> None:
        kernel, best = side(None, 9, 9, 9), side(2, 1, 2, 3)
        self.assertIn("GOMAXPROCS=2.", verdict.judge(kernel, [side(1, 4, 5, 6), best])[1])
        self.assertIn("GOMAXPROCS=2, but not", verdict.judge(kernel, [side(1, 2, 3, 4), best])[1])

    def test_leaves_out_what_perf_cannot_count(self) -> None:
        output = "500.00;msec;task-clock:u;1\n0;;context-switches:u;1\n<not supported>;;cycles;0\n"
        self.assertEqual(perf_tool.parse(output), {"cpu_seconds": 0.5})


class Compare(Case):
    def parsed(self, result: Result, status: int = 0) -> dict[str, Any]:
        return dict(json.loads(self.output(result, status)))

    def test_table_and_progress(self) -> None:
        result = weft("compare", "-n", "2", "-p", "1,2", SUBJECT)
        self.assertRegex(self.output(result), r"wall time, s( +[\d.]+ +±\d+%( +[\d.]+)?){3}\n")
        order = [line.split(", ")[1].split(":")[0] for line in result.stderr.splitlines()]
        turn = ["kernel threads", "weft -p 1", "weft -p 2"]
        self.assertEqual(order, turn + turn[::-1])

    def test_counts_with_perf(self) -> None:
        self.need_perf()
        report = self.parsed(weft("compare", "-n", "1", "--json", SUBJECT, "yield"))
        kernel, on_weft = report["sides"]
        self.assertEqual(report["warnings"], [])
        self.assertEqual(kernel["median"]["peak_threads"], 3)
        self.assertGreater(on_weft["median"]["cpu_seconds"], 0)
        self.assertEqual([s["runs"][0]["was_active"] for s in (kernel, on_weft)], [False, True])

    def test_works_without_perf(self) -> None:
        report = self.parsed(weft("compare", "-n", "1", "--json", SUBJECT, PATH="/missing"))
        self.assertIn("perf is not installed", report["warnings"][0])
        self.assertNotIn("migrations", report["sides"][0]["median"])
        self.assertGreater(report["sides"][0]["median"]["cpu_seconds"], 0)

    def test_flags_unfair_runs(self) -> None:
        self.assertIn("never became active", self.output(weft("compare", "-n", "1", "true"), 1))
        differing = weft("compare", "-n", "1", "sh", "-c", f'{SUBJECT}; test -z "$LD_PRELOAD"')
        self.assertIn("exit status differs", self.output(differing, 1))
        self.refusal(weft("compare", STATIC_SUBJECT), 1, "statically linked")

    def test_each_run_reads_the_whole_input(self) -> None:
        data = self.scratch() / "data"
        data.write_text("line\n")
        line = f"{WEFT} compare -n 2 --json sh -c '{SUBJECT}; read x' <{data}"
        sides = self.parsed(run("sh", "-c", line))["sides"]
        self.assertEqual([trial["status"] for s in sides for trial in s["runs"]], [0] * 4)

    def test_server_under_load(self) -> None:
        self.need_debugger()
        path = self.scratch() / "socket"
        connect = f"import socket; socket.socket(socket.AF_UNIX).connect('{path}')"
        load = f'{sys.executable} -c "{connect}" && rm {path}'
        for ready in "", f"test -S {path}":
            options = "-n", "1", "--json", "--load", load, "--ready", ready
            report = self.parsed(weft("compare", *options, SUBJECT, "serve", path))
            trial = report["sides"][1]["runs"][0]
            self.assertEqual((trial["load_status"], trial["was_active"]), (0, True))
            self.assertEqual(trial["counts"]["gs_made"], 2)

    def test_server_that_ends(self) -> None:
        result = weft("compare", "--load", "true", "sh", "-c", "echo no port >&2")
        self.refusal(result, 1, "no port")
