"""A local HTTP server that gives the replies a test sets, and remembers what it was asked."""

import contextlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit


class Call(NamedTuple):
    path: str
    query: dict
    headers: Any


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        call = Call(url.path, dict(parse_qsl(url.query)), self.headers)
        self.server.calls.append(call)
        reply = self.server.replies.get(url.path, 404)
        reply = reply(call) if callable(reply) else reply
        self.send_response(reply if isinstance(reply, int) else 200)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        if isinstance(reply, int):  # As a careless proxy might, it repeats the credentials.
            reply = str(self.headers).encode()
        with contextlib.suppress(OSError):
            self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def web_server(tls=None):
    """Set `replies[path]` to JSON, bytes, a status, or a function of the Call that gives one."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.replies, server.calls = {}, []
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        with serving(server, tls):
            yield server


@contextlib.contextmanager
def serving(server, tls):
    """Run a socketserver in the background, with the certificate in the folder `tls` if any."""
    if tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tls / "server.crt", tls / "server.key")
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield
    finally:
        server.shutdown()
