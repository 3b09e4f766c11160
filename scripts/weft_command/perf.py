"""weft perf."""

import math
import os
import signal
import sys
import time
from argparse import Namespace
from contextlib import closing, suppress

from . import Failure, binary, held, output, perf_tool, preload, process, profile, text
from .owners import Owners
from .profile import Profile, Recorder

LOOK_PERIOD = 0.01
FUNCTIONS_SHOWN, NAME_WIDTH = 3, 32


def follow(recorder: Recorder, pid: int, seconds: float | None, notice: str = "") -> bool:
    """Returns whether the process ended, before the time was up or the user had had enough."""
    signals: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: signals.append(number))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN  # As by nohup.
    }
    print(notice, end="", file=sys.stderr, flush=True)  # Only now is Ctrl-C safe.
    handle, deadline, family = os.pidfd_open(pid), time.monotonic() + (seconds or math.inf), {pid}
    while not (signals or held.has_ended(handle, LOOK_PERIOD)) and time.monotonic() < deadline:
        if time.monotonic() >= recorder.next_look:
            for member in list(family):
                try:
                    family.update(process.children(member))
                except OSError:
                    family.remove(member)
            recorder.look(family)
    recorder.next_look = 0
    recorder.look(family)
    for number, handler in handlers.items():
        signal.signal(number, handler)
    return held.has_ended(handle, 0)


def record_process(recorder: Recorder, pid: int, seconds: float | None) -> None:
    with process.attached(pid) as layout:
        recorder.owners[pid] = Owners(pid)
        recorder.owners[pid].look(layout)
        with perf_tool.attached(pid, recorder.arguments(is_held=False)) as perf:
            perf.order("enable")
            notice = "" if seconds else f"weft: recording process {pid}; press Ctrl-C to stop\n"
            follow(recorder, pid, seconds, notice)
            perf.finish()


def record_command(recorder: Recorder, command: list[str], seconds: float | None) -> int:
    """Returns its status as a shell would, or 0 if it had to be stopped."""
    if obstacle := binary.find_obstacle(command[0]):
        raise Failure(obstacle.fact)
    with (
        closing(held.Held(command, preload.weft_environment())) as child,
        perf_tool.attached(child.pid, recorder.arguments(is_held=True)) as perf,
    ):
        perf.order("enable")
        child.release()
        has_ended = follow(recorder, child.pid, seconds)
        perf.finish()
        os.kill(child.pid, signal.SIGTERM)
        with suppress(KeyboardInterrupt):
            child.has_ended(None)
        status = child.reap()
    if not recorder.owners:
        print("weft: no process was seen on weft, so these are kernel threads", file=sys.stderr)
    return 0 if not has_ended else status if status >= 0 else 128 - status


def by_thread(recorded: Profile, limit: int) -> str:
    total = recorded.stacks().total()
    hottest = sorted(recorded.threads.items(), key=lambda item: -item[1].total())
    rows = [["ID", "NAME", "SHARE", "TIME", "MOSTLY IN"]]
    for (tid, name), stacks in hottest[:limit]:
        count = stacks.total()
        functions = ", ".join(
            f"{text.shorten(function, NAME_WIDTH)} {own / count:.0%}"
            for function, own in profile.leaves(stacks).most_common(FUNCTIONS_SHOWN)
        )
        seconds = text.duration(count * recorded.seconds_each)
        rows.append([str(tid or "-"), name, f"{count / total:.1%}", seconds, functions])
    more = f"\n... and {len(hottest) - limit:,} more" if len(hottest) > limit else ""
    return text.table(rows, left=[1, 4]) + more


def main(options: Namespace) -> int:
    if problem := perf_tool.problem():
        raise Failure(problem)
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    status = 0
    output.check(options.output)
    with profile.recording(options.frequency) as recorder:
        if options.pid:
            record_process(recorder, options.pid, options.duration)
        else:
            status = record_command(recorder, options.command, options.duration)
        recorded = recorder.read().by_name() if options.group else recorder.read()
    output.write(options.output, recorded.folded())
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    print(by_thread(recorded, options.limit))
    print(f"\n{recorded.stacks().total():,} samples, as folded stacks in {options.output}")
    if not recorder.sees_kernel:
        print(profile.USER_MODE_ONLY)
    return status
