"""The command line."""

import argparse
import re
import signal
import sys
from argparse import ArgumentParser as Parser
from importlib import import_module

from . import VERSION, Failure


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def positives(text: str) -> list[int]:
    return list(dict.fromkeys(positive(part) for part in text.split(",")))


def seconds(text: str) -> float:
    if not re.fullmatch(r"\d{0,6}\.?\d{1,6}", text) or not float(text):
        raise argparse.ArgumentTypeError(f"expected a number of seconds above 0, not {text!r}")
    return float(text)


def metric(text: str) -> object:
    try:
        return import_module(".metrics", __package__).parse_metric(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def add_run(run: Parser) -> None:
    run.add_argument("-p", "--procs", type=positive, metavar="N", help="set GOMAXPROCS")
    run.add_argument("--stats", action="store_true", help="print the scheduler's counts at exit")
    run.add_argument("--trace", metavar="FILE", help="write a timeline for Perfetto; %%p: the pid")
    run.add_argument(
        "--no-children", action="store_true", help="keep weft out of the programs that CMD runs"
    )


def add_load(action: Parser) -> None:
    action.add_argument(
        "--load", metavar="SHELL", help="CMD is a server: measure it while this command runs"
    )
    action.add_argument(
        "--ready",
        metavar="SHELL",
        help="start the load once this succeeds (default: once the server listens)",
    )


def add_compare(compare: Parser) -> None:
    add = compare.add_argument
    add("-p", "--procs", type=positives, metavar="N,N", help="the values of GOMAXPROCS to try")
    add("-n", "--runs", type=positive, default=5, metavar="RUNS", help="runs of each (default 5)")
    add("--json", action="store_true", help="print every figure as JSON")
    add(
        "--metric",
        type=metric,
        metavar="higher|lower:REGEX",
        help="judge by the number that REGEX's group finds in the output",
    )
    add("--profile", action="store_true", help="add a run of each side under perf record")
    add("--html", metavar="FILE", help="also write the result as one self-contained page")
    add_load(compare)


def add_doctor(doctor: Parser) -> None:
    add = doctor.add_argument
    add("--run", action="store_true", help="run CMD briefly, and say what will limit the gain")
    add(
        "-d",
        "--duration",
        type=seconds,
        metavar="S",
        help="stop it then (default 3; a load: never)",
    )
    add_load(doctor)


def add_ps(ps: Parser) -> None:
    ps.add_argument("-s", "--stacks", action="store_true", help="add stacks; needs gdb")
    ps.add_argument("-g", "--id", type=positive, help="show only this thread")


def add_top(top: Parser) -> None:
    add = top.add_argument
    add("--once", action="store_true", help="measure for one interval, print and exit")
    add("--json", action="store_true", help="print each interval as one line of JSON")
    add("--group", action="store_true", help="add up the threads that share a name")
    add("-i", "--interval", type=seconds, default=1, metavar="S", help="in seconds (default 1)")
    add("-n", "--limit", type=positive, metavar="N", help="rows (default: a screenful, or 20)")


def add_stats(stats: Parser) -> None:
    add = stats.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print JSON")
    add("--prometheus", action="store_true", help="print Prometheus's text format")


def add_procs(procs: Parser) -> None:
    procs.add_argument("procs", type=positive, nargs="?", metavar="N", help="the new value")


def add_perf(perf: Parser) -> None:
    add = perf.add_argument
    add("-p", "--pid", type=positive, help="record this process; the same as PID")
    add(
        "-d", "--duration", type=seconds, metavar="S", help="stop then (default: at Ctrl-C or exit)"
    )
    add(
        "-F",
        "--frequency",
        type=positive,
        metavar="HZ",
        help="samples a second (default: up to 499)",
    )
    add("-o", "--output", default="weft.folded", metavar="FILE", help="default: %(default)s")
    add("--group", action="store_true", help="add up the threads that share a name")
    add("-n", "--limit", type=positive, default=20, metavar="N", help="rows (default 20)")


WITH_COMMAND, WITH_PID = "[OPTION...] -- CMD [ARG...]", "[OPTION...] PID"
ACTIONS = {
    "run": (add_run, WITH_COMMAND, "run a program on weft"),
    "compare": (add_compare, WITH_COMMAND, "measure a program with and without weft"),
    "doctor": (
        add_doctor,
        "[OPTION...] [-- CMD [ARG...]]",
        "check whether weft can work on this machine and this program",
    ),
    "ps": (add_ps, WITH_PID, "list the threads of a process that runs on weft"),
    "top": (add_top, WITH_PID, "show a process's threads by their use of the processors"),
    "stats": (add_stats, WITH_PID, "show a process's counters, delays and bound threads"),
    "procs": (add_procs, "PID [N]", "show or change a process's GOMAXPROCS"),
    "perf": (
        add_perf,
        "[OPTION...] (PID | -- CMD [ARG...])",
        "profile a program's own threads, and write folded stacks",
    ),
}


def make_parser() -> Parser:
    parser = Parser(
        prog="weft",
        description="Run a program's threads on an M:N scheduler, and see what that changes.",
        epilog="See also: weft ACTION --help, man weft",
    )
    parser.add_argument("--version", action="version", version=f"weft {VERSION}")
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    for name, (add_options, usage, summary) in ACTIONS.items():
        action = actions.add_parser(
            name, prog=f"weft {name}", usage=f"%(prog)s {usage}", help=summary, description=summary
        )
        if "CMD" in usage:
            action.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
        else:
            action.add_argument("pid", type=positive, metavar="PID")
        add_options(action)
    return parser


def parse_options() -> argparse.Namespace:
    parser = make_parser()
    options = parser.parse_args()
    action, command = options.action, getattr(options, "command", [])
    if command[:1] == ["--"]:
        del command[0]
    elif action == "perf" and command and command[0].isdecimal():
        options = parser.parse_args([*sys.argv[1 : -len(command)], "--pid", *command])
        command = options.command
    if action == "perf" and bool(options.pid) == bool(command):
        parser.error("perf needs a PID or a command")
    if not command and (action in ("run", "compare") or getattr(options, "run", False)):
        parser.error(f"{action} needs a command")
    if getattr(options, "ready", None) and not options.load:
        parser.error("--ready needs --load")
    if action == "doctor" and (options.load or options.duration) and not options.run:
        parser.error("--load and --duration need --run")
    return options


def main() -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    options = parse_options()
    try:
        # Only the one that is needed, so that `weft run` starts quickly.
        return int(import_module(f".{options.action}", __package__).main(options))
    except Failure as failure:
        print(f"weft: {failure}", file=sys.stderr)
        return failure.status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


sys.exit(main())
