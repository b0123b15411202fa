"""/healthz, /readyz and /metrics, over plain HTTP."""

import socket
import socketserver
import threading
from collections.abc import Callable

from prometheus_client import CollectorRegistry, MetricsHandler

from cloudprovider.errors import InputError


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


class _Handler(MetricsHandler):
    server: HttpServer
    timeout = 10

    def do_GET(self) -> None:  # noqa: N802  # The name is http.server's.
        match self.path.partition("?")[0]:
            case "/healthz":
                self._reply(200, b"ok\n")
            case "/readyz" if self.server.is_ready():
                self._reply(200, b"ok\n")
            case "/readyz":
                self._reply(503, b"the node groups have not been read yet; the log says why\n")
            case "/metrics":
                self.registry = self.server.registry
                super().do_GET()
            case _:
                self._reply(404, b"try /healthz, /readyz or /metrics\n")

    def _reply(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
