"""A stand-in for an API server that misbehaves, on a clock that jumps over every wait."""

import contextlib
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from cloudprovider.cluster.session import Session
from tests.support.clock import FakeClock
from tests.support.nodes import node_json
from tests.support.web import serving


class Call(NamedTuple):
    verb: str
    query: dict
    at: float


def page(version, *names, token=""):
    metadata = {"resourceVersion": version, "continue": token}
    return {"metadata": metadata, "items": [node_json(name) for name in names]}


def event(kind, version, name="a"):
    item = node_json(name)
    item["metadata"]["resourceVersion"] = version
    return json.dumps({"type": kind, "object": item}).encode() + b"\n"


def error_event(code, **details):
    status = {"code": code, "details": details}
    return json.dumps({"type": "ERROR", "object": status}).encode() + b"\n"


def write_kubeconfig(path, url, user=None, **cluster):
    config = {
        "current-context": "x",
        "clusters": [{"name": "x", "cluster": {"server": url, **cluster}}],
        "users": [{"name": "x", "user": user or {"token": "t"}}],
        "contexts": [{"name": "x", "context": {"cluster": "x", "user": "x"}}],
    }
    path.write_text(json.dumps(config))
    return path


class JumpingSession(Session):
    """Closes itself once its clock has reached `ends_at`."""

    ends_at = float("inf")

    def sleep_until(self, until):
        self.clock.sleep(max(until - self.clock.monotonic(), 0))
        if self.clock.monotonic() >= self.ends_at:
            self.close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, query = self.server, dict(parse_qsl(urlsplit(self.path).query))
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        verb = "watch" if "watch" in query else "list" if "limit" in query else self.command
        server.calls.append(call := Call(verb, query, server.clock.monotonic()))
        reply = server.answer(call)
        if isinstance(reply, int):
            reply = reply, {}
        status, headers = reply if isinstance(reply, tuple) else (200, {})
        with contextlib.suppress(OSError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            if isinstance(reply, dict):
                reply = json.dumps(reply).encode()
            if status == 200:
                for chunk in [reply] if isinstance(reply, bytes) else reply:
                    self.wfile.write(chunk)

    do_POST = do_PATCH = do_DELETE = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def scripted_api(directory, clock=None):
    """Set `answer` to a function of the Call.

    It gives JSON, bytes, a generator of bytes, a status, or a status with its headers.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.calls, server.clock = [], clock or FakeClock()
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.kubeconfig = write_kubeconfig(directory / "kubeconfig", server.url)
        server.session = JumpingSession(server.kubeconfig, server.clock)
        server.times = lambda verb: [call.at for call in server.calls if call.verb == verb]
        with serving(server, None), contextlib.closing(server.session):
            yield server
