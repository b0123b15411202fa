"""HTTP/1.1 on loopback, with a thread for each connection. It knows nothing of Compute Engine."""

import contextlib
import gzip
import socket
import socketserver
import sys
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl, unquote

from providers.gce.emulator.wire import ApiError, Reply, Request

HOST = "127.0.0.1"
_MAX_BODY = 4 << 20
_TRICKLE_PAUSE = 0.05


class Server(socketserver.ThreadingTCPServer):
    """Serves from the moment it is made. `answer` returns None to drop the connection."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, port: int, answer: Callable[[Request], Reply | None]) -> None:
        super().__init__((HOST, port), _Handler)
        self.answer = answer
        self.port = self.server_address[1]
        self._connections: set[socket.socket] = set()
        self._closing = False
        self._acceptor = threading.Thread(target=self._accept, name="emulator", daemon=True)
        self._acceptor.start()

    def close(self) -> None:
        """Stop listening and drop every connection, idle or not."""
        self._closing = True
        # A last connection wakes the acceptor, which saves it from polling for this flag.
        with contextlib.suppress(OSError):
            socket.create_connection((HOST, self.port), timeout=1).close()
        self._acceptor.join()
        self.server_close()
        for connection in list(self._connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # A client that hangs up is routine.
            super().handle_error(request, client_address)

    def _accept(self) -> None:
        while not self._closing:
            self.handle_request()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def _serve(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = headers.get("content-length", "0")
        if not length.isdecimal() or int(length[:10]) > _MAX_BODY or "transfer-encoding" in headers:
            self.close_connection = True
            self._send(
                ApiError(400, "badRequest", "Send a Content-Length of 4 MiB or less").reply()
            )
            return
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(length))
        request = Request(self.command, unquote(path), dict(parse_qsl(query)), headers, body)
        reply = self.server.answer(request)
        if reply is None or reply.truncated:
            self.close_connection = True
        if reply is not None:
            # Google compresses only for clients that ask in both of these headers.
            asked = all("gzip" in headers.get(h, "") for h in ("accept-encoding", "user-agent"))
            self._send(reply, compress=asked)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve  # noqa: N815

    def _send(self, reply: Reply, *, compress: bool = False) -> None:
        body, headers = reply.body, {"Content-Type": reply.content_type, **reply.headers}
        if reply.padding_mib:
            # A gzip stream may have many members, so one of spaces can simply be repeated.
            padding = gzip.compress(b" " * 2**20) * reply.padding_mib
            body, headers["Content-Encoding"] = gzip.compress(body) + padding, "gzip"
        elif compress and body:
            body, headers["Content-Encoding"] = gzip.compress(body, compresslevel=1), "gzip"
        headers["Content-Length"] = str(len(body))
        lines = [f"HTTP/1.1 {reply.status} {HTTPStatus(reply.status).phrase}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        head = "\r\n".join([*lines, "", ""]).encode()
        data = head + (body[: len(body) // 2] if reply.truncated else body)
        if reply.trickle:
            start = len(head) if reply.trickle == "body" else len(lines[0])
            self._trickle(data, start, reply.trickle_seconds)
        else:
            self.wfile.write(data)

    def _trickle(self, data: bytes, start: int, seconds: float) -> None:
        """Send a byte at a time from `start`, and the rest at once after `seconds`."""
        end = time.monotonic() + seconds
        pause = max(_TRICKLE_PAUSE, seconds / max(1, len(data) - start))
        self.wfile.write(data[:start])
        while start < len(data) and time.monotonic() < end:
            time.sleep(pause)
            self.wfile.write(data[start : start + 1])
            start += 1
        self.wfile.write(data[start:])

    def log_message(self, format: str, *args: Any) -> None:  # noqa: A002
        """Stay quiet: the emulator shares a terminal with the demo."""
