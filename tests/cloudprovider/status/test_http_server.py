import contextlib
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from prometheus_client import CollectorRegistry, Gauge

from cloudprovider.errors import InputError
from cloudprovider.status.http_server import HttpServer
from cloudprovider.status.metrics import registry_of
from tests.support.programs import eventually


@pytest.fixture(scope="module")
def port():
    registry = CollectorRegistry()
    Gauge("groups", "How many.", registry=registry).set(3)
    with contextlib.closing(HttpServer("127.0.0.1", 0, lambda: False, registry)) as server:
        yield server.server_address[1]


def get(port, path, headers=None):
    return requests.get(f"http://127.0.0.1:{port}{path}", headers=headers, timeout=10)


def test_routes(port):
    statuses = {"/healthz": 200, "/readyz": 503, "/metrics?a=b": 200, "/": 404, "/metrics/": 404}
    assert {path: get(port, path).status_code for path in statuses} == statuses


def test_metrics_come_in_the_format_and_encoding_asked_for(port):
    plain = get(port, "/metrics", {"Accept-Encoding": "identity"})
    assert plain.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
    assert "Content-Encoding" not in plain.headers
    assert plain.text.endswith("groups 3.0\n")

    asked = {"Accept": "application/openmetrics-text; version=1.0.0", "Accept-Encoding": "gzip"}
    negotiated = get(port, "/metrics", asked)
    assert negotiated.headers["Content-Encoding"] == "gzip"
    assert negotiated.text.endswith("groups 3.0\n# EOF\n")


def test_a_port_in_use_names_the_setting(port):
    with pytest.raises(InputError, match=f"server.http_listen: cannot listen on 127.0.0.1:{port}"):
        HttpServer("127.0.0.1", port, lambda: True, CollectorRegistry())


def test_idle_connections_are_closed_to_make_room(port, monkeypatch):
    monkeypatch.setattr("cloudprovider.status.http_server._Handler.timeout", 120)
    with contextlib.ExitStack() as stack:
        idle = [
            stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=5))
            for _ in range(100)
        ]
        assert get(port, "/healthz").ok
        assert [each.recv(1) for each in idle[:36]] == [b""] * 36


def test_scrapes_past_the_limit_are_refused_and_probes_are_not():
    scrapes, release = [], threading.Event()

    def collect():
        scrapes.append(None)
        release.wait(5)
        return []

    server = HttpServer("127.0.0.1", 0, lambda: True, registry_of(collect))
    with contextlib.closing(server), ThreadPoolExecutor(4) as pool:
        port = server.server_address[1]
        slow = [pool.submit(get, port, "/metrics") for _ in range(4)]
        eventually(lambda: len(scrapes) == 4)
        assert [get(port, path).status_code for path in ("/metrics", "/readyz")] == [503, 200]
        release.set()
        assert all(each.result().ok for each in slow)
        eventually(lambda: get(port, "/metrics").ok)
