"""weft top, weft stats and weft procs."""

import json
import os
import pty
import re
import select
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from .support import (
    ENVIRONMENT,
    LIBRARY,
    PATIENCE,
    WEFT,
    Case,
    hung,
    run,
    started,
    wait_until,
    weft,
)

HOT = "spinner?[2J"
READ_METRICS = """
import json, sys
from prometheus_client.parser import text_string_to_metric_families as parse
samples = (sample for family in parse(sys.argv[1]) for sample in family.samples)
print(json.dumps({s.name + "".join(s.labels.values()): s.value for s in samples}))
"""


def is_stopped(task: Path) -> bool:
    with suppress(OSError):
        return "(stopped)" in (task / "status").read_text()
    return True  # It has ended.


class Live(Case):
    def setUp(self) -> None:
        self.need_debugger()

    def parsed(self, *arguments: str) -> dict[str, Any]:
        return dict(json.loads(self.output(weft(*arguments, "--json"))))

    def top(self, pid: str, *options: str) -> list[dict[str, Any]]:
        return list(self.parsed("top", "--once", "-i", "0.5", *options, pid)["rows"])


class Top(Live):
    def test_names_the_hot_thread_first(self) -> None:
        with hung("hot") as pid:
            shown = self.output(weft("top", "--once", "-i", "0.5", pid))
            rows, groups = self.top(pid, "-n", "1000"), self.top(pid, "--group")
        self.assertRegex(shown, rf"pid {pid}: 208 threads .*\n\n.*CPU%.*\n\d+  {re.escape(HOT)} ")
        self.assertNotIn("\033", shown)
        self.assertEqual((len(rows), rows[0]["name"], groups[0]["name"]), (208, HOT, HOT))
        self.assertGreater(rows[0]["cpu_seconds"], 0)
        self.assertEqual({row["cpu_percent"] for row in rows if row["name"] == "sleeper"}, {0})
        waits = {row["name"]: (row["state"], row["waiting_on"]) for row in rows}
        self.assertRegex(" ".join(waits["locker"]), rf"waiting mutex \w+ held by {pid}")
        self.assertEqual({row["name"]: row["threads"] for row in groups}["sleeper"], 200)

    def test_shows_the_wait_for_a_p(self) -> None:
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("on one processor, threads that compute run outside the Ps")
        with hung("spin", procs=1) as pid:
            wait_until(lambda: all(row["delay_percent"] for row in self.top(pid)[:2]))
            rest = self.top(pid)[2:]
        self.assertEqual({row["delay_percent"] for row in rest}, {0})

    def test_threads_that_take_turns_share_the_time(self) -> None:
        def is_shared(pid: str) -> bool:
            used = {row["name"]: row["cpu_seconds"] for row in self.top(pid, "--group")}
            return bool(0.1 < used["ping"] < 2 * used["pong"] < 4 * used["ping"])

        with started("busy", procs=1) as subject:
            wait_until(lambda: is_shared(str(subject.pid)))

    def test_on_a_terminal(self) -> None:
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)

        def await_text(wanted: bytes) -> None:
            seen = b""
            while wanted not in seen:
                self.assertTrue(select.select([keyboard], [], [], PATIENCE)[0], seen)
                seen += os.read(keyboard, 4096)

        with hung("hot") as pid:
            command, environment = (
                [str(WEFT), "top", "-i", "0.1", pid],
                ENVIRONMENT | {"TERM": "vt100"},
            )
            with subprocess.Popen(command, env=environment, stdin=terminal, stdout=terminal) as top:
                await_text(HOT.encode())
                os.write(keyboard, b"g")
                await_text(b"THREADS")
                os.write(keyboard, b"q")
                self.assertEqual(top.wait(PATIENCE), 0)

    def test_ends_with_the_process(self) -> None:
        with started("hang") as subject:
            command = [str(WEFT), "top", "--json", "-i", "0.05", str(subject.pid)]
            pipe = subprocess.PIPE
            with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as top:
                assert top.stdout
                self.assertEqual(json.loads(top.stdout.readline())["pid"], subject.pid)
                subject.kill()
                said = top.communicate(timeout=PATIENCE)[1]
        self.assertEqual(said, f"weft: there is no process {subject.pid}\n")


