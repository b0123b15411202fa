"""The probes, the metrics and the status document, over plain HTTP."""

import contextlib
import socket
import socketserver
import threading
from collections.abc import Callable
from typing import Any

import cachetools
from prometheus_client import CollectorRegistry, MetricsHandler

from cloudprovider.errors import InputError
from cloudprovider.status import document_json
from cloudprovider.status.document import Document

_MOST_CONNECTIONS = 64
_MOST_SCRAPES = 4  # One of a large fleet takes much memory.


class HttpServer(socketserver.ThreadingTCPServer):
    """Serves from the moment it is made.

    Both probes fail while `stuck_part` names a part of the server. An outage of the cloud fails
    neither once the server is ready: reads go on from the last good state, which a restart would
    only throw away.

    At the limit of connections a new one closes the oldest, so idle ones cannot shut out a probe.
    """

    allow_reuse_address = True
    daemon_threads = True
    block_on_close = False
    request_queue_size = socket.SOMAXCONN

    def __init__(
        self,
        host: str,
        port: int,
        is_ready: Callable[[], bool],
        registry: CollectorRegistry,
        stuck_part: Callable[[], str | None] = lambda: None,
        document: Callable[[], Document] | None = None,
    ) -> None:
        self.is_ready = is_ready
        self.registry = registry
        self.stuck_part = stuck_part
        # However many people watch, a large fleet is written out once a second at most.
        once_a_second = cachetools.cached(
            cachetools.TTLCache(1, 1), condition=threading.Condition()
        )
        self.status = document and once_a_second(lambda: document_json.encode(document()))
        self.scrapes = threading.Semaphore(_MOST_SCRAPES)
        self._lock = threading.Lock()
        self._connections: list[socket.socket] = []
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

    def process_request(self, request: Any, client_address: Any) -> None:
        with self._lock:
            self._connections.append(request)
            if len(self._connections) > _MOST_CONNECTIONS:
                with contextlib.suppress(OSError):  # The client may have closed it first.
                    self._connections.pop(0).shutdown(socket.SHUT_RDWR)
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        with self._lock:
            if request in self._connections:
                self._connections.remove(request)
        super().shutdown_request(request)

    def handle_error(self, request: object, client_address: object) -> None:
        """A client that hangs up is not worth a traceback."""


class _Handler(MetricsHandler):
    server: HttpServer
    timeout = 10

    def do_GET(self) -> None:  # noqa: N802  # The name is http.server's.
        match self.path.partition("?")[0]:
            case "/healthz" | "/readyz" if part := self.server.stuck_part():
                self._reply(503, f"{part} is stuck\n".encode())
            case "/healthz":
                self._reply(200, b"ok\n")
            case "/readyz" if self.server.is_ready():
                self._reply(200, b"ok\n")
            case "/readyz":
                self._reply(503, b"the node groups have not been read yet; the log says why\n")
            case "/metrics" if self.server.scrapes.acquire(blocking=False):
                try:
                    self.registry = self.server.registry
                    super().do_GET()
                finally:
                    self.server.scrapes.release()
            case "/metrics":
                self._reply(503, b"too many scrapes are under way; try again\n")
            case "/status.json" if self.server.status:
                self._reply(200, self.server.status(), "application/json")
            case _:
                self._reply(404, b"try /healthz, /readyz, /metrics or /status.json\n")

    def _reply(self, status: int, body: bytes, kind: str = "text/plain; charset=utf-8") -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
