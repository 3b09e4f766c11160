"""The command line, weft run and weft doctor."""

import os
import shutil
import signal

from .support import LIBRARY, STATIC_SUBJECT, SUBJECT, WEFT, Case, run, weft


class Usage(Case):
    def test_help_and_version(self) -> None:
        self.assertRegex(self.output(weft("--version")), r"^weft \d+\.\d+\.\d+\n$")
        for action in "run", "compare", "doctor", "ps":
            self.assertIn(action, self.output(weft("--help")))
            self.assertIn(f"usage: weft {action}", self.output(weft(action, "--help")))

    def test_bad_usage(self) -> None:
        self.refusal(weft(), 2, "ACTION")
        self.refusal(weft("run", "--"), 2, "needs a command")
        self.refusal(weft("run", "-p", "0", "true"), 2, "above 0")
        self.refusal(weft("compare", "-p", "1,,2", "true"), 2, "above 0")
        self.refusal(weft("compare", "--ready", "true", "true"), 2, "needs --load")
        self.refusal(weft("run", "true", WEFT_LIBRARY="/missing.so"), 1, "is missing")


class Run(Case):
    def test_activates(self) -> None:
        self.assertRegex(weft("run", "-p", "3", "--stats", SUBJECT).stderr, r"pid=\d+ procs=3 ")

    def test_changes_only_its_own_variables(self) -> None:
        variables = {"LD_PRELOAD": "libm.so.6", "LC_ALL": "", "odd.name": "a=b"}
        before = set(run("env", **variables).stdout.splitlines())
        after = set(weft("run", "--trace", "t%p", "env", **variables).stdout.splitlines())
        added = {f"LD_PRELOAD=libm.so.6:{LIBRARY}", f"WEFT_TRACE={os.getcwd()}/t%p"}
        self.assertEqual(after - before, added)
        self.assertEqual(before - after, {"LD_PRELOAD=libm.so.6"})

    def test_traces_into_a_directory_with_a_percent_sign(self) -> None:
        directory = self.scratch() / "100%p%%"
        directory.mkdir()
        self.output(run("env", "-C", directory, WEFT, "run", "--trace", "trace", SUBJECT))
        self.assertEqual(os.listdir(directory), ["trace"])

    def test_keeps_arguments_status_and_signals(self) -> None:
        self.assertEqual(self.output(weft("run", "--", "echo", "--", "-p", "")), "-- -p \n")
        self.output(weft("run", "sh", "-c", "exit 7"), 7)
        self.output(weft("run", "sh", "-c", "kill -TERM $$"), -signal.SIGTERM)
        masks = "grep", "^Sig[BI]", "/proc/self/status"
        self.assertEqual(self.output(weft("run", *masks)), run(*masks).stdout)

    def test_missing_programs(self) -> None:
        self.refusal(weft("run", "no-such-program"), 127, "not found")
        self.refusal(weft("run", LIBRARY), 126, "not executable")

    def test_warns_of_static_programs(self) -> None:
        script = self.scratch() / "script"
        script.write_text(f"#!{STATIC_SUBJECT}\n")
        script.chmod(0o755)
        for program in STATIC_SUBJECT, script:
            self.refusal(weft("run", program), 0, "statically linked")

    def test_warns_of_set_id_programs(self) -> None:
        copy = shutil.copy(SUBJECT, self.scratch())
        if os.getuid() or os.statvfs(copy).f_flag & os.ST_NOSUID:
            self.skipTest("making a set-id program is not permitted here")
        os.chown(copy, -1, 65534)
        os.chmod(copy, 0o2750)
        self.refusal(weft("run", copy), 0, "set-id")

    def test_no_children(self) -> None:
        parent = "sh", "-c", f"{SUBJECT}; echo ${{LD_PRELOAD-unset}}"
        alone = "run", "--stats", "--no-children"
        self.assertIn("weft: pid=", weft("run", "--stats", *parent).stderr)
        self.assertIn("weft: pid=", weft(*alone, SUBJECT).stderr)
        result = weft(*alone, *parent)
        self.assertEqual((result.stdout, result.stderr), ("unset\n", ""))
        self.assertEqual(weft(*alone, *parent, LD_PRELOAD="libm.so.6").stdout, "libm.so.6\n")
        self.assertRegex(weft(*alone, "readlink", "/proc/self/exe").stdout, "/readlink$")


class Doctor(Case):
    def test_approves(self) -> None:
        self.assertIn(f"the preload applies to {SUBJECT}", self.output(weft("doctor", SUBJECT)))

    def test_names_a_remedy(self) -> None:
        self.assertIn("use a dynamically linked", self.output(weft("doctor", STATIC_SUBJECT), 1))
        self.assertIn("WEFT_OFF=1", self.output(weft("doctor", WEFT_OFF="1"), 1))
        self.assertIn("ignoring GOMAXPROCS", self.output(weft("doctor", GOMAXPROCS="x")))

    def test_damaged_program(self) -> None:
        damaged = self.scratch() / "damaged"
        damaged.write_bytes(SUBJECT.read_bytes()[:70])
        damaged.chmod(0o755)
        self.assertIn("damaged ELF", self.output(weft("doctor", damaged), 1))
