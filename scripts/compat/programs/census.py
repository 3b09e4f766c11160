"""Watches the program under test from outside, to prove that weft runs its threads."""

import threading
from contextlib import suppress
from pathlib import Path

from .case import Case, Failure, check, number_after
from .processes import family

INTERVAL = 0.01
FEWEST_FOR_A_CEILING = 100  # below this, weft's own kernel threads blur the difference


class Census:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.peak = 0  # kernel threads in any one process
        self.has_library: dict[int, bool] = {}  # by id of a process that was seen with threads
        self.done = threading.Event()
        self.watcher = threading.Thread(target=self.watch)

    def __enter__(self) -> "Census":
        self.watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.done.set()
        self.watcher.join()

    def watch(self) -> None:
        while not self.done.wait(INTERVAL):
            for pid in family(self.case.tested):
                with suppress(OSError, Failure):  # it ended meanwhile
                    self.sample(pid)

    def sample(self, pid: int) -> None:
        threads = int(number_after("Threads:", Path(f"/proc/{pid}/status").read_text()))
        self.peak = max(self.peak, threads)
        library = self.case.preload.library
        if library and threads > 1 and pid not in self.has_library:
            maps = Path(f"/proc/{pid}/maps").read_text(errors="replace")
            if "[stack]" in maps:  # an exit cuts the list short, and this comes after libraries
                self.has_library[pid] = str(library.copy.resolve()) in maps

    def verify(self) -> None:
        """Under weft a program stays below a quarter of its threads; natively it must not."""
        check(all(self.has_library.copy().values()), "a process made threads without the library")
        if self.case.threads < FEWEST_FOR_A_CEILING:
            return
        ceiling = self.case.threads // 4
        if self.case.preload.library:
            check(
                self.peak <= ceiling, f"right results, but {self.peak} kernel threads > {ceiling}"
            )
        else:
            check(self.peak > ceiling, f"{self.peak} native threads are too few to prove anything")
