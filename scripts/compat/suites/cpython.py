"""CPython's tests of threads, signals, sockets and processes. A name is MODULE.CLASS."""

from pathlib import Path

from ..host import PYTHON, need
from .runner import Test

# A class whose tests were all skipped reports success too, hence the "ok".
PASSED = r"(?ms)\bok$.*^(Tests result|Result): SUCCESS$"


def describe(name: str) -> Test:
    module = name.rpartition(".")[0]
    # regrtest, unlike unittest, keeps tests off the network. This module skips itself without
    # the flag, though it uses only loopback.
    flags = ["-u", "network"] if module == "test_socketserver" else []
    command = [PYTHON, "-E", "-m", "test", "-v", *flags, module, "-m", f"*.{name}.*"]
    return Test(f"cpython/{name}", command, expect=PASSED)


def prepare(names: list[str]) -> list[Test]:
    need("python3")
    need(f"lib{Path(PYTHON).resolve().name}-testsuite")
    return [describe(name) for name in names]
