"""What a set of runs shows."""

import signal
from dataclasses import dataclass, field
from statistics import median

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

    def endings(self) -> set[str]:
        return {ending(trial) for trial in self.trials}


def describe_status(status: int) -> str:
    return f"exit status {status}" if status >= 0 else f"signal {-status}"


def ending(trial: Trial) -> str:
    text = describe_status(trial.status)
    if trial.load_status is None:
        return text
    return f"{text} (load: {describe_status(trial.load_status)})"


def has_failed(trial: Trial) -> bool:
    if trial.load_status is None:
        return trial.status != 0
    return trial.load_status != 0 or trial.status not in (0, -signal.SIGTERM, 128 + signal.SIGTERM)


def find_faults(kernel: Side, wefts: list[Side]) -> list[str]:
    """What makes the figures no fair comparison."""
    faults = []
    for side in wefts:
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


def best_of(wefts: list[Side]) -> Side:
    return min(wefts, key=lambda side: side.median("wall_seconds"))


def differ(one: Side, other: Side, figure: str) -> bool:
    low, high = sorted((one, other), key=lambda side: side.median(figure))
    is_apart = max(low.values(figure)) < min(high.values(figure))
    return is_apart and high.median(figure) > low.median(figure) * (1 + DIFFERENCE_MIN)


def judge(kernel: Side, wefts: list[Side]) -> tuple[str, str]:
    """One word for scripts, and a sentence."""
    if find_faults(kernel, wefts):
        return "invalid", "No verdict: these runs do not compare like with like."
    if len(kernel.trials) < RUNS_MIN:
        return "unknown", f"No verdict: it takes {RUNS_MIN} runs to tell a difference from noise."
    best = best_of(wefts)
    ratio = best.median("wall_seconds") / kernel.median("wall_seconds")
    if not differ(kernel, best, "wall_seconds"):
        word, text = "same", "No clear difference in wall time: it is within the noise."
    elif ratio < 1:
        word, text = "faster", f"weft is faster: {1 / ratio:.2f} times the speed of kernel threads."
    else:
        word, text = "slower", f"weft is slower: it takes {ratio:.2f} times as long."
    cpu = "cpu_seconds"
    if kernel.values(cpu) and best.values(cpu) and kernel.median(cpu) and differ(kernel, best, cpu):
        change = best.median(cpu) / kernel.median(cpu) - 1
        text += f" It uses {abs(change):.0%} {'more' if change > 0 else 'less'} processor time."
    if len(wefts) > 1:
        is_clear = all(differ(best, side, "wall_seconds") for side in wefts if side is not best)
        text += (
            f"\nBest: GOMAXPROCS={best.procs}{'' if is_clear else ', but not beyond the noise'}."
        )
    return word, text
