import contextlib

import pytest
import requests
from prometheus_client import CollectorRegistry, Gauge

from cloudprovider.errors import InputError
from cloudprovider.status.http_server import HttpServer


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
