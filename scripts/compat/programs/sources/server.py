"""Usage: server.py PORT CONNS

Once all are connected, answers each request with a hash of its path. Prints counts on SIGTERM.
"""

import hashlib
import signal
import sys
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

lock, local = threading.Lock(), threading.local()
everyone = threading.Barrier(int(sys.argv[2]))
served = threads = 0
signals: list[int] = []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self) -> None:
        global served, threads
        first = not hasattr(local, "owner")
        if first:
            local.owner = self
            everyone.wait()
        assert local.owner is self
        assert threading.get_native_id() == threading.current_thread().native_id
        body = hashlib.sha256(self.path.encode() * 1000).hexdigest().encode()
        with lock:
            served += 1
            threads += first
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 4096
    daemon_threads = False
    timeout = 0.2

    def server_bind(self) -> None:
        """The inherited one looks up a host name."""
        self.socket.bind(self.server_address)

    def handle_error(self, request: object, client_address: object) -> None:
        """The load generator ends by dropping its connections."""
        if not isinstance(sys.exc_info()[1], ConnectionError):
            traceback.print_exc()


with Server(("127.0.0.1", int(sys.argv[1])), Handler) as server:
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    while not signals:
        server.handle_request()
print(served, threads)