class Stats(Live):
    def test_each_format(self) -> None:
        with hung("tick", procs=1) as pid:
            wait_until(lambda: self.parsed("stats", pid)["delay_seconds"])
            os.kill(int(pid), signal.SIGSTOP)
            tasks = list(Path(f"/proc/{pid}/task").iterdir())
            wait_until(lambda: all(map(is_stopped, tasks)))
            stats, shown = self.parsed("stats", pid), self.output(weft("stats", pid))
            exposed = self.output(weft("stats", "--prometheus", pid))
        self.assertEqual((stats["gauges"]["threads"], stats["counters"]["gs_made"]), (57, 57))
        self.assertEqual(stats["bound_threads"], {"setpriority": 1})
        self.assertRegex(shown, r"(?s)gs_made +57 .*<= .*#.*setpriority +1\n")
        metrics = json.loads(self.output(run("/usr/bin/python3", "-c", READ_METRICS, exposed)))
        waits = sum(bucket["count"] for bucket in stats["delay_histogram"])
        self.assertGreater(waits, 0)
        self.assertEqual(metrics["weft_scheduling_delay_seconds_bucket+Inf"], waits)
        self.assertEqual(metrics["weft_switches_total"], stats["counters"]["switches"])
        self.assertEqual(metrics["weft_bound_threadssetpriority"], 1)


class Procs(Live):
    def test_changes_how_many_threads_run(self) -> None:
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("this needs two processors")

        def states(pid: str) -> list[str]:
            return sorted(re.findall(r"spinner +(\w+)", self.output(weft("ps", pid))))

        with hung("spin", procs=1) as pid:
            self.assertEqual(self.output(weft("procs", pid)), "1\n")
            self.assertEqual(self.output(weft("procs", pid, "2")), "2\n")
            wait_until(lambda: states(pid) == ["running", "running"])
            self.assertEqual(self.output(weft("procs", pid, "1")), "1\n")
            wait_until(lambda: states(pid) == ["runnable", "running"])

    def test_wakes_an_idle_process_unseen(self) -> None:
        with hung() as pid:
            descriptors = set(os.listdir(f"/proc/{pid}/fd"))
            self.assertEqual(self.output(weft("procs", pid, "7")), "7\n")
            self.refusal(weft("procs", pid, "257"), 1, "at most 256")
            self.assertEqual(self.parsed("stats", pid)["gauges"]["procs"], 7)
            self.assertEqual(set(os.listdir(f"/proc/{pid}/fd")), descriptors)

    def test_loses_no_thread_or_timer(self) -> None:
        with started("busy", procs=1) as subject:
            for procs in "2", "1", "64", "3", "1", "256", "2", "1":
                self.assertEqual(self.output(weft("procs", str(subject.pid), procs)), f"{procs}\n")
            self.assertEqual(subject.communicate("", PATIENCE)[0], "finished\n")


class Refusals(Live):
    def expect_line(self, pid: str, message: str, *prefix: str) -> None:
        for action in "top", "stats", "procs":
            result = run(*prefix, WEFT, action, pid, *(["2"] if action == "procs" else []))
            self.refusal(result, 1, message)
            self.assertEqual(result.stderr.count("\n"), 1)

    def test_gone_or_not_on_weft(self) -> None:
        self.expect_line("99999999", "no process")
        self.expect_line(str(os.getpid()), "has not loaded weft")
        with hung(WEFT_OFF="1") as pid:
            self.expect_line(pid, "not active")

    def test_another_version(self) -> None:
        other = self.scratch() / "libweft.so"
        other.write_bytes(LIBRARY.read_bytes().replace(b"sched.procs\0", b"sched.other\0"))
        with hung(WEFT_LIBRARY=str(other)) as pid:
            self.expect_line(pid, "another version of weft")

    def test_without_a_debuggers_rights(self) -> None:
        if os.geteuid() or not Path("/usr/bin/setpriv").exists():
            self.skipTest("this needs root, to run the command with fewer rights")
        with hung() as pid:
            self.expect_line(pid, "debugger's rights", "setpriv", "--bounding-set=-sys_ptrace")
