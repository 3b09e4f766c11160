"""Programs written to load a scheduler."""

from .case import Case, Figure, check, equal, number_after


def sysbench(case: Case, test: str, options: str, events: int) -> float:
    """Returns the seconds that the test took."""
    case.threads = 256
    report = case.run("sysbench", test, "--threads=256", *options.split(), "run")
    equal(number_after("number of events:", report), events, "events")
    return number_after("total time:", report)


def sysbench_threads(case: Case) -> None:
    """Threads call sched_yield while they hold one of eight mutexes."""
    options = "--thread-yields=100 --thread-locks=8 --events=4000 --time=0"
    case.figures.append(Figure("events/s", 4000 / sysbench(case, "threads", options, 4000)))


def sysbench_mutex(case: Case) -> None:
    """Threads contend for sixteen mutexes. A thread's whole run is one event."""
    options = "--mutex-num=16 --mutex-locks=20000 --mutex-loops=500"
    case.figures.append(Figure("locks/s", 256 * 20000 / sysbench(case, "mutex", options, 256)))


def hackbench(case: Case) -> None:
    """Threads block on socket pairs, then on pipes. A receiver ends only with every byte read."""
    groups, pairs, loops = 8, 20, 200
    case.threads = groups * 2 * pairs
    for kind in "socket", "pipe":
        flags = ["--pipe"] if kind == "pipe" else []
        process = case.start("hackbench", "-T", "-g", groups, "-l", loops, *flags)
        report = case.wait(process)
        equal(process.complaints(), "", "complaints")
        check(f"{case.threads} tasks" in report, "wrong task count")
        messages = groups * pairs * pairs * loops
        case.figures.append(Figure(f"{kind} msg/s", messages / number_after("Time:", report)))
