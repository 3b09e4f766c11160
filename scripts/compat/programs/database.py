"""MariaDB with a thread for each connection. A native server rereads the data afterwards."""

import os

from .case import USER, Case, Figure, check, equal, free_port, number_after

ROWS = 20000
TOTALS = "select count(*), sum(id), sum(k) from sbtest.sbtest1 force index ({})"
CONFIG = """
[mysqld]
user={user}
datadir={data}
tmpdir={data}
socket={data}/socket
bind-address=127.0.0.1
port={port}
skip-name-resolve
thread-handling=one-thread-per-connection
max-connections={connections}
max-prepared-stmt-count=1000000
innodb-log-file-size=32M
innodb-flush-log-at-trx-commit=2
"""


def create_database(case: Case, port: int) -> str:
    """Returns the option that points a server at it."""
    data, config = case.dir / "data", case.dir / "my.cnf"
    data.mkdir()
    os.chown(data, USER.pw_uid, -1)
    config.write_text(
        CONFIG.format(user=USER.pw_name, data=data, port=port, connections=case.conns + 16)
    )
    defaults = f"--defaults-file={config}"
    options = "--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"
    case.tool("mariadb-install-db", defaults, *options)
    return defaults


def mariadb(case: Case) -> None:
    case.threads, port = case.conns, free_port()

    def sql(query: str) -> list[str]:
        address = "-h127.0.0.1", f"-P{port}", "-uroot"
        return case.tool("mariadb", "--no-defaults", *address, "-NBe", query).split()

    def oltp(*command: str) -> str:
        address = "--mysql-host=127.0.0.1", f"--mysql-port={port}", "--mysql-user=root"
        options = f"--table-size={ROWS}", "--rand-type=uniform", "--percentile=99"
        return case.tool("sysbench", "oltp_read_write", *address, *options, *command)

    defaults = create_database(case, port)
    server = case.serve(port, "mariadbd", defaults)
    sql("create database sbtest")
    oltp("prepare")
    report = oltp(f"--threads={case.conns}", f"--time={case.duration}", "run")
    commits = number_after("transactions:", report)
    equal(int(sql("show global status like 'Com_commit'")[1]), commits, "commits")
    totals = sql(TOTALS.format("primary"))
    equal(totals[:2], [str(ROWS), str(ROWS * (ROWS + 1) // 2)], "row count, sum of ids")
    equal(sql(TOTALS.format("k_1")), totals, "secondary index")
    checksum = sql("checksum table sbtest.sbtest1")
    case.stop(server)
    check("Shutdown complete" in server.complaints(), "no clean shutdown")

    server = case.serve(port, "mariadbd", defaults, native=True)
    equal(sql("checksum table sbtest.sbtest1"), checksum, "checksum after a restart")
    equal(sql("check table sbtest.sbtest1 extended")[-1], "OK", "CHECK TABLE")
    case.stop(server)

    case.figures.append(Figure("txn/s", commits / number_after("total time:", report)))
    case.figures.append(Figure("ms p99", number_after("99th percentile:", report), is_cost=True))
