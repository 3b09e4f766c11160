"""The loads of c/independent, whose parts share nothing."""

from pathlib import Path

from .sides import build_c

LOADS = {
    "pairs": "turns",
    "spawners": "threads",
    "sleepers": "wake-ups",
    "echo": "requests",
    "bursts": "tasks",
    "traps": "turns",
    "signals": "signals",
}
COMMON = ["pairs", "spawners", "sleepers", "echo", "bursts"]  # Go has these too


def build(directory: Path) -> str:
    return build_c(directory / "independent", "independent/*.c", "support.c", "loopback.c")


def confined(cpus: list[int], command: list[str]) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, cpus)), *command]
