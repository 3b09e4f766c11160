"""weft compare."""

import json
import signal
import sys
from argparse import Namespace

from . import Failure, binary, perf, preload, report, trial, verdict
from .verdict import Side


def take_turns(plan: trial.Plan, sides: list[Side], runs: int) -> None:
    environments = [preload.native_environment()]
    environments += [
        preload.weft_environment(side.procs) | {"WEFT_STATS": "1"} for side in sides[1:]
    ]
    turns = list(zip(sides, environments, strict=True))
    for run in range(1, runs + 1):
        # The order alternates, so that a drift in the machine's speed favours neither side.
        for side, environment in turns if run % 2 else reversed(turns):
            print(f"run {run} of {runs}, {side.name}: ", end="", file=sys.stderr, flush=True)
            side.trials.append(trial.measure(plan, environment))
            print(f"{side.values('wall_seconds')[-1]:.3f} s", file=sys.stderr)


def main(options: Namespace) -> int:
    if obstacle := binary.find_obstacle(options.command[0]):
        raise Failure(obstacle.fact)
    # The program has a session of its own, so only unwinding ends it.
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    problem = perf.problem()
    kernel = Side("kernel threads", None)
    wefts = [Side(f"weft -p {procs}", procs) for procs in options.procs or []]
    wefts = wefts or [Side("weft", None)]
    sides = [kernel, *wefts]
    plan = trial.Plan(
        options.command, options.load, options.ready, use_perf=not problem, metric=options.metric
    )
    take_turns(plan, sides, options.runs)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)

    goal = verdict.choose_goal(sides, options.metric)
    warnings = verdict.find_faults(kernel, wefts, goal) + verdict.find_failure(sides)
    warnings += verdict.describe_errors(kernel)
    if problem:
        warnings.append(f"Some counters are left out: {problem}.")
    word, summary = verdict.judge(kernel, wefts, goal)
    if options.json:
        result = {
            "command": options.command,
            "verdict": word,
            "summary": summary,
            "judged_by": goal.figure,
            "best_procs": None if word == "invalid" else verdict.best_of(wefts, goal).procs,
            "warnings": warnings,
            "sides": report.records(sides),
        }
        print(json.dumps(result, indent=2))
    else:
        print(f"\n{report.table(sides)}\n")
        exception = f", except for {goal.name}" if goal.is_higher_better else ""
        print(f"Medians, ± half of the range. A ratio below 1 is in weft's favour{exception}.")
        print(*warnings, summary, sep="\n")
    return int(word == "invalid")
