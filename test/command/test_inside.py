"""weft ps, the gdb script and perf's attribution."""

import os
import re
import resource
import shutil
import signal
import time
from pathlib import Path

from .support import LIBRARY, PATIENCE, PREFIX, SUBJECT, Case, await_waits, hung, run, started, weft

WAITS = {
    "locker": ("in_mutex", r"waiting .* mutex 0x\w+ held by \d+"),
    "bound": ("in_bound", r"waiting .* mutex 0x\w+ held by \d+ \(bound\)"),
    "waiter": ("in_condition", r"waiting .* condition 0x\w+"),
    "reader": ("in_read", r"waiting .* read fd \d+"),
    "flocker": ("in_flock", r"syscall +\d+ .* flock fd \d+"),
    "odd?[2J\ufffd": ("in_sleep", r"waiting .* sleep, 16m\d\ds left"),
    "subject": ("hang", r"waiting .* join \d+"),
}


def gdb(*commands: str, target: tuple[str | Path, ...]) -> str:
    """The script must load by itself, as it does from a system's own directories."""
    result = run(
        *("gdb", "-nx", "-batch", "-iex", f"add-auto-load-safe-path {PREFIX}"),
        *("-iex", f"add-auto-load-scripts-directory {PREFIX}/share/gdb/auto-load"),
        *(word for command in commands for word in ("-ex", command)),
        *target,
    )
    return result.stdout + result.stderr


def id_of(name: str, listing: str) -> str:
    return str(re.findall(rf"(\d+)  {name} ", listing)[0])


class Inside(Case):
    def setUp(self) -> None:
        self.need_debugger()

    def check_waits(self, listing: str) -> None:
        for name, (_, wait) in WAITS.items():
            self.assertRegex(listing, rf"\d+  {re.escape(name)} +{wait}")

    def check_stacks(self, listing: str) -> None:
        self.check_waits(listing)
        for name, (function, _) in WAITS.items():
            frames = rf"  {re.escape(name)} .*\n(    #.*\n)*"
            self.assertRegex(listing, rf"{frames}    #.* in {function} at .*subject.c:\d+\n")


class Ps(Inside):
    def test_says_what_each_waits_for(self) -> None:
        with hung() as pid:
            listing = self.output(weft("ps", pid))
            only = self.output(weft("ps", "-g", pid, pid))
            self.refusal(weft("ps", "-g", "5", pid), 1, "no thread 5")
        self.check_waits(listing)
        self.assertIn(f"held by {pid}\n", listing)
        self.assertIn(f"join {id_of('locker', listing)}\n", listing)
        self.assertRegex(listing, r"read fd \d+ pipe:")
        self.assertEqual(len(only.splitlines()), 2)

    def test_says_for_how_long(self) -> None:
        start = time.monotonic()
        with hung() as pid:
            time.sleep(0.5)
            ages = re.findall(r" ([\d.]+)s  ", self.output(weft("ps", pid)))
        self.assertEqual(len(ages), len(WAITS) - 1)  # A bound thread has none.
        for age in map(float, ages):
            self.assertTrue(0.5 <= age <= time.monotonic() - start + 0.1, age)

    def test_lists_a_crowd_in_a_stopped_process(self) -> None:
        with hung("crowd") as pid:
            os.kill(int(pid), signal.SIGSTOP)
            listing = self.output(weft("ps", pid))
        self.assertEqual(len(set(re.findall(r"(\d+)  sleeper .* sleep,", listing))), 600)

    def test_survives_a_stripped_and_deleted_library(self) -> None:
        copy = shutil.copy(LIBRARY, self.scratch())
        self.output(run("strip", copy))
        with hung(WEFT_LIBRARY=copy) as pid:
            os.remove(copy)
            self.check_waits(self.output(weft("ps", pid)))

    def test_stacks(self) -> None:
        with hung() as pid:
            self.check_stacks(self.output(weft("ps", "--stacks", pid)))
            self.check_waits(self.output(weft("ps", pid)))

    def test_stacks_of_running_and_preempted_threads(self) -> None:
        with hung("spin", procs=1) as pid:
            listing = self.output(weft("ps", "--stacks", pid))
        self.assertRegex(listing, "spinner +runnable")
        self.assertEqual(listing.count(" in in_spin "), 2, listing)

    def test_other_processes(self) -> None:
        self.refusal(weft("ps", "99999999"), 1, "no process")
        self.refusal(weft("ps", str(os.getpid())), 1, "has not loaded weft")
        with hung(WEFT_OFF="1") as pid:
            self.refusal(weft("ps", pid), 1, "not active")


