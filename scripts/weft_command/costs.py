"""What kernel threads cost on this machine, in seconds of processor time."""

import os
import resource
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

TURNS, THREADS = 5000, 300


@contextmanager
def on_one_processor() -> Iterator[None]:
    """As under load. Waking an idle processor costs several times as much."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def count_switches() -> int:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_nvcsw + usage.ru_nivcsw


@cache
@on_one_processor()
def of_switch() -> float:
    """Two threads take turns, and each wakes the other from a futex."""
    locks = threading.Lock(), threading.Lock()
    locks[1].acquire()

    def take_turns(own: int) -> None:
        for _ in range(TURNS):
            locks[own].acquire()
            locks[1 - own].release()

    other = threading.Thread(target=take_turns, args=[1], daemon=True)
    start, switches = time.process_time(), count_switches()
    other.start()
    take_turns(0)
    other.join()
    return (time.process_time() - start) / max(count_switches() - switches, TURNS)


@cache
@on_one_processor()
def of_thread() -> float:
    """To make one and end it. Python's own work makes this err upward."""
    start = time.process_time()
    for _ in range(THREADS):
        thread = threading.Thread()
        thread.start()
        thread.join()
    return (time.process_time() - start) / THREADS
