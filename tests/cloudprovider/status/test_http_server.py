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
from tests.support.status import document, group, served


@pytest.fixture(scope="module")
def port():
    registry = CollectorRegistry()
    Gauge("groups", "How many.", registry=registry).set(3)
    with contextlib.closing(HttpServer("127.0.0.1", 0, lambda: False, registry)) as server:
        yield server.server_address[1]


@pytest.fixture(scope="module")
def watched():
    with served(lambda: document(group("web"))) as url:
        yield url


def get(port, path, headers=None):
    return requests.get(f"http://127.0.0.1:{port}{path}", headers=headers, timeout=10)


def test_routes(port):
    statuses = {"/healthz": 200, "/readyz": 503, "/metrics?a=b": 200, "/x": 404, "/metrics/": 404}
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


def test_the_page_comes_with_a_policy_that_allows_nothing_from_elsewhere():
    with served(lambda: document(group("web"))) as url:
        reply = requests.get(url, timeout=10)
    assert reply.headers["Content-Type"] == "text/html; charset=utf-8"
    policy = dict(
        each.split(" ", 1) for each in reply.headers["Content-Security-Policy"].split("; ")
    )
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert policy["script-src"].startswith("'sha256-")
    assert "unsafe" not in str(policy)


@pytest.mark.parametrize("page", ["0", "-3", "99", "x", "", "9" * 5000, "%ff%00"])
def test_a_page_number_that_makes_no_sense_gets_a_page(watched, page):
    assert "Details of web" in requests.get(f"{watched}?page={page}", timeout=10).text


def test_a_long_filter_is_cut(watched):
    text = requests.get(f"{watched}?q={'z' * 50_000}", timeout=10).text
    assert "z" * 200 in text
    assert "z" * 201 not in text


def test_watchers_past_the_limit_are_refused_and_probes_are_not():
    release = threading.Event()

    def build():
        release.wait(10)
        return document()

    with served(build) as url, ThreadPoolExecutor(20) as pool:
        asked = [pool.submit(requests.get, url + "status.json", timeout=20) for _ in range(20)]
        eventually(lambda: sum(each.done() for each in asked) == 4)
        assert requests.get(url + "readyz", timeout=10).ok
        release.set()
        assert sorted(each.result().status_code for each in asked) == [200] * 16 + [503] * 4


def test_a_bug_in_building_is_logged_and_gives_up_its_place(caplog):
    with served(lambda: 1 / 0) as url:
        assert {requests.get(url, timeout=10).status_code for _ in range(17)} == {500}
    assert "/ hit a bug in migscaler" in caplog.text
