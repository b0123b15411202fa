"""/healthz, /readyz and /metrics, over plain HTTP."""

import gzip
import socket
import socketserver
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler

from prometheus_client import CollectorRegistry, generate_latest

from cloudprovider.errors import InputError

_TEXT = "text/plain; version=0.0.4; charset=utf-8"


class HttpServer(socketserver.ThreadingTCPServer):
    """Serves from the moment it is made.

    An outage of the cloud fails neither probe once the server is ready: reads go on from the last
    good state, which a restart would only throw away.
    """

    allow_reuse_address = True
    daemon_threads = True
    block_on_close = False

    def __init__(
        self, host: str, port: int, is_ready: Callable[[], bool], registry: CollectorRegistry
    ) -> None:
        self.is_ready = is_ready
        self.registry = registry
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise InputError(
                f"server.http_listen: cannot listen on {host}:{port} ({error.strerror}); "
                "choose a free port, on an address that this machine has"
            ) from error
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        """A client that hangs up is not worth a traceback."""


class _Handler(BaseHTTPRequestHandler):
    server: HttpServer
    timeout = 10

    def do_GET(self) -> None:
        match self.path.partition("?")[0]:
            case "/healthz":
                self._reply(200, b"ok\n")
            case "/readyz" if self.server.is_ready():
                self._reply(200, b"ok\n")
            case "/readyz":
                self._reply(503, b"the node groups have not been read yet; the log says why\n")
            case "/metrics":
                self._reply(200, generate_latest(self.server.registry))
            case _:
                self._reply(404, b"try /healthz, /readyz or /metrics\n")

    def log_message(self, *_: object) -> None:
        """Probes come every few seconds, and the log is quiet when idle."""

    def _reply(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", _TEXT)
        if len(body) > 1000 and "gzip" in self.headers.get("Accept-Encoding", ""):
            body = gzip.compress(body, compresslevel=1)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
