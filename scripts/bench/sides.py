"""Builds the workloads, and runs one on kernel threads, under weft, in Go or on bare epoll."""

import resource
import shutil
import subprocess
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from ..compat.host import need, processors, step
from ..compat.preload import Library, Preload
from ..compat.programs.case import Failure, check
from ..compat.report import describe_exit
from .sampling import alternate, median

HERE = Path(__file__).resolve().parent
C_FLAGS = "-std=gnu11", "-D_GNU_SOURCE", "-O2", "-g", "-Wall", "-Wextra", "-Werror", "-pthread"
TIMEOUT = 120
IN_C = ("kernel", "weft")
ALL = (*IN_C, "go")

Costs = dict[str, float]  # by side


def build_c(program: Path, *sources: str) -> str:
    """Each of `sources` is a glob in c/. Returns the program's full path."""
    need("gcc", "libc6-dev")
    program.parent.mkdir(parents=True, exist_ok=True)
    files = (file for source in sources for file in sorted(HERE.glob(f"c/{source}")))
    step("gcc", *C_FLAGS, "-o", program, *files)
    return str(program.resolve())


def c_commands(program: str, library: Library | None) -> dict[str, list[str]]:
    return {"kernel": [program]} | ({"weft": Preload(library).command(program)} if library else {})


def run(command: list[str], text: bytes = b"") -> float:
    try:
        done = subprocess.run(command, input=text, stdout=subprocess.PIPE, timeout=TIMEOUT)
    except subprocess.TimeoutExpired:
        raise Failure(f"timed out after {TIMEOUT} s") from None
    check(done.returncode == 0, describe_exit(done.returncode))
    return float(done.stdout.split()[0])


def run_pair(server: list[str], client: list[str]) -> float:
    """Returns the server's cost. Each gets a processor, so that neither pays for the other."""
    first, last = (["taskset", "-c", str(processors()[i])] for i in (0, -1))
    # `timeout` also bounds the wait for the port, and passes SIGTERM on.
    limit = ["timeout", "--kill-after=1", str(TIMEOUT)]
    with subprocess.Popen([*limit, *first, *server], stdout=subprocess.PIPE) as process:
        assert process.stdout
        try:
            run([*last, *client], process.stdout.readline())
            cost = process.stdout.read()
            check(process.wait() == 0, f"server: {describe_exit(process.returncode)}")
            return float(cost)
        finally:
            process.terminate()


class Sides:
    def __init__(self, build: Path, library: Library | None, runs: int) -> None:
        self.runs, self.go_version, self.complete = runs, "", True
        self.c = build_c(build / "workloads", "*.c")
        self.commands = c_commands(self.c, library)
        if shutil.which("go"):
            binary = f"{self.c}-go"
            step("env", "CGO_ENABLED=0", "go", "build", "-o", binary, *HERE.glob("go/*.go"))
            self.commands["go"] = [binary]
            self.go_version = subprocess.getoutput("go env GOVERSION")

    def sample(self, side: str, workload: str, size: int) -> float:
        if side == "epoll":
            command = [self.c, "echo-epoll", str(size)]
        else:
            command = [*self.commands[side], workload, str(size)]
        if workload == "echo":
            return run_pair(command, [self.c, "echo-client", str(size)])
        return run(command)

    def sample_all(
        self, workload: str, size: int, sides: Iterable[str], repeat: int = 1
    ) -> dict[str, list[float]]:
        """Returns the cost in each run, on each of `sides` that is available."""
        wanted = [side for side in sides if side in (*self.commands, "epoll")]
        samplers = {side: partial(self.sample, side, workload, size) for side in wanted}
        samples = alternate(f"{workload} {size}", samplers, self.runs * repeat)
        self.complete &= all(samples.values())
        return samples

    def measure(self, workload: str, size: int, sides: Iterable[str], repeat: int = 1) -> Costs:
        samples = self.sample_all(workload, size, sides, repeat)
        return {side: median(values) for side, values in samples.items()}


def kernel_thread_limit() -> int:
    """Leaves a quarter of the system's threads to the other processes."""
    pids, threads, mappings = (
        int(Path("/proc/sys", name).read_text())
        for name in ("kernel/pid_max", "kernel/threads-max", "vm/max_map_count")
    )
    own, _ = resource.getrlimit(resource.RLIMIT_NPROC)
    own = threads if own == resource.RLIM_INFINITY else own
    return min(pids, threads, own, mappings // 2) * 3 // 4  # a stack and its guard are two mappings


def able_to_hold(threads: int, sides: Iterable[str]) -> list[str]:
    return [side for side in sides if side != "kernel" or threads <= kernel_thread_limit()]
