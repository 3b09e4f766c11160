"""Records stacks with perf, and gives each sample to the program's own thread."""

import os
import re
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from . import Failure, perf_tool, process
from .owners import Owner, Owners
from .text import printable

# Each sample holds 8 KiB of stack, so a large machine takes fewer on each processor.
FREQUENCY = max(49, min(499, 4000 // (os.cpu_count() or 1)))
LOOKING_SHARE = 0.05  # Of one processor, at most, goes to following the threads.
KERNEL = "_[k]"  # As flame graphs mark the kernel's functions.
USER_MODE_ONLY = "Profiles leave out the kernel: that needs root or kernel.perf_event_paranoid=1."
FIELDS = "comm,pid,tid,time,ip,sym,dso,uregs"
HEADER = re.compile(r"(.*?) *(\d+)/(\d+) +(\d+)\.(\d{9}): *$")
FRAME = re.compile(r"\t *\w+ (.*) \((/.*|\[.*\])\)$")

Stack = tuple[str, ...]  # From the root.


class Sample(NamedTuple):
    name: str
    pid: int
    tid: int
    at: int
    sp: int
    stack: Stack


@dataclass
class Profile:
    seconds_each: float
    has_kernel: bool
    threads: dict[Owner, Counter[Stack]] = field(default_factory=lambda: defaultdict(Counter))

    def by_name(self) -> "Profile":
        grouped = Profile(self.seconds_each, self.has_kernel)
        for owner, stacks in self.threads.items():
            grouped.threads[Owner(None, owner.name)].update(stacks)
        return grouped

    def stacks(self) -> Counter[Stack]:
        merged: Counter[Stack] = Counter()
        for stacks in self.threads.values():
            merged.update(stacks)
        return merged

    def folded(self) -> str:
        lines = []
        for (tid, name), stacks in self.threads.items():
            root = name.replace(";", ":") + (f"-{tid}" if tid else "")
            lines += [f"{';'.join([root, *stack])} {count}\n" for stack, count in stacks.items()]
        return "".join(sorted(lines))


def leaves(stacks: Counter[Stack]) -> Counter[str]:
    """Samples by the function that was itself running."""
    counts: Counter[str] = Counter()
    for stack, count in stacks.items():
        counts[stack[-1] if stack else "[unknown]"] += count
    return counts


@cache
def name_frame(symbol: str, path: str) -> str:
    if symbol == "[unknown]":
        return printable(path if path[0] == "[" else f"[{os.path.basename(path)}]")
    name = printable(re.sub(r"(@|\.(lto_priv|constprop|isra|part|cold)\b).*", "", symbol))
    return name.replace(";", ":") + (KERNEL if path == "[kernel.kallsyms]" else "")


def parse(lines: Iterable[str]) -> Iterator[Sample]:
    """A sample is a header, its frames from the leaf on, and then its registers."""
    header, frames = None, list[str]()
    for line in lines:
        if frame := FRAME.match(line):
            frames.append(name_frame(*frame.groups()))
        elif header and (sp := re.match(r" *ABI:.*? (?:SP|sp):0x(\w+)", line)):
            name, pid, tid, seconds, nanoseconds = header.groups()
            stack = tuple(frame for frame in reversed(frames) if frame != "[unknown]")
            at = int(seconds + nanoseconds)
            yield Sample(printable(name.strip()), int(pid), int(tid), at, int(sp[1], 16), stack)
        else:
            header, frames = HEADER.match(line), []


class Recorder:
    def __init__(self, data: str, frequency: int) -> None:
        self.data, self.frequency = data, frequency
        self.owners: dict[int, Owners] = {}
        self.next_look = 0.0
        self.sees_kernel = perf_tool.can_count("cpu-clock:k")

    def arguments(self, is_held: bool) -> list[str]:
        """For perf_tool.attached. perf keeps a process's mappings across `exec`, and then fails to
        unwind, so it must not learn those of one that is held."""
        event = ["cpu-clock"] if self.sees_kernel else ["cpu-clock:u", "--user-callchains"]
        return [
            *("record", "-o", self.data, "--no-buildid", "--no-bpf-event"),
            *("-e", *event, "-F", str(self.frequency), "--strict-freq"),
            *("--clockid=monotonic", "--call-graph=dwarf", f"--synth={'no' if is_held else 'all'}"),
        ]

    def look(self, pids: Iterable[int]) -> None:
        """Call this often while perf records."""
        if (start := time.monotonic()) < self.next_look:
            return
        spent = time.process_time()
        for pid in pids:
            with suppress(OSError, Failure), process.opened(pid) as layout:
                owners = self.owners.get(pid) or Owners(pid)
                owners.look(layout)
                self.owners[pid] = owners
        self.next_look = start + (time.process_time() - spent) / LOOKING_SHARE

    def read(self) -> Profile:
        profile = Profile(1 / self.frequency, self.sees_kernel)
        with (
            tempfile.TemporaryFile("w+") as errors,
            subprocess.Popen(
                ["perf", "script", "-i", self.data, "--ns", "--no-inline", "-F", FIELDS],
                stdout=subprocess.PIPE,
                stderr=errors,
                env=perf_tool.environment(),
                errors="replace",
            ) as script,
        ):
            for sample in parse(script.stdout or ()):
                owner = Owner(sample.tid, sample.name)
                if sample.pid in self.owners:
                    owner = self.owners[sample.pid].find(sample.at, sample.tid, sample.sp)
                profile.threads[owner][sample.stack] += 1
            if script.wait():
                errors.seek(0)
                raise Failure(f"perf script failed: {errors.read().strip()}")
        return profile


@contextmanager
def recording(frequency: int | None = None) -> Iterator[Recorder]:
    with tempfile.TemporaryDirectory(prefix="weft-") as directory:
        yield Recorder(os.path.join(directory, "perf.data"), frequency or FREQUENCY)
