"""Test suites that others wrote, taken from Debian when first used.

SUITE.txt lists what runs. These stay out of it: tests that set the clock, signal foreign
processes, need real-time priority, fill the process table or the signal queue, use DNS or
unusual network families, link statically, read glibc's private structs, or fail natively.
"""

from collections.abc import Callable

from . import cpython, glibc, posix
from .runner import Test

# Each fetches and builds the named tests if need be, and says how to start them.
SUITES: dict[str, Callable[[list[str]], list[Test]]] = {
    "glibc": glibc.prepare,
    "posix": posix.prepare,
    "cpython": cpython.prepare,
}
