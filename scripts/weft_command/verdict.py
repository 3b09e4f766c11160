"""What a set of runs shows."""

import signal
from dataclasses import dataclass, field
from statistics import median

from .metrics import Metric
from .trial import Trial

# With fewer, runs that do not overlap are too often chance: one time in three with two of each.
RUNS_MIN = 3
DIFFERENCE_MIN = 0.02


@dataclass
class Side:
    name: str
    procs: int | None
    trials: list[Trial] = field(default_factory=list)

    def values(self, figure: str) -> list[float]:
        return [trial.figures[figure] for trial in self.trials if figure in trial.figures]

    def median(self, figure: str) -> float:
        return median(self.values(figure))

    def spread(self, figure: str) -> float:
        """Half of the range, as a share of the median."""
        values, middle = self.values(figure), self.median(figure)
        return (max(values) - min(values)) / 2 / middle if middle else 0

    def middle_trial(self, figure: str) -> Trial:
        return sorted(self.trials, key=lambda trial: trial.figures[figure])[len(self.trials) // 2]

    def endings(self) -> set[str]:
        return {ending(trial) for trial in self.trials}


@dataclass(frozen=True)
class Goal:
    """The figure that the verdict goes by."""

    figure: str
    name: str
    is_higher_better: bool

    def gain(self, side: Side, other: Side) -> float:
        ours, theirs = side.median(self.figure), other.median(self.figure)
        return ours / theirs if self.is_higher_better else theirs / ours


WALL_TIME = Goal("wall_seconds", "wall time", is_higher_better=False)
THROUGHPUT = Goal("throughput", "throughput", is_higher_better=True)


def choose_goal(sides: list[Side], metric: Metric | None) -> Goal:
    if metric:
        return Goal("metric", "the metric", metric.is_higher_better)
    return THROUGHPUT if any(side.values("throughput") for side in sides) else WALL_TIME


def describe_status(status: int) -> str:
    return f"exit status {status}" if status >= 0 else f"signal {-status}"


def ending(trial: Trial) -> str:
    text = describe_status(trial.status)
    if trial.load_status is None:
        return text
    return f"{text} (load: {describe_status(trial.load_status)})"


def has_failed(trial: Trial) -> bool:
    if trial.was_stopped:
        return False
    if trial.load_status is None:
        return trial.status != 0
    return trial.load_status != 0 or trial.status not in (0, -signal.SIGTERM, 128 + signal.SIGTERM)


def describe_errors(side: Side) -> list[str]:
    errors = sum(side.values("errors"))
    return [f"The output on {side.name} reports errors: {errors:,.0f}."] if errors else []


def find_faults(kernel: Side, wefts: list[Side], goal: Goal) -> list[str]:
    """What makes the figures no fair comparison."""
    faults = []
    for side in kernel, *wefts:
        if missing := sum(not trial.figures.get(goal.figure) for trial in side.trials):
            faults.append(f"{missing} of the runs on {side.name} gave no figure for {goal.name}.")
    for side in wefts:
        faults += describe_errors(side)
        if len(side.endings() | kernel.endings()) > 1:
            faults.append(
                f"The exit status differs: {', '.join(sorted(kernel.endings()))} on kernel "
                f"threads, but {', '.join(sorted(side.endings()))} on {side.name}."
            )
        if idle := [trial for trial in side.trials if not trial.was_active]:
            reason = idle[0].obstacle or "the program made no thread, or did not load weft"
            faults.append(
                f"weft never became active in {len(idle)} of {len(side.trials)} runs "
                f"of {side.name}: {reason}."
            )
    return faults


def find_failure(sides: list[Side]) -> list[str]:
    for side in sides:
        for trial in filter(has_failed, side.trials):
            said = f" It said:\n{trial.last_words}" if trial.last_words else ""
            return [f"A run on {side.name} ended with {ending(trial)}.{said}"]
    return []


def best_of(wefts: list[Side], goal: Goal) -> Side:
    return max(wefts, key=lambda side: goal.gain(side, wefts[0]))


def differ(one: Side, other: Side, figure: str) -> bool:
    low, high = sorted((one, other), key=lambda side: side.median(figure))
    is_apart = max(low.values(figure)) < min(high.values(figure))
    return is_apart and high.median(figure) > low.median(figure) * (1 + DIFFERENCE_MIN)


def have(figure: str, *sides: Side) -> bool:
    return all(side.values(figure) and side.median(figure) for side in sides)


def describe_gain(gain: float, goal: Goal) -> str:
    times = f"{gain:.{1 if gain >= 10 else 2}f} times"
    if goal is not WALL_TIME:
        what = "the throughput of" if goal is THROUGHPUT else "as good by the metric as"
        return f"weft is {'faster' if gain > 1 else 'slower'}: {times} {what} kernel threads."
    if gain > 1:
        return f"weft is faster: {gain:.2f} times the speed of kernel threads."
    return f"weft is slower: it takes {1 / gain:.2f} times as long."


def describe_latency(kernel: Side, best: Side) -> str:
    for rank in "p99", "p95":
        if have(figure := f"{rank}_seconds", kernel, best):
            ratio = best.median(figure) / kernel.median(figure)
            if not differ(kernel, best, figure):
                return f" Its {rank} latency is within the noise."
            change = "longer" if ratio > 1 else "shorter"
            return f" Its {rank} latency is {max(ratio, 1 / ratio):.2f} times {change}."
    return ""


def describe_processor_time(kernel: Side, best: Side, goal: Goal) -> str:
    figure, each = "cpu_seconds", ""
    if goal is THROUGHPUT:
        figure, each = "cpu_seconds_each", " for each operation"
    if not have(figure, kernel, best) or not differ(kernel, best, figure):
        return ""
    change = best.median(figure) / kernel.median(figure) - 1
    return f" It uses {abs(change):.0%} {'more' if change > 0 else 'less'} processor time{each}."


def judge(kernel: Side, wefts: list[Side], goal: Goal = WALL_TIME) -> tuple[str, str]:
    """One word for scripts, and a sentence."""
    if find_faults(kernel, wefts, goal):
        return "invalid", "No verdict: these runs do not compare like with like."
    if len(kernel.trials) < RUNS_MIN:
        return "unknown", f"No verdict: it takes {RUNS_MIN} runs to tell a difference from noise."
    best = best_of(wefts, goal)
    if differ(kernel, best, goal.figure):
        gain = goal.gain(best, kernel)
        word, text = "faster" if gain > 1 else "slower", describe_gain(gain, goal)
    else:
        word, text = "same", f"No clear difference in {goal.name}: it is within the noise."
    text += describe_latency(kernel, best) + describe_processor_time(kernel, best, goal)
    if len(wefts) > 1:
        is_clear = all(differ(best, side, goal.figure) for side in wefts if side is not best)
        text += (
            f"\nBest: GOMAXPROCS={best.procs}{'' if is_clear else ', but not beyond the noise'}."
        )
    return word, text
