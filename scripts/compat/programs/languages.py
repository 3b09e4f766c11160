"""Language runtimes, each of which reaches threads in its own way."""

import hashlib
import signal

from .case import SOURCES, Case, check, equal
from .data import text


def cxx(case: Case) -> None:
    """std::thread with thread_local objects, exceptions in flight, futures and barriers."""
    case.threads = 256
    case.tool("g++", "-std=c++20", "-O2", "-pthread", "-o", "threads", SOURCES / "threads.cc")
    equal(case.run("./threads"), "sum=3264000 caught=25600 destroyed=256 once=1 wrong=0", "output")


def openmp(case: Case) -> None:
    """libgomp makes its futex calls itself, not through libc."""
    case.threads = 256
    case.tool("gcc", "-O2", "-fopenmp", "-o", "team", SOURCES / "team.c")
    case.env |= {"OMP_NUM_THREADS": "256", "OMP_DYNAMIC": "false"}
    equal(case.run("./team"), "team=256 primes=78498 critical=51200 fib=17711 wrong=0", "output")


def rust(case: Case) -> None:
    """Rust's locks use syscall(SYS_futex), and it reports a stack overflow from a handler."""
    case.threads = 256
    case.tool("rustc", "--edition=2021", "-O", SOURCES / "ring.rs")
    equal(case.run("./ring"), "sum=6653000 hops=51200 dropped=256 panics=1", "output")
    crash = case.start("./ring", "overflow")
    case.wait(crash, -signal.SIGABRT)
    report = crash.complaints()
    check("'deep'" in report and "overflowed its stack" in report, "overflow not reported")


def node(case: Case) -> None:
    """Eight workers do file I/O and compression on libuv's pool."""
    case.threads = 256
    case.env["UV_THREADPOOL_SIZE"] = "256"
    data = text(64 << 10)
    (case.dir / "data").write_bytes(data)
    want = f"files=512 terminated=1 {hashlib.sha256(data).hexdigest()}"
    equal(case.run("node", SOURCES / "workers.cjs"), want, "output")
