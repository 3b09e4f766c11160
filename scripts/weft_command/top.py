"""weft top."""

import curses
import heapq
import json
import sys
import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from . import Failure, process, text
from .layout import Layout
from .ps import list_live
from .usage import Reading, Use

ROWS = 20
LINES_ABOVE_ROWS = 3

# Each field's heading and format. Those with none are text, and go to the left.
COLUMNS = {
    "id": ("ID", "{}".format),
    "threads": ("THREADS", "{:,}".format),
    "name": ("NAME", None),
    "cpu_percent": ("CPU%", "{:.1f}".format),
    "delay_percent": ("DELAY%", "{:.1f}".format),
    "cpu_seconds": ("TIME", text.span),
    "state": ("STATE", None),
    "waiting_on": ("WAITING ON", None),
}

Record = dict[str, Any]


@dataclass
class Interval:
    pid: int
    before: Reading
    after: Reading

    def percent(self, nanoseconds: float) -> float:
        return round(100 * nanoseconds / (self.after.at - self.before.at), 1)

    def figures(self, use: Use) -> Record:
        return {
            "cpu_percent": self.percent(use.cpu),
            "delay_percent": self.percent(use.delay),
            "cpu_seconds": use.cpu_in_all / 1e9,
        }

    def threads(self, uses: dict[int, Use], limit: int) -> Iterator[Record]:
        listing = list_live(self.pid, self.after.table)
        for tid in heapq.nlargest(limit, uses, key=uses.__getitem__):
            thread = self.after.table.thread(tid)
            state, _ = listing.state(thread)
            yield {
                "id": tid,
                "name": thread.name,
                **self.figures(uses[tid]),
                "state": state,
                "waiting_on": listing.notes(thread, state),
            }

    def groups(self, uses: dict[int, Use], limit: int) -> Iterator[Record]:
        names, members = self.after.table.names(), defaultdict(list)
        for tid, row in self.after.table.rows.items():
            members[names[row].partition(b"\0")[0]].append(uses[tid])
        sums = {name: Use(*map(sum, zip(*it, strict=True))) for name, it in members.items()}
        for name in heapq.nlargest(limit, sums, key=sums.__getitem__):
            count = len(members[name])
            yield {"threads": count, "name": text.from_c(name), **self.figures(sums[name])}

    def report(self, is_grouped: bool, limit: int) -> Record:
        before, after = self.before, self.after
        uses = after.since(before)
        return {
            "pid": self.pid,
            "seconds": (after.at - before.at) / 1e9,
            "procs": after.table.layout.fetch("sched.procs"),
            "threads": len(uses),
            "kernel_threads": after.kernel_threads,
            "cpu_percent": self.percent((after.process_seconds - before.process_seconds) * 1e9),
            "rows": list((self.groups if is_grouped else self.threads)(uses, limit)),
        }


def as_text(report: Record) -> str:
    fields = list(report["rows"][0]) if report["rows"] else []
    rows = [[COLUMNS[field][0] for field in fields]]
    rows += [[(COLUMNS[f][1] or str)(row[f]) for f in fields] for row in report["rows"]]
    return (
        f"pid {report['pid']}: {report['threads']:,} threads on {report['kernel_threads']} kernel "
        f"threads, GOMAXPROCS={report['procs']}, {report['cpu_percent']:.0f}% CPU\n\n"
    ) + text.table(rows, left=[i for i, field in enumerate(fields) if not COLUMNS[field][1]])


def intervals(pid: int, layout: Layout, seconds: float) -> Iterator[Interval]:
    """The caller may do some of the waiting, between one and the next."""
    after = Reading(pid, layout)
    while True:
        time.sleep(max(after.at / 1e9 + seconds - time.monotonic(), 0))
        before, after = after, Reading(pid, layout)
        yield Interval(pid, before, after)


def show_on_screen(screen: "curses.window", options: Namespace, layout: Layout) -> None:
    for interval in intervals(options.pid, layout, options.interval):
        due = time.monotonic() + options.interval
        while True:
            height, width = screen.getmaxyx()
            report = interval.report(options.group, options.limit or height - LINES_ABOVE_ROWS)
            lines = as_text(report).split("\n")
            lines[1] = "g: group by name, or not   q: quit"
            screen.erase()
            for y, line in enumerate(lines[:height]):
                with suppress(curses.error):  # Wide characters may overrun the last line.
                    screen.addnstr(y, 0, line, width - 1, curses.A_REVERSE if y == 2 else 0)
            screen.timeout(max(int((due - time.monotonic()) * 1000), 0))
            if (key := screen.getch()) == ord("q"):
                return
            if key == curses.ERR:
                break
            options.group ^= key == ord("g")


def main(options: Namespace) -> int:
    with process.attached(options.pid) as layout:
        if sys.stdin.isatty() and sys.stdout.isatty() and not (options.once or options.json):
            try:
                curses.wrapper(show_on_screen, options, layout)
            except curses.error as error:
                raise Failure(f"cannot draw on this terminal ({error}); try --once") from error
            return 0
        for interval in intervals(options.pid, layout, options.interval):
            report = interval.report(options.group, options.limit or ROWS)
            print(json.dumps(report) if options.json else as_text(report), flush=True)
            if options.once:
                break
            if not options.json:
                print()
    return 0
