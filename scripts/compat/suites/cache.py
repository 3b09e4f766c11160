"""Where the suites' sources and binaries are kept between runs."""

import fcntl
import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from ..host import processors

HERE = Path(__file__).resolve().parent
CACHE = Path("/var/tmp/weft-compat")  # not under $HOME, because `nobody` has to read it


def directory_for(suite: str) -> Path:
    """A new recipe or a new libc gets a new directory, so that nothing stale is ever run."""
    CACHE.mkdir(exist_ok=True)
    if CACHE.lstat().st_uid != 0:
        sys.exit(f"{CACHE} does not belong to root, who would run what is in it")
    recipe = (HERE / f"{suite}.mk").read_text() + (HERE / f"{suite}-compat.h").read_text()
    key = hashlib.sha256(f"{recipe}{os.confstr('CS_GNU_LIBC_VERSION')}".encode()).hexdigest()
    root = CACHE / f"{suite}-{key[:8]}"
    root.mkdir(exist_ok=True)
    return root


def build(suite: str, names: list[str], unpack: Callable[[Path], None]) -> Path:
    """Makes `names` with SUITE.mk. `unpack` creates src/ in the directory that it is given."""
    root = directory_for(suite)
    with open(root / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (root / "src").exists():
            print(f"fetching the {suite} suite into {root}", flush=True)
            with tempfile.TemporaryDirectory(dir=root) as work:
                unpack(Path(work))
                Path(work, "src").rename(root / "src")
        if missing := [name for name in names if not (root / name).exists()]:
            print(f"building {len(missing)} of its tests", flush=True)
            # A test that does not build fails by itself later; the others still run.
            make = ["make", "-sk", f"-j{len(processors())}", "-f", f"{HERE}/{suite}.mk", *missing]
            subprocess.call(make, cwd=root, env=os.environ | {"MAKEFLAGS": ""})
    return root
