"""weft doctor. The library itself judges the machine; the other checks explain and advise."""

import mmap
import os
import re
import shutil
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from . import binary, perf, preload

OK, NOTE, FAIL = "ok", "note", "FAIL"
MADV_GUARD_INSTALL = 102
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
        remedy = next((text for key, text in REMEDIES.items() if key in obstacle), "")
        yield Finding(FAIL, f"weft stays off: {obstacle}", remedy)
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
    if problem := perf.problem():
        yield Finding(
            NOTE,
            f"{problem}, so weft compare shows fewer counters",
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
        yield Finding(NOTE, "Yama restricts debuggers", "run weft ps and gdb -p as root")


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


def main(options: Namespace) -> int:
    findings = [*check_activation(), *check_guards(), *check_tools()]
    if options.command:
        findings += check_program(options.command[0])
    for level, fact, remedy in findings:
        print(f"{level:<4}  {fact}" + (f"\n      -> {remedy}" if remedy else ""))
    has_failed = any(finding.level == FAIL for finding in findings)
    print("weft cannot work until that changes." if has_failed else "weft can work here.")
    return int(has_failed)
