"""Kills MariaDB under write load, again and again. Every acknowledged commit must survive."""

import argparse
import itertools
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from scripts.compat.host import existing_file, need, positive, prepare_process
from scripts.compat.preload import Preload, staged
from scripts.compat.programs.case import (
    Case,
    Failure,
    Load,
    check,
    equal,
    free_port,
    open_case,
    wait_until,
)
from scripts.compat.programs.database import create_database
from scripts.compat.programs.processes import Process

WRITERS = 16
ACCOUNTS = 4  # fewer than the writers, so that they wait for each other's row locks
SCHEMA = f"""
create database soak; use soak;
create table entries (writer int, serial int, body text,
    primary key (writer, serial), key (serial));
create table accounts (id int primary key, entries int);
insert into accounts select seq, 0 from seq_0_to_{ACCOUNTS - 1};
"""
TRANSACTION = (
    "begin; insert into soak.entries values ({writer}, {serial}, repeat(md5({serial}), 20));"
    " update soak.accounts set entries = entries + 1 where id = {account};"
    " commit; select {serial};\n"
)


class Ledger:
    def __init__(self, case: Case) -> None:
        self.case, self.port = case, free_port()
        self.defaults = create_database(case, self.port)
        address = "-h127.0.0.1", f"-P{self.port}", "-uroot"
        self.client = ["mariadb", "--no-defaults", *address, "-NB", "--skip-reconnect"]
        self.acknowledged = [0] * WRITERS  # each writer's last serial number

    def serve(self) -> Process:
        durable = "--innodb-flush-log-at-trx-commit=1"
        return self.case.serve(self.port, "mariadbd", self.defaults, durable)

    def sql(self, query: str) -> list[str]:
        return self.case.tool(*self.client, "-e", query).split()

    def write_until_cut_off(self, writer: int) -> None:
        pipe = subprocess.PIPE
        command = [*self.client, "--unbuffered"]
        with subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe) as client:
            assert client.stdin and client.stdout
            for serial in itertools.count(self.acknowledged[writer] + 1):
                text = TRANSACTION.format(writer=writer, serial=serial, account=serial % ACCOUNTS)
                with suppress(BrokenPipeError):
                    client.stdin.write(text.encode())
                if client.stdout.readline() != b"%d\n" % serial:
                    return
                self.acknowledged[writer] = serial

    def kill_under_load(self, server: Process) -> None:
        before = list(self.acknowledged)
        with ThreadPoolExecutor(WRITERS) as pool:
            writers = [pool.submit(self.write_until_cut_off, i) for i in range(WRITERS)]
            try:
                wait_until(
                    lambda: (
                        any(writer.done() for writer in writers)
                        or all(map(int.__gt__, self.acknowledged, before))
                    )
                )
                time.sleep(random.uniform(0.2, 2))
                check(not any(writer.done() for writer in writers), "a writer failed early")
            finally:
                server.kill()
        equal(server.wait(), -signal.SIGKILL, "the server's end")

    def audit(self) -> None:
        """A writer's one unanswered transaction may have been committed or not."""
        for writer, acknowledged in enumerate(self.acknowledged):
            count, last, intact = self.sql(
                "select count(*), max(serial), sum(body = repeat(md5(serial), 20))"
                f" from soak.entries where writer = {writer}"
            )
            check(
                count == last == intact and int(last) - acknowledged in (0, 1),
                f"writer {writer} had {acknowledged} commits acknowledged;"
                f" found {count} rows up to {last}, {intact} of them intact",
            )
            self.acknowledged[writer] = int(last)
        total = self.sql("select sum(entries) from soak.accounts")
        equal(total, [str(sum(self.acknowledged))], "entries by the accounts")


def kill_repeatedly(case: Case, kills: int) -> None:
    ledger = Ledger(case)
    server = ledger.serve()
    ledger.sql(SCHEMA)
    for kill in range(1, kills + 1):
        ledger.kill_under_load(server)
        server = ledger.serve()
        ledger.audit()
        print(f"kill {kill}: all {sum(ledger.acknowledged)} commits recovered", flush=True)
    equal(ledger.sql("check table soak.entries extended")[-1], "OK", "CHECK TABLE")
    case.stop(server)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lib", type=existing_file, help="without it, kernel threads")
    parser.add_argument("--kills", type=positive, default=20)
    args = parser.parse_args()
    prepare_process()
    need("mariadb-server-core", "mariadb-client-core")
    load = Load(conns=WRITERS, duration=30 * args.kills)
    try:
        with staged(args.lib) as library, open_case("recovery", Preload(library), load) as case:
            kill_repeatedly(case, args.kills)
    except Failure as failure:
        sys.exit(f"recovery: {failure}; {failure.hint}")


if __name__ == "__main__":
    main()
