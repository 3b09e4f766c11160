"""Reading the reports of benchmarks. The samples keep only the lines that matter."""

import json

from scripts.weft_command import metrics, verdict
from scripts.weft_command.trial import Trial

from .support import SUBJECT, Case, weft

WRK = "     99%   13.48ms\n  968 requests in 1.00s\nRequests/sec:    964.43\n"
REDIS = """  throughput summary: {} requests per second
          avg       min       p50       p95       p99       max
        1.080     0.208     0.839     3.991     {}     9.263
"""
FIO = """a: (groupid=0, jobs=1): err= {}: pid=26933
  read: IOPS={}, BW=103MiB/s (108MB/s)(528KiB/5msec)
    clat percentiles ({}):
     | 70.00th=[    12], 80.00th=[    13], 90.00th=[    14], 95.00th=[    15],
     | 99.00th=[   {}], 99.50th=[242688],
"""
REPORTS = {
    "sysbench": (
        "    total time:      2.0000s\n    total number of events:   500\n"
        "         95th percentile:     12.50\n",
        {"throughput": 250, "p95_seconds": 0.0125, "errors": 0},
    ),
    "wrk": (WRK, {"throughput": 964.43, "p99_seconds": 0.01348, "errors": 0}),
    "wrk with errors": (
        "  Socket errors: connect 0, read 2, write 0, timeout 5\n"
        "  Non-2xx or 3xx responses: 10\nRequests/sec:    7.00\n",
        {"throughput": 7, "errors": 17},
    ),
    "ab": (
        "Failed requests:        1\nNon-2xx responses:      20\n"
        "Requests per second:    382.68 [#/sec] (mean)\n  98%      7\n  99%      8\n",
        {"throughput": 382.68, "p99_seconds": 0.008, "errors": 21},
    ),
    "redis-benchmark": (
        REDIS.format(300.0, 4.5) + REDIS.format(100.0, 4.25),
        {"throughput": 200, "p99_seconds": 0.0045, "errors": 0},
    ),
    "fio": (
        FIO.format(0, "26.4k", "nsec", 896) + FIO.format(0, 600, "usec", 200),
        {"throughput": 27000, "p99_seconds": 0.0002, "errors": 0},
    ),
    "pgbench": (
        "number of failed transactions: 3 (0.100%)\ntps = 812.5 (without initial connection time)",
        {"throughput": 812.5, "errors": 3},
    ),
    "something else": ("99% done\n", {}),
}


def side(procs: int | None, rate: float, p99: float, errors: int = 0) -> verdict.Side:
    figures = {"wall_seconds": 2, "throughput": rate, "p99_seconds": p99, "errors": errors}
    return verdict.Side(f"p{procs}", procs, [Trial(figures, was_active=True)] * 3)


class Metrics(Case):
    def test_reads_each_tool(self) -> None:
        for tool, (output, expected) in REPORTS.items():
            with self.subTest(tool):
                found = metrics.read(output, None)
                self.assertEqual({name: round(found[name], 9) for name in found}, expected)

    def test_verdict_goes_by_throughput(self) -> None:
        kernel, wefts = side(None, 100, 0.8), [side(1, 1520, 0.2), side(2, 50, 0.1)]
        word, text = verdict.judge(kernel, wefts, verdict.choose_goal([kernel, *wefts], None))
        self.assertEqual(word, "faster")
        self.assertRegex(text, r"15.2 times the throughput.* p99 .* 4.00 times shorter.\n.*PROCS=1")

    def test_errors_are_no_win(self) -> None:
        kernel = side(None, 100, 1)
        self.assertEqual(
            verdict.judge(kernel, [side(1, 900, 1, 1)], verdict.THROUGHPUT)[0], "invalid"
        )

    def test_metric_decides_in_its_direction(self) -> None:
        script = f'{SUBJECT}; echo n 7; [ "$LD_PRELOAD" ] && echo n 3,000 || echo n 1000'
        for direction, word in ("higher", "faster"), ("lower", "slower"):
            options = "-n", "3", "--json", "--metric", f"{direction}:^n (.*)"
            report = json.loads(self.output(weft("compare", *options, "sh", "-c", script)))
            self.assertEqual((report["verdict"], report["judged_by"]), (word, "metric"))
            self.assertEqual(report["sides"][1]["ratio"]["metric"], 3)

    def test_missing_metric_is_no_verdict(self) -> None:
        result = weft("compare", "-n", "1", "--metric", "higher:score (.*)", SUBJECT)
        self.assertIn("gave no figure for the metric", self.output(result, 1))

    def test_bad_metric_says_why(self) -> None:
        for text, reason in ("a(.*)", "higher:"), ("lower:(", "is wrong"), ("lower:a", "one group"):
            result = weft("compare", "--metric", text, SUBJECT)
            self.assertEqual(result.returncode, 2)
            self.assertIn(reason, result.stderr)

    def test_reads_the_report_of_a_load(self) -> None:
        self.need_debugger()
        path, report = self.scratch() / "socket", self.scratch() / "report"
        report.write_text(WRK)
        options = "-n", "1", "--load", f"cat {report}; rm {path}"
        table = self.output(weft("compare", *options, SUBJECT, "serve", path))
        self.assertRegex(table, r"throughput, a second +964.4 .*\np99 latency, ms +13.480 ")
