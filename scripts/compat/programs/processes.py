"""The processes that a case starts. Each leads a session, by which its descendants are found."""

import os
import signal
import subprocess
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path


class Process(subprocess.Popen[bytes]):
    """A process whose output goes to files, which outlive it if the case fails."""

    def __init__(
        self, name: str, argv: list[str], env: dict[str, str], out: Path, err: Path
    ) -> None:
        self.name, self.out, self.err = name, out, err
        with open(out, "wb") as stdout, open(err, "wb") as stderr:
            super().__init__(
                argv,
                cwd=err.parent,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )

    def output(self) -> str:
        return self.out.read_text(errors="replace").strip()

    def complaints(self) -> str:
        return self.err.read_text(errors="replace").strip()


def family(leaders: Collection[int]) -> Iterator[int]:
    """Yields the given processes and their descendants, orphaned or not."""
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(OSError):
            if os.getsid(pid) in leaders:
                yield pid


def end_all(processes: list[Process]) -> None:
    for pid in family({process.pid for process in processes}):
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)
    for process in processes:
        process.wait()