class Gdb(Inside):
    def test_live_and_core(self) -> None:
        core = self.scratch() / "core"
        with hung() as pid:
            reader = id_of("reader", weft("ps", pid).stdout)
            commands = "weft bt", f"weft apply {reader} bt full"
            live = gdb(*commands, f"weft gcore {core}", target=("-p", pid))
        for session in live, gdb(*commands, target=(SUBJECT, core)):
            self.check_stacks(session)
            self.assertIn("marker = 4242", session)

    def test_own_signals_are_quiet(self) -> None:
        wrapper = f"set exec-wrapper env GOMAXPROCS=1 LD_PRELOAD={LIBRARY}"
        session = gdb(wrapper, "run signals", target=(SUBJECT,))
        self.assertNotIn("received signal", session)
        self.assertIn("finished\n", session)

    def test_without_weft(self) -> None:
        session = gdb(f"source {PREFIX}/share/weft/weft-gdb.py", "weft ps", target=(SUBJECT,))
        self.assertIn("libweft.so is not loaded", session)


class Crash(Inside):
    def test_the_kernels_core(self) -> None:
        if not re.fullmatch(r"core[^/]*\n", Path("/proc/sys/kernel/core_pattern").read_text()):
            self.skipTest("cores go elsewhere here")
        if not (most := resource.getrlimit(resource.RLIMIT_CORE)[1]):
            self.skipTest("cores are forbidden here")
        directory = self.scratch()
        with started("crash", cwd=directory) as subject:
            await_waits(str(subject.pid))
            resource.prlimit(subject.pid, resource.RLIMIT_CORE, (most, most))
            subject.communicate("\n", PATIENCE)
        session = gdb("bt", "weft bt", target=(SUBJECT, next(directory.glob("core*"))))
        self.assertRegex(
            session.partition("WAITING ON")[0], r"#0 .* in_crash .*\n#1 .* start_thread"
        )
        self.check_stacks(session)

    def test_plain_gcore(self) -> None:
        core = self.scratch() / "core"
        with hung("spin") as pid:
            self.output(run("gcore", "-o", core, pid))
        session = gdb("thread apply all -c bt", "weft bt", target=(SUBJECT, f"{core}.{pid}"))
        self.assertIn(" in_flock ", session.partition("WAITING ON")[0])
        self.check_stacks(session)

    def test_pythons_handler(self) -> None:
        program = (
            "import ctypes, os, threading\n"
            "def fail():\n"
            "    print(threading.get_native_id(), flush=True)\n"
            "    ctypes.string_at(8)\n"
            "threading.Thread(target=fail).start()"
        )
        python = "prlimit", "--core=0", "/usr/bin/python3", "-X", "faulthandler", "-c", program
        result = weft("run", *python)
        self.assertGreater(int(self.output(result, -signal.SIGSEGV)), 1 << 22)  # An id of weft's.
        self.assertRegex(result.stderr, r"Current thread .*\n.* in string_at\n.* in fail\n")


class Perf(Case):
    def test_unwinds_through_the_gate(self) -> None:
        self.need_perf()
        data = self.scratch() / "perf.data"
        record = "perf", "record", "-N", "-e", "cpu-clock:u", "-F", "999", "--call-graph", "dwarf"
        self.output(weft("run", "-p", "1", *record, "-o", data, SUBJECT, "yield"))
        script = self.output(run("perf", "script", "--no-inline", "-F", "ip,sym", "-i", data))
        in_gate = [stack for stack in script.split("\n\n") if " arch_gate_" in stack]
        attributed = [stack for stack in in_gate if " in_yields" in stack]
        self.assertGreater(len(attributed), 0.8 * len(in_gate), in_gate[:3])
