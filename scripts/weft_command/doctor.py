"""weft doctor. The library itself judges the machine; the other checks explain and advise."""

import math
import mmap
import os
import re
import shutil
import signal
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from . import binary, explain, perf_tool, preload, text, trial, verdict

OK, NOTE, FAIL = "ok", "note", "FAIL"
MADV_GUARD_INSTALL = 102
RUN_SECONDS = 3
IDLE_SHARE = 0.05  # Of one processor.
MAKE_A_THREAD = "import threading; t = threading.Thread(); t.start(); t.join()"
REMEDIES = {
    "Syscall User Dispatch": "use Linux 5.11 or later, and let any seccomp profile allow prctl",
    "writable code": "set MemoryDenyWriteExecute=no, or lift the like policy",
    "descriptors": "raise ulimit -n",
    "no kernel thread": "raise ulimit -u or the cgroup's pids.max",
}


class Finding(NamedTuple):
    level: str
    fact: str
    remedy: str = ""


def describe_obstacle(obstacle: str) -> Finding:
    remedy = next((remedy for key, remedy in REMEDIES.items() if key in obstacle), "")
    return Finding(FAIL, f"weft stays off: {obstacle}", remedy)


def check_activation() -> Iterator[Finding]:
    environment = preload.weft_environment() | {"WEFT_STATS": "1"}
    for unwanted in "WEFT_TRACE", "WEFT_SCHEDTRACE", "WEFT_FOREIGN":
        environment.pop(unwanted, None)
    command = [sys.executable, "-IS", "-c", MAKE_A_THREAD]
    try:
        probe = subprocess.run(command, env=environment, capture_output=True, timeout=20)
    except subprocess.TimeoutExpired:
        yield Finding(FAIL, "a test program hung on weft", "report this as a bug")
        return
    said = probe.stderr.decode(errors="replace").strip()
    for complaint in re.findall("weft: (ignoring .*)", said):
        yield Finding(NOTE, complaint, "correct or unset it")
    if found := re.search(r"weft: pid=\d+ procs=(\d+)", said):
        yield Finding(OK, f"a test program ran on {preload.library()}, with GOMAXPROCS={found[1]}")
    elif obstacle := preload.reported_obstacle(said):
        yield describe_obstacle(obstacle)
    elif environment.get("WEFT_OFF", "").strip() == "1":
        yield Finding(FAIL, "WEFT_OFF=1 turns weft off", "unset it")
    else:
        yield Finding(FAIL, f"a test program did not run on weft: {said or probe.returncode}")


def check_guards() -> Iterator[Finding]:
    try:
        with mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE) as page:
            page.madvise(MADV_GUARD_INSTALL)
    except OSError:
        most = int(Path("/proc/sys/vm/max_map_count").read_text()) // 2
        yield Finding(
            NOTE,
            f"each stack's guard takes a mapping, which allows about {most:,} threads",
            "for more, raise vm.max_map_count or use Linux 6.13",
        )
    else:
        yield Finding(OK, "stack guards take no mappings, so only memory limits threads")


def check_tools() -> Iterator[Finding]:
    if problem := perf_tool.problem():
        yield Finding(
            NOTE,
            f"{problem}, so weft perf cannot work and weft compare shows less",
            "install linux-perf; run as root or set kernel.perf_event_paranoid=1",
        )
    else:
        yield Finding(OK, "perf works")
    if shutil.which("gdb"):
        yield Finding(OK, "gdb is installed")
    else:
        yield Finding(NOTE, "gdb is missing, and weft ps --stacks needs it", "install gdb")
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if os.geteuid() and scope.exists() and int(scope.read_text()):
        yield Finding(
            NOTE, "Yama restricts debuggers", "run gdb -p, and weft's commands on a PID, as root"
        )


