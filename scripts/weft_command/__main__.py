"""The command line."""

import argparse
import signal
import sys
from importlib import import_module

from . import VERSION, Failure


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def positives(text: str) -> list[int]:
    return list(dict.fromkeys(positive(part) for part in text.split(",")))


def metric(text: str) -> object:
    try:
        return import_module(".metrics", __package__).parse_metric(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="weft",
        description="Run a program's threads on an M:N scheduler, and see what that changes.",
        epilog="See also: weft ACTION --help, man weft",
    )
    parser.add_argument("--version", action="version", version=f"weft {VERSION}")
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)

    def add(name: str, usage: str, summary: str) -> argparse.ArgumentParser:
        action = actions.add_parser(
            name, prog=f"weft {name}", usage=f"%(prog)s {usage}", help=summary, description=summary
        )
        if "CMD" in usage:
            action.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
        return action

    run = add("run", "[OPTION...] -- CMD [ARG...]", "run a program on weft")
    run.add_argument("-p", "--procs", type=positive, metavar="N", help="set GOMAXPROCS")
    run.add_argument("--stats", action="store_true", help="print the scheduler's counts at exit")
    run.add_argument("--trace", metavar="FILE", help="write a timeline for Perfetto; %%p: the pid")
    run.add_argument(
        "--no-children", action="store_true", help="keep weft out of the programs that CMD runs"
    )

    compare = add(
        "compare", "[OPTION...] -- CMD [ARG...]", "measure a program with and without weft"
    )
    compare.add_argument(
        "-p", "--procs", type=positives, metavar="N,N", help="the values of GOMAXPROCS to try"
    )
    compare.add_argument(
        "-n", "--runs", type=positive, default=5, metavar="RUNS", help="runs of each (default 5)"
    )
    compare.add_argument("--json", action="store_true", help="print every figure as JSON")
    compare.add_argument(
        "--metric",
        type=metric,
        metavar="higher|lower:REGEX",
        help="judge by the number that REGEX's group finds in the output",
    )
    compare.add_argument(
        "--load", metavar="SHELL", help="CMD is a server: measure it while this command runs"
    )
    compare.add_argument(
        "--ready",
        metavar="SHELL",
        help="start the load once this succeeds (default: once the server listens)",
    )

    add("doctor", "[CMD]", "check whether weft can work on this machine and this program")

    ps = add("ps", "[OPTION...] PID", "list the threads of a process that runs on weft")
    ps.add_argument("pid", type=positive, metavar="PID")
    ps.add_argument("-s", "--stacks", action="store_true", help="add stacks; needs gdb")
    ps.add_argument("-g", "--id", type=positive, help="show only this thread")
    return parser


def main() -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    parser = make_parser()
    options = parser.parse_args()
    if getattr(options, "command", [])[:1] == ["--"]:
        del options.command[0]
    if options.action in ("run", "compare") and not options.command:
        parser.error(f"{options.action} needs a command")
    if options.action == "compare" and options.ready and not options.load:
        parser.error("--ready needs --load")
    try:
        # Only the one that is needed, so that `weft run` starts quickly.
        return int(import_module(f".{options.action}", __package__).main(options))
    except Failure as failure:
        print(f"weft: {failure}", file=sys.stderr)
        return failure.status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


sys.exit(main())
