"""What kernel threads cost on this machine, in seconds of processor time."""

import resource
import threading
import time
from functools import cache

TURNS, THREADS = 5000, 300


def count_switches() -> int:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_nvcsw + usage.ru_nivcsw


@cache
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
def of_thread() -> float:
    """To make one and end it. Python adds some, which the caller's cap takes off again."""
    start = time.process_time()
    for _ in range(THREADS):
        thread = threading.Thread()
        thread.start()
        thread.join()
    return (time.process_time() - start) / THREADS