def check_units(name: str) -> Iterator[Finding]:
    """Asks systemd about the services that are named after the program or start it."""
    if not Path("/run/systemd/system").is_dir():
        return
    start = re.compile(rb"^ExecStart=\S*/" + re.escape(os.fsencode(name)) + rb"(\s|$)", re.M)
    units = {
        unit.name
        for directory in ("/etc/systemd/system", "/lib/systemd/system")
        for unit in Path(directory).glob("*[!@].service")
        if unit.stem == name or (os.access(unit, os.R_OK) and start.search(unit.read_bytes()))
    }
    for unit in sorted(units):
        query = ["systemctl", "show", "--value", "--property=MemoryDenyWriteExecute", unit]
        if subprocess.run(query, capture_output=True).stdout.strip() == b"yes":
            yield Finding(
                NOTE,
                f"{unit} sets MemoryDenyWriteExecute, under which weft stays off",
                f"systemctl edit {unit}, and set MemoryDenyWriteExecute=no",
            )


def check_program(name: str) -> Iterator[Finding]:
    if obstacle := binary.find_obstacle(name):
        yield Finding(FAIL, *obstacle)
        return
    path = binary.behind_scripts(binary.locate(name))
    if not os.access(path, os.R_OK):
        yield Finding(NOTE, f"{path} may not be read", "try it with weft run --stats")
        return
    if re.search(rb"\0(__[at]san_init|__interceptor_pthread_create)\0", Path(path).read_bytes()):
        yield Finding(FAIL, f"{path} has a sanitizer runtime", "use a build without one")
    else:
        yield Finding(OK, f"the preload applies to {path}")
    yield from check_units(os.path.basename(name))


def check_gain(run: trial.Trial) -> Iterator[Finding]:
    reasons = explain.explain_run(run)
    seconds = run.figures.get("cpu_seconds", math.inf)
    if run.was_stopped and seconds < IDLE_SHARE * run.figures["wall_seconds"]:
        yield Finding(NOTE, "it was all but idle, so the gain is unknown", "give it a --load")
    elif not explain.is_mostly_bound(run.counts) and seconds < math.inf:
        reasons[:0] = explain.predict_switching(run)
    for topic, fact, remedy in reasons:
        is_fatal = topic == "binding" and explain.is_mostly_bound(run.counts)
        yield Finding(FAIL if is_fatal else NOTE if remedy else OK, fact, remedy)


def check_run(options: Namespace) -> Iterator[Finding]:
    trial.unwind_on_signals()
    limit = options.duration or (math.inf if options.load else RUN_SECONDS)
    use_perf = not perf_tool.problem()
    plan = trial.Plan(options.command, options.load, options.ready, use_perf, limit=limit)
    run = trial.measure(plan, preload.weft_environment() | {"WEFT_STATS": "2"})
    if verdict.has_failed(run):
        said = f": {text.printable(run.last_words.splitlines()[-1])}" if run.last_words else ""
        fact = f"it ended with {verdict.ending(run)}{said}"
        yield Finding(NOTE if run.was_active else FAIL, fact, "see whether it does so without weft")
    if "delay_ns" in run.counts:
        yield Finding(OK, f"it ran on weft for {run.figures['wall_seconds']:.1f} s")
        yield from check_gain(run)
    elif run.obstacle:
        yield describe_obstacle(run.obstacle)
    elif not verdict.has_failed(run):
        remedy = "give it an option that makes threads, a --load, or a longer --duration"
        yield Finding(FAIL, "it was not seen to make a thread, so weft did nothing", remedy)


def has_failure(findings: list[Finding]) -> bool:
    return any(finding.level == FAIL for finding in findings)


def main(options: Namespace) -> int:
    findings = [*check_activation(), *check_guards(), *check_tools()]
    if options.command:
        findings += check_program(options.command[0])
    verb = "work"
    if options.run and not has_failure(findings):
        signal.signal(signal.SIGPIPE, signal.SIG_IGN)
        findings += check_run(options)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        verb = "help"
    for level, fact, remedy in findings:
        print(text.advice(f"{level:<5}", fact, remedy))
    has_failed = has_failure(findings)
    print(f"weft cannot {verb} until that changes." if has_failed else "weft can work here.")
    return int(has_failed)
