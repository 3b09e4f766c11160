"""glibc's own thread tests, built against the installed libc."""

import re
from pathlib import Path

from ..host import need, step
from .cache import build
from .runner import Test

ARGUMENTS = {
    "nptl/tst-cancel7": ["--command", "exec {self}"],
    "nptl/tst-cancelx7": ["--command", "exec {self}"],
    "nptl/tst-exec4": ["{self}"],
    "nptl/tst-oddstacklimit": ["--command", "{root}/pthread/tst-basic1"],
    "pthread/tst-umask1": ["/tmp/tst-umask1.temp"],
    "rt/tst-mqueue7": ["--", "{self}"],
}
CHANGE_THEIR_IDS = {"nptl/tst-setgroups", "nptl/tst-setuid1", "nptl/tst-setuid2"}


def unpack(work: Path) -> None:
    need("glibc-source", "xz-utils")
    (work / "src").mkdir()
    tarball = max(Path("/usr/src/glibc").glob("glibc-*.tar.xz"))
    step("tar", "-xf", tarball, "-C", work / "src", "--strip-components=1", "--no-same-owner")


def describe(name: str, root: Path) -> Test:
    words = ["{self}", *ARGUMENTS.get(name, [])]
    test = Test(f"glibc/{name}", [word.format(self=root / name, root=root) for word in words])
    if name in CHANGE_THEIR_IDS:
        test.uid = 0
    if re.fullmatch("pthread/tst-cancelx?[45]", name):
        test.cwd = str(root / "src/nptl")  # they open ./Makefile
    if re.fullmatch("pthread/tst-cleanupx?0", name):
        test.expect = re.escape((root / f"src/sysdeps/{name}.expect").read_text())
    return test


def prepare(names: list[str]) -> list[Test]:
    need("gcc", "g++", "make", "libc6-dev")
    root = build("glibc", names, unpack)
    return [describe(name, root) for name in names]
