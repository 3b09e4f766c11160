"""weft perf, weft doctor --run, and what weft compare says beyond its verdict."""

import json
import os
import re
import signal
import subprocess
from html.parser import HTMLParser
from pathlib import Path

from scripts.weft_command import explain
from scripts.weft_command.trial import Trial

from .support import ENVIRONMENT, PATIENCE, SUBJECT, WEFT, Case, hung, run, started, weft

HOT = r"\d+  spinner\?\[2J "


class Page(HTMLParser):
    """Its elements and text, with those of the documents in its frames."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.tags: list[str] = []
        self.text = ""
        self.feed(source)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.append(tag)
        attributes = dict(attrs)
        assert (attributes.get("src") or attributes.get("href") or "data:").startswith("data:")
        if document := attributes.get("srcdoc"):
            inner = Page(document)
            self.tags += inner.tags
            self.text += inner.text

    def handle_data(self, data: str) -> None:
        self.text += data


class Perf(Case):
    def setUp(self) -> None:
        self.need_perf()
        self.need_debugger()
        self.folded = self.scratch() / "folded"

    def test_a_process(self) -> None:
        with hung("hot") as pid:
            report = self.output(weft("perf", pid, "-d", "0.5", "-o", self.folded))
            tid = re.findall(HOT, weft("ps", pid).stdout)[0].split()[0]
        self.assertRegex(report, rf"SHARE.*\n *{tid}  spinner\?\[2J .* in_spin ")
        self.assertRegex(self.folded.read_text(), rf"(?m)^spinner\?\[2J-{tid};.*in_spin \d+$")

    def test_a_command_and_its_children(self) -> None:
        script = f"{SUBJECT} yield; exit 3"
        result = weft("perf", "--group", "-o", self.folded, "--", "sh", "-c", script)
        self.assertRegex(self.output(result, 3), r"\n *-  worker ")
        self.assertRegex(self.folded.read_text(), r"(?m)^worker;.*arch_gate_entered")

    def test_without_the_right_to_see_the_kernel(self) -> None:
        if os.geteuid():
            self.skipTest("the other tests have no privilege already")
        command = WEFT, "perf", "-o", self.folded, SUBJECT, "yield"
        report = self.output(run("setpriv", "--bounding-set=-perfmon,-sys_admin", *command))
        self.assertRegex(report, r"\d{7,}  worker ")
        is_limited = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 1
        self.assertEqual("leave out the kernel" in report, is_limited)

    def test_threads_that_share_a_stack_in_turn(self) -> None:
        with started("relay") as subject:
            assert subject.stdin and subject.stdout
            command = [str(WEFT), "perf", "-F", "999", "-o", str(self.folded), str(subject.pid)]
            pipe = subprocess.PIPE
            with subprocess.Popen(command, env=ENVIRONMENT, stdout=pipe, stderr=pipe) as perf:
                assert perf.stderr
                self.assertIn(b"recording", perf.stderr.readline())
                print(file=subject.stdin, flush=True)
                self.assertEqual(subject.stdout.readline(), "finished\n")
                perf.send_signal(signal.SIGINT)
                perf.communicate(timeout=PATIENCE)
        found = set(
            re.findall(r"(?m)^([^;]*?)-?(\d*);.*;(in_even|in_odd);", self.folded.read_text())
        )
        pairs = {(name, function) for name, _, function in found}
        self.assertEqual(pairs, {("even", "in_even"), ("<b>odd':&", "in_odd")})
        self.assertGreater(len(found), 2)

    def test_refusals(self) -> None:
        self.refusal(weft("perf", "-o", self.folded, "99999999"), 1, "no process")
        self.refusal(weft("perf", "-o", self.folded / "within", SUBJECT), 1, "cannot write")
        self.refusal(weft("perf"), 2, "a PID or a command")
        self.refusal(weft("perf", SUBJECT, PATH="/missing"), 1, "perf is not installed")
        self.assertFalse(self.folded.exists())


class Explanation(Case):
    def test_remedies_follow_the_figures(self) -> None:
        def remedies(**changes: int) -> list[str]:
            counts = {"procs": 256, "gs_made": 9, "switches": 10**5, "processes": 1}
            counts |= {"delay_ns": 0, "trapped_calls": 5, "handoffs": 0} | changes
            trial = Trial({"wall_seconds": 1, "cpu_seconds": 1}, counts=counts)
            return [reason.topic for reason in explain.explain_run(trial) if reason.remedy]

        self.assertEqual(remedies(), [])
        self.assertEqual(remedies(delay_ns=10**10), [])
        self.assertEqual(remedies(delay_ns=10**10, procs=0), ["delay"])
        self.assertEqual(remedies(trapped_calls=10**5), ["traps"])
        self.assertEqual(remedies(handoffs=10**5), ["blocking"])
        self.assertEqual(remedies(bound_by_io_uring_setup=1), ["binding"])

    def test_names_the_call_that_bound_threads(self) -> None:
        shown = self.output(weft("compare", "-n", "1", SUBJECT, "nice"))
        self.assertRegex(shown, r"Why:\n- kernel threads spent \d+% .* switching")
        self.assertRegex(shown, r"2 of its 3 threads were bound .* 2 by setpriority\n  -> turn off")

    def test_profile_and_page(self) -> None:
        self.need_perf()
        self.need_debugger()
        path = self.scratch() / "page.html"
        options = "-n", "1", "-p", "1,2", "--json", "--profile", "--html", path
        result = weft("compare", *options, "--", SUBJECT, "relay", "</code><b>bold</b>")
        report, page = json.loads(self.output(result)), Page(path.read_text())
        topics = [reason["topic"] for reason in report["explanation"]]
        self.assertEqual(topics[:4], ["switching", "binding", "traps", "delay"])
        self.assertTrue(report["functions"]["saved"] + report["functions"]["added"])
        self.assertEqual([page.tags.count(tag) for tag in ("img", "svg", "b")], [4, 2, 0])
        for wanted in report["summary"], "</code><b>bold</b>", "odd?:&", "in_even":
            self.assertIn(wanted, page.text)

    def test_page_without_a_verdict(self) -> None:
        path = self.scratch() / "page.html"
        self.output(weft("compare", "-n", "1", "--html", path, "true"), 1)
        self.assertIn("never became active", Page(path.read_text()).text)


class DoctorRun(Case):
    def test_a_program_that_gains(self) -> None:
        shown = self.output(weft("doctor", "--run", "--", SUBJECT, "yield"))
        self.assertIn("ok    none of its 3 threads was bound", shown)
        self.assertRegex(shown, r"its [\d,]+ switches would take")

    def test_a_program_whose_threads_are_all_bound(self) -> None:
        shown = self.output(weft("doctor", "--run", "--", SUBJECT, "nice"), 1)
        self.assertRegex(shown, r"FAIL  2 of its 3 threads .* by setpriority\n +-> turn off")

    def test_a_server_under_load(self) -> None:
        self.need_debugger()
        path = self.scratch() / "socket"
        shown = self.output(weft("doctor", "--run", "--load", "true", SUBJECT, "serve", path))
        self.assertIn("none of its 2 threads was bound", shown)

    def test_stops_a_program_that_goes_on(self) -> None:
        shown = self.output(weft("doctor", "--run", "-d", "0.1", "sleep", "1000"), 1)
        self.assertIn("not seen to make a thread", shown)

    def test_a_program_that_fails(self) -> None:
        shown = self.output(weft("doctor", "--run", "sh", "-c", "echo no port >&2; exit 4"), 1)
        self.assertIn("exit status 4: no port", shown)
        self.refusal(weft("doctor", "--run"), 2, "needs a command")
