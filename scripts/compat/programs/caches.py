"""In-memory stores, whose threads run event loops."""

import csv
import socket
import statistics
import time

from .case import SOURCES, USER, Case, Figure, check, equal, free_port, wait_until

# The I/O threads wait by spinning without system calls, so only a few are practical.
REDIS_CONFIG = """
bind 127.0.0.1
port {port}
save ""
enable-debug-command local
io-threads 4
io-threads-do-reads yes
maxclients {clients}
"""


def memcached(case: Case) -> None:
    """Each worker has its own epoll loop. Every reply and a shared counter are checked."""
    case.threads, port = 200, free_port()
    case.tool("gcc", "-O2", "-o", "load", SOURCES / "memcached-load.c")
    address = "-l", "127.0.0.1", "-p", port, "-U", 0
    limits = "-t", case.threads, "-m", 64, "-c", case.conns + 2000
    server = case.serve(port, "memcached", *address, *limits, "-u", USER.pw_name)
    with socket.create_connection(("127.0.0.1", port)) as client, client.makefile("rb") as replies:
        client.sendall(b"set total 0 0 1\r\n0\r\n")
        equal(replies.readline(), b"STORED\r\n", "set")
        batches = int(case.tool("./load", port, case.conns, case.duration))
        client.sendall(b"incr total 0\r\n")
        equal(int(replies.readline()), batches, "shared counter")
    case.stop(server)
    case.figures.append(Figure("req/s", 3 * batches / case.duration))


def redis(case: Case) -> None:
    """Redis runs on jemalloc, and forks to save under load. A native Redis reloads the dump."""
    port, batch = free_port(), 40 * case.conns
    (case.dir / "redis.conf").write_text(REDIS_CONFIG.format(port=port, clients=case.conns + 32))
    address = "-h", "127.0.0.1", "-p", port

    def ask(command: str) -> str:
        return case.tool("redis-cli", *address, *command.split())

    def await_state(line: str) -> None:
        wait_until(lambda: line in ask("info persistence").split())

    def save() -> None:
        ask("bgsave")
        await_state("rdb_bgsave_in_progress:0")

    server = case.serve(port, "redis-server", "./redis.conf")
    await_state("loading:0")
    ask("debug populate 100000")
    rounds: list[dict[str, str]] = []
    end = time.monotonic() + case.duration
    while time.monotonic() < end:
        options = "--csv", "-c", case.conns, "-n", batch
        load = case.start("redis-benchmark", *address, *options, "incr", "total", native=True)
        save()
        rounds += csv.DictReader(case.wait(load).splitlines())
    equal(int(ask("get total")), batch * len(rounds), "counter")
    check("io_threaded_writes_processed:0" not in ask("info stats"), "the I/O threads never ran")
    digest = ask("debug digest")
    save()
    check("Background saving error" not in case.stop(server), "a saving child failed")

    server = case.serve(port, "redis-server", "./redis.conf", native=True)
    await_state("loading:0")
    equal(ask("debug digest"), digest, "digest of the reloaded dump")
    case.stop(server)

    rate, p99 = (statistics.median(float(r[k]) for r in rounds) for k in ("rps", "p99_latency_ms"))
    case.figures += Figure("req/s", rate), Figure("ms p99", p99, is_cost=True)
