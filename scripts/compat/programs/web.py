"""Web servers with a thread for each connection. wrk compares every response with the page."""

import hashlib
import re
import signal
from contextlib import closing
from http.client import HTTPConnection

from ..host import PYTHON
from .case import SOURCES, USER, Case, Figure, check, equal, free_port, wait_until
from .data import text

APACHE_CONFIG = """
LoadModule mpm_worker_module /usr/lib/apache2/modules/mod_mpm_worker.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
ServerName 127.0.0.1
Listen 127.0.0.1:{port}
ListenBacklog 4096
User #{user.pw_uid}
Group #{user.pw_gid}
DefaultRuntimeDir {directory}
PidFile httpd.pid
ErrorLog error.log
DocumentRoot www
KeepAlive On
MaxKeepAliveRequests 0
StartServers 1
ServerLimit 1
ThreadLimit {threads}
ThreadsPerChild {threads}
MaxRequestWorkers {threads}
MinSpareThreads 1
MaxSpareThreads {spare}
"""


def apply_load(case: Case, port: int, page: bytes) -> int:
    """Returns the number of responses."""
    (case.dir / "expected").write_bytes(page)
    options = "-t1", f"-c{case.conns}", f"-d{case.duration}", "--timeout=30"
    report = case.tool(
        "wrk", *options, "-s", SOURCES / "check.lua", f"http://127.0.0.1:{port}/page"
    )
    responses, micros, p99, wrong, errors = map(int, report.split("totals")[1].split())
    equal((wrong, errors), (0, 0), "wrong responses, socket errors")
    check(responses >= case.conns, f"only {responses} responses")
    case.figures.append(Figure("req/s", responses / micros * 1e6))
    case.figures.append(Figure("ms p99", p99 / 1000, is_cost=True))
    return responses


def check_counts(case: Case, responses: int, served: int, threads: int) -> None:
    check(0 <= served - responses <= case.conns, f"served {served}, the client saw {responses}")
    check(threads >= case.conns, f"only {threads} connections were served")


def python(case: Case) -> None:
    """CPython's ThreadingHTTPServer, all of whose threads share one lock."""
    case.threads, port = case.conns, free_port()
    server = case.serve(port, PYTHON, SOURCES / "server.py", port, case.conns)
    responses = apply_load(case, port, hashlib.sha256(b"/page" * 1000).hexdigest().encode())
    served, threads = map(int, case.stop(server).split())
    check_counts(case, responses, served, threads)


def java(case: Case) -> None:
    """The heap is small, so that the collector keeps stopping every thread."""
    case.threads, port = case.conns, free_port()
    case.tool("javac", "-J-XX:-UsePerfData", "-d", ".", SOURCES / "Server.java")
    memory = "-XX:+UseG1GC", f"-Xmx{48 + case.conns // 16}m"
    options = "-XX:-UsePerfData", "-Djava.net.preferIPv4Stack=true", "-cp", "."
    server = case.serve(port, "java", *memory, *options, "Server", port, case.conns)
    responses = apply_load(case, port, ",".join(map(str, range(200))).encode())
    served, threads, collections = map(int, case.stop(server, 128 + signal.SIGTERM).split()[-3:])
    check_counts(case, responses, served, threads)
    check(collections > 0, "no collection ran")
    check("Exception" not in server.complaints(), "a thread threw")


def fetch(port: int) -> bytes:
    with closing(HTTPConnection("127.0.0.1", port)) as client:
        client.request("GET", "/page", headers={"Connection": "close"})
        return client.getresponse().read()


def apache(case: Case) -> None:
    """The worker MPM under load, then a graceful restart and a stop."""
    case.threads, port, page = case.conns + 16, free_port(), text(4096)
    (case.dir / "www").mkdir()
    (case.dir / "www/page").write_bytes(page)
    config = APACHE_CONFIG.format(
        port=port, user=USER, directory=case.dir, threads=case.threads, spare=2 * case.threads
    )
    (case.dir / "httpd.conf").write_text(config)
    server = case.serve(port, "apache2", "-d", case.dir, "-f", "httpd.conf", "-DFOREGROUND")
    equal(fetch(port), page, "page")
    apply_load(case, port, page)

    log = case.dir / "error.log"
    server.send_signal(signal.SIGUSR1)
    wait_until(lambda: log.read_text().count("resuming normal operations") >= 2)
    equal(fetch(port), page, "page after the restart")
    case.stop(server)
    alarming = r".*(?:exit signal|did not exit|:crit|:alert|:emerg).*"
    equal(re.findall(alarming, log.read_text()), [], "error log")
