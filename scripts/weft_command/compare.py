"""weft compare."""

import json
import signal
import sys
from argparse import Namespace

from . import (
    Failure,
    binary,
    explain,
    output,
    page,
    perf_tool,
    preload,
    profile,
    report,
    shifts,
    trial,
    verdict,
)
from .report import Outcome
from .shifts import Profiled
from .verdict import Side


def environment_of(side: Side, kernel: Side) -> dict[str, str]:
    if side is kernel:
        return preload.native_environment()
    return preload.weft_environment(side.procs) | {"WEFT_STATS": "2"}


def take_turns(plan: trial.Plan, sides: list[Side], runs: int) -> None:
    turns = [(side, environment_of(side, sides[0])) for side in sides]
    for run in range(1, runs + 1):
        # The order alternates, so that a drift in the machine's speed favours neither side.
        for side, environment in turns if run % 2 else reversed(turns):
            print(f"run {run} of {runs}, {side.name}: ", end="", file=sys.stderr, flush=True)
            side.trials.append(trial.measure(plan, environment))
            print(f"{side.values('wall_seconds')[-1]:.3f} s", file=sys.stderr)


def take_profile(plan: trial.Plan, side: Side, kernel: Side) -> Profiled:
    """In a run of its own, since recording slows a program down."""
    print(f"profile, {side.name}", file=sys.stderr, flush=True)
    with profile.recording() as recorder:
        run = trial.measure(plan, environment_of(side, kernel), recorder)
        return Profiled(side.name, run, recorder.read())


def conclude(plan: trial.Plan, sides: list[Side], wants_profiles: bool) -> Outcome:
    kernel, *wefts = sides
    goal = verdict.choose_goal(sides, plan.metric)
    warnings = verdict.find_faults(kernel, wefts, goal) + verdict.find_failure(sides)
    warnings += verdict.describe_errors(kernel)
    outcome = Outcome(plan, sides, goal, *verdict.judge(kernel, wefts, goal), warnings)
    if outcome.word == "invalid":
        return outcome
    outcome.best = best = verdict.best_of(wefts, goal)
    if wants_profiles:
        outcome.profiles = [take_profile(plan, side, kernel) for side in (kernel, best)]
        outcome.shifts = shifts.find(*outcome.profiles)
        if not outcome.profiles[0].profile.has_kernel:
            warnings.append(profile.USER_MODE_ONLY)
    native, on_weft = kernel.middle_trial(goal.figure), best.middle_trial(goal.figure)
    if "delay_ns" in on_weft.counts:  # A script may have changed WEFT_STATS.
        sampled = outcome.profiles[0].profile if wants_profiles else None
        outcome.reasons = explain.explain_switching(native, on_weft, sampled)
        outcome.reasons += explain.explain_run(on_weft)
    if outcome.word == "slower" and not any(reason.remedy for reason in outcome.reasons):
        remedy = "try other values of GOMAXPROCS with -p, and see where time went with --profile"
        outcome.reasons.append(explain.Reason("other", "none of that explains the loss", remedy))
    return outcome


def main(options: Namespace) -> int:
    if obstacle := binary.find_obstacle(options.command[0]):
        raise Failure(obstacle.fact)
    if (problem := perf_tool.problem()) and options.profile:
        raise Failure(f"--profile needs perf: {problem}")
    if options.html:
        output.check(options.html)
        page.check_tools(options.profile)
    trial.unwind_on_signals()
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    wefts = [Side(f"weft -p {procs}", procs) for procs in options.procs or []]
    sides = [Side("kernel threads", None), *(wefts or [Side("weft", None)])]
    plan = trial.Plan(
        options.command, options.load, options.ready, use_perf=not problem, metric=options.metric
    )
    take_turns(plan, sides, options.runs)
    outcome = conclude(plan, sides, options.profile)
    if problem:
        outcome.warnings.append(f"Some counters are left out: {problem}.")
    try:
        if options.html:
            output.write(options.html, page.render(outcome))
    finally:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        as_json = options.json
        print(json.dumps(report.record(outcome), indent=2) if as_json else report.as_text(outcome))
    return int(outcome.word == "invalid")
