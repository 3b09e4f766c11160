"""Outcomes, and how they are printed and counted."""

import signal
from dataclasses import dataclass, field

from .preload import Preload

TAIL_LINES = 25


@dataclass
class Outcome:
    name: str
    seconds: float
    problem: str = ""  # empty for a pass
    note: str = ""
    output: str = ""
    hint: str = ""  # how to look into a failure


def describe_exit(status: int) -> str:
    """Takes a status as `subprocess` gives it: negative for a signal."""
    if status < 0:
        return f"killed by signal {-status}, {signal.strsignal(-status)}"
    return f"exit status {status}"


@dataclass
class Report:
    known: dict[str, str]  # name -> why it fails under weft
    verbose: bool
    passed: int = 0
    expected: int = 0
    failures: list[str] = field(default_factory=list)

    def add(self, outcome: Outcome, preload: Preload) -> None:
        name = outcome.name
        reason = self.known.get(name) if preload.library else None
        if not outcome.problem:
            self.passed += 1
            # A known difference may depend on GOMAXPROCS or on timing, so a pass is no error.
            note = "listed as a known difference" if reason else outcome.note
            if note or self.verbose:
                print(f"ok    {name:<26} {outcome.seconds:5.1f} s  {note}".rstrip(), flush=True)
        elif reason:
            self.expected += 1
            print(f"known {name}: {reason}", flush=True)
        else:
            self.failures.append(f"{name} ({preload})")
            print(f"FAIL  {name}: {outcome.problem}")
            for line in outcome.output.splitlines()[-TAIL_LINES:]:
                print(f"  | {line[:300]}")
            print(f"  {outcome.hint}", flush=True)

    def close(self) -> int:
        """Prints the totals and returns the exit status."""
        print()
        for failure in self.failures:
            print(f"failed: {failure}")
        if self.expected:
            print(f"{self.expected} failed as known-differences.txt expects")
        print(f"{self.passed} passed, {len(self.failures)} failed")
        return 1 if self.failures else 0
