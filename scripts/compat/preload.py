"""Putting a program under weft, and proving that weft takes over its threads."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .host import need, step

PROBE_TIMEOUT = 30
NOT_LOADED = "cannot be preloaded"  # the loader says this, then runs the program all the same


@dataclass(frozen=True)
class Library:
    original: Path
    copy: Path  # any user can read it, and no rebuild changes it during a run


@dataclass(frozen=True)
class Preload:
    """How the program under test runs. Without a library, it runs on kernel threads."""

    library: Library | None = None
    procs: int | None = None

    def settings(self, original: bool = False) -> list[str]:
        """Arguments for `env`. In strict mode a process that loads weft cannot leave it off."""
        if not self.library:
            return []
        procs = [f"GOMAXPROCS={self.procs}"] if self.procs else []
        path = self.library.original if original else self.library.copy
        return [*procs, "WEFT_STRICT=1", f"LD_PRELOAD={path}"]

    def command(self, *argv: object) -> list[str]:
        return ["env", *self.settings(), *map(str, argv)]

    def __str__(self) -> str:
        return f"GOMAXPROCS={self.procs or 'default'}" if self.library else "kernel threads"


def prove_active(library: Library) -> None:
    need("gcc", "libc6-dev")
    probe = library.copy.with_name("probe")
    step("gcc", "-O2", "-pthread", "-o", probe, Path(__file__).with_name("probe.c"))
    try:
        status = subprocess.call(Preload(library, 1).command(probe), timeout=PROBE_TIMEOUT)
    except subprocess.TimeoutExpired:
        sys.exit("weft does not run threads: the probe hung")
    if status:
        sys.exit(f"weft does not run threads: the probe ended with status {status}")


@contextmanager
def staged(original: Path | None) -> Iterator[Library | None]:
    """Yields the library once it has been seen to work, or None for no library."""
    if not original:
        yield None
        return
    # Not in /tmp, which the suites' jail hides.
    with tempfile.TemporaryDirectory(prefix="weft-library-", dir="/var/tmp") as directory:
        library = Library(original, Path(shutil.copy(original, directory)))
        library.copy.parent.chmod(0o755)
        library.copy.chmod(0o755)
        prove_active(library)
        yield library
