"""The probes, the metrics, the status document and its page, over plain HTTP."""

import contextlib
import logging
import socket
import socketserver
import threading
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from prometheus_client import CollectorRegistry, MetricsHandler

from cloudprovider.errors import InputError
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.words import BUG
from cloudprovider.status.document import Document, encode

log = logging.getLogger(__name__)

_REST = 4  # Times the work, which thus takes a fifth of the time at most.
_LONGEST_REST = 3.0  # Work that took long on a starved machine must not make watchers time out.
_SHORTEST_LIFE = 1.0
_MOST_CONNECTIONS = 64
_MOST_SCRAPES = 4  # One of a large fleet takes much memory.
_MOST_WATCHERS = 16  # They wait their turn, and must leave connections for the probes.
_LONGEST_SEARCH = 200


class Views:
    """Builds `/status.json` and the page, at a cost that the number of watchers cannot raise.

    This work holds the interpreter's lock, which scaling and the probes need too. So one watcher at
    a time does it, the others get the same bytes, and each piece of work is followed by a longer
    rest.
    """

    def __init__(self, build: Callable[[], Document], clock: Clock) -> None:
        self._build, self._clock = build, clock
        self._lock = threading.Lock()
        self._document: Document | None = None
        self._drawn: dict[Hashable, bytes] = {}
        self._expiry = self._rested = clock.monotonic()

    def json(self) -> bytes:
        return self._shared("json", encode)

    def page(self, search: str, number: int) -> tuple[bytes, str]:
        """With its Content-Security-Policy."""
        from cloudprovider.status import page  # Most servers are never asked for it.

        drawn = self._shared((search, number), lambda each: page.render(each, search, number))
        return drawn, page.POLICY

    def _shared(self, key: Hashable, draw: Callable[[Document], bytes]) -> bytes:
        with self._lock:
            if self._clock.monotonic() >= self._expiry:
                self._document, self._drawn = None, {}
            if key not in self._drawn:
                self._clock.sleep(max(self._rested - self._clock.monotonic(), 0))
                began, is_new = self._clock.monotonic(), self._document is None
                try:
                    self._document = self._document or self._build()
                    self._drawn[key] = draw(self._document)
                finally:
                    ended = self._clock.monotonic()
                    rest = min(_REST * (ended - began), _LONGEST_REST)
                    self._rested = ended + rest
                    if is_new:
                        # Or the rest would use up its life, and no other view could share it.
                        self._expiry = self._rested + _SHORTEST_LIFE
            return self._drawn[key]


class _Reply(NamedTuple):
    status: int
    body: bytes
    kind: str = "text/plain; charset=utf-8"
    policy: str = "default-src 'none'"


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
        views: Views | None = None,
    ) -> None:
        self.is_ready = is_ready
        self.registry = registry
        self.stuck_part = stuck_part
        self.views = views
        self.watchers = threading.Semaphore(_MOST_WATCHERS)
        self.scrapes = threading.Semaphore(_MOST_SCRAPES)
        self._lock = threading.Lock()
        self._connections: list[socket.socket] = []
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise InputError(
                f"server.http_listen: cannot listen on {host}:{port} ({error.strerror})",
                "choose a free port, on an address that this machine has",
                key="server.http_listen",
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
        path, _, query = self.path.partition("?")
        if path == "/metrics" and self.server.scrapes.acquire(blocking=False):
            try:
                self.registry = self.server.registry
                super().do_GET()
            finally:
                self.server.scrapes.release()
        else:
            self._send(self._reply(path, query))

    def do_HEAD(self) -> None:  # noqa: N802
        path, _, query = self.path.partition("?")
        self._send(_Reply(200, b"") if path == "/metrics" else self._reply(path, query))

    def _reply(self, path: str, query: str) -> _Reply:
        match path:
            case "/healthz" | "/readyz" if part := self.server.stuck_part():
                return _Reply(503, f"{part} is stuck\n".encode())
            case "/readyz" if not self.server.is_ready():
                return _Reply(503, b"the node groups have not been read yet; the log says why\n")
            case "/healthz" | "/readyz":
                return _Reply(200, b"ok\n")
            case "/metrics":
                return _Reply(503, b"too many scrapes are under way; try again\n")
            case "/" | "/status.json" if self.server.views:
                return self._view(self.server.views, path, dict(parse_qsl(query)))
        return _Reply(404, b"try /, /status.json, /metrics, /healthz or /readyz\n")

    def _view(self, views: Views, path: str, query: dict[str, str]) -> _Reply:
        """It writes nothing, so that a slow reader does not hold a place among the watchers."""
        if not self.server.watchers.acquire(blocking=False):
            return _Reply(503, b"too many are waiting for the status; try again\n")
        try:
            if path == "/status.json":
                return _Reply(200, views.json(), "application/json")
            search = query.get("q", "").strip()[:_LONGEST_SEARCH]
            body, policy = views.page(search, _page_number(query.get("page", "")))
            return _Reply(200, body, "text/html; charset=utf-8", policy)
        except Exception:
            log.exception(BUG, path)
            return _Reply(500, b"this is a bug in migscaler; the log has more\n")
        finally:
            self.server.watchers.release()

    def _send(self, reply: _Reply) -> None:
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.kind)
        self.send_header("Content-Security-Policy", reply.policy)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        if reply.body:  # That of the metrics is not known until they are collected.
            self.send_header("Content-Length", str(len(reply.body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)


def _page_number(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        return 1
