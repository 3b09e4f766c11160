"""Why weft helped or did not, from what a run measured."""

import os
import re
from typing import NamedTuple

from . import costs, text
from .counters import BOUND_BY, Counts
from .profile import Profile
from .trial import Trial

TRAP_SECONDS = 3e-6  # A signal, on a machine where a system call takes a tenth of that.
NOTABLE = 0.05  # Of the processor time.
SMALL_SHARE = 0.2
HANDOFFS_MIN = 1000
SWITCHING = re.compile(
    r"(_*schedule|try_to_wake_up|kernel_clone|do_exit)_\[k\]|futex|sched_yield|lll_lock"
)

CAUSES = {
    "earlier_state": "state from before the first thread",
    "another_process": "another process's renice or taskset",
    "priority_inheritance": "a mutex that inherits priority",
    "other": "another call",
}
REMEDIES = {
    "sched_setaffinity|set_mempolicy": "turn off its pinning of threads; pin the whole process",
    "sched_set|setpriority|ioprio": "turn off its thread priorities; nice the whole process",
    "another_process": "set the priority or affinity before the program starts",
    "io_uring": "have it use epoll or plain I/O, not io_uring",
    "seccomp": "install the filter before the program starts, as systemd's SystemCallFilter= does",
    "": "see Bound threads in the manual's page on compatibility",
}


class Reason(NamedTuple):
    topic: str
    fact: str
    remedy: str = ""  # Only for what limits the gain.


def estimate_switching(switches: float, counts: Counts) -> float:
    """The seconds that kernel threads take for these switches, and to make the run's threads."""
    made = counts["gs_made"] - counts["gs_made_earlier"]
    return switches * costs.of_switch() + made * costs.of_thread()


def sampled_share(profile: Profile) -> float | None:
    stacks = profile.stacks()
    if not stacks or not profile.has_kernel:
        return None
    switching = (count for stack, count in stacks.items() if any(map(SWITCHING.search, stack)))
    return sum(switching) / stacks.total()


def describe_share(share: float, fact: str) -> Reason:
    if share >= SMALL_SHARE:
        return Reason("switching", f"{fact}, which is the part that weft can save")
    return Reason(
        "switching",
        f"{fact}, so saving all of that gives about {1 / (1 - share):.2f} times",
        "weft pays when threads switch often; try more threads or connections, or go without it",
    )


def explain_switching(native: Trial, on_weft: Trial, profile: Profile | None) -> list[Reason]:
    figures = native.figures
    share, how = sampled_share(profile) if profile else None, "by perf's samples"
    if share is None:
        if not figures.get("cpu_seconds") or "context_switches" not in figures:
            return []
        seconds = estimate_switching(figures["context_switches"], on_weft.counts)
        share = min(seconds, figures["system_seconds"]) / figures["cpu_seconds"]
        how = f"estimated from {figures['context_switches']:,.0f} switches"
    fact = f"kernel threads spent {min(share, 1):.0%} of their processor time on switching ({how})"
    return [describe_share(share, fact)]


def predict_switching(trial: Trial) -> list[Reason]:
    """From a run on weft alone."""
    switches = trial.counts["switches"]
    seconds = estimate_switching(switches, trial.counts)
    share = seconds / ((seconds + trial.figures.get("cpu_seconds", 0)) or 1)
    fact = f"its {switches:,} switches would take {share:.0%} of kernel threads' processor time"
    return [describe_share(share, fact)]


def bound_by_cause(counts: Counts) -> dict[str, int]:
    """The commonest first."""
    names = sorted((name for name in counts if name.startswith(BOUND_BY)), key=lambda n: -counts[n])
    return {name.removeprefix(BOUND_BY): counts[name] for name in names}


def is_mostly_bound(counts: Counts) -> bool:
    """A process's first thread, and a helper or two, mostly just wait for the rest."""
    others = max(counts["gs_made"] - counts["processes"], 1)
    return sum(bound_by_cause(counts).values()) >= (1 - SMALL_SHARE) * others


def explain_binding(counts: Counts) -> Reason:
    if not (bound := bound_by_cause(counts)):
        return Reason("binding", f"none of its {counts['gs_made']:,} threads was bound")
    causes = ", ".join(f"{count:,} by {CAUSES.get(cause, cause)}" for cause, count in bound.items())
    return Reason(
        "binding",
        f"{sum(bound.values()):,} of its {counts['gs_made']:,} threads were bound to kernel "
        f"threads, where they gain nothing: {causes}",
        next(remedy for calls, remedy in REMEDIES.items() if re.match(calls, next(iter(bound)))),
    )


def explain_traps(trial: Trial) -> Reason:
    traps, seconds = trial.counts["trapped_calls"], trial.figures.get("cpu_seconds")
    fact = f"{traps:,} of its system calls trapped" if traps else "no system call trapped"
    if not seconds or traps * TRAP_SECONDS < NOTABLE * seconds:
        return Reason("traps", f"{fact}, too few to matter" if traps and seconds else fact)
    return Reason(
        "traps",
        f"{fact}, which took about {min(traps * TRAP_SECONDS / seconds, 1):.0%} of the time",
        "calls from generated code, or from code without unwind tables, take a signal each; "
        "weft perf shows where they come from",
    )


def explain_delay(trial: Trial) -> Reason:
    counts, processors = trial.counts, len(os.sched_getaffinity(0))
    seconds = counts["delay_ns"] / 1e9
    waiting = seconds / trial.figures["wall_seconds"]
    fact = (
        f"threads waited {text.duration(seconds / max(counts['switches'], 1))} for a P at each "
        f"switch, and {waiting:,.1f} were waiting on average"
    )
    if waiting >= 0.5 and counts["procs"] < processors:
        remedy = f"GOMAXPROCS is {counts['procs']} on {processors} processors; try a higher one"
        return Reason("delay", fact, remedy)
    return Reason("delay", fact)


def explain_blocking(counts: Counts) -> list[Reason]:
    if counts["handoffs"] < max(SMALL_SHARE * counts["switches"], HANDOFFS_MIN):
        return []
    fact = (
        f"{counts['handoffs']:,} waits were in the kernel, at its usual cost, and "
        f"{counts['switches']:,} were switches in weft"
    )
    return [Reason("blocking", fact, "weft top shows which calls threads wait in")]


def explain_run(trial: Trial) -> list[Reason]:
    reasons = [explain_binding(trial.counts), explain_traps(trial), explain_delay(trial)]
    return reasons + explain_blocking(trial.counts)
