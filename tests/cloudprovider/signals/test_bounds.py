"""A source whose reply never ends, or is huge, is reported, let go of, and tried again."""

import json
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from tests.support.bad_replies import TRICKLES, bad_server, bomb, whole
from tests.support.programs import eventually
from tests.support.signals import trigger

EMPTY_LIST = whole(b'{"metadata": {"resourceVersion": "1"}, "items": []}')


def kubeconfig(directory, url):
    (directory / "token").write_text("t")
    config = {
        "current-context": "x",
        "clusters": [{"name": "x", "cluster": {"server": url}}],
        "users": [{"name": "x", "user": {"tokenFile": str(directory / "token")}}],
        "contexts": [{"name": "x", "context": {"cluster": "x", "user": "x"}}],
    }
    (directory / "kubeconfig").write_text(json.dumps(config))
    return str(directory / "kubeconfig")


def signal(source, url, directory):
    path = kubeconfig(directory, url)
    if source == "pods":
        return trigger("kubernetes-workload", {"podSelector": "a", "value": 1, "kubeconfig": path})
    keys = {
        "load-watcher": {"watcherAddress": url},
        "Prometheus": {"metricProvider": {"type": source, "address": url}},
        "SignalFx": {"metricProvider": {"type": source, "address": url, "token": "t"}},
        "KubernetesMetricsServer": {"metricProvider": {"type": source, "kubeconfig": path}},
    }
    return trigger("load", {"resource": "cpu", "value": 50, **keys[source]})


each_source = pytest.mark.parametrize(
    "source", ["load-watcher", "Prometheus", "SignalFx", "KubernetesMetricsServer", "pods"]
)


@each_source
@pytest.mark.parametrize("trickle", TRICKLES)
def test_a_trickle(bench, tmp_path, caplog, source, trickle):
    with bad_server(TRICKLES[trickle], whole(b"", 503)) as server:
        bench.demand.configure({"web": [signal(source, server.url, tmp_path)]})
        eventually(lambda: server.asked)
        bench.advance(40)
        assert "did not answer in time" in caplog.text
        eventually(lambda: not server.open, timeout=5)
        bench.until(lambda: "answered 503" in bench.status.problem, tick=1)


@each_source
def test_a_reply_that_expands(bench, tmp_path, source):
    with bad_server(bomb()) as server:
        bench.follow(signal(source, server.url, tmp_path))
        assert "sent over 64 MiB" in bench.status.problem
        eventually(lambda: not server.open)


def test_a_watch_that_trickles_its_headers_on_the_connection_of_the_list(bench, tmp_path):
    with bad_server(EMPTY_LIST, TRICKLES["headers"]) as server:
        bench.demand.configure({"web": [signal("pods", server.url, tmp_path)]})
        eventually(lambda: server.asked == 2)
        bench.advance(100)
        assert "did not answer in time" in bench.status.problem
        eventually(lambda: not server.open, timeout=5)
        assert server.accepted == 1


def test_an_event_that_expands(bench, tmp_path):
    with bad_server(EMPTY_LIST, bomb()) as server:
        bench.follow(signal("pods", server.url, tmp_path))
        eventually(lambda: "sent over 64 MiB" in bench.status.problem)


def test_the_body_of_a_401_is_not_read_before_the_token_is_tried_again(bench, tmp_path):
    import cloudprovider.cluster.client  # noqa: F401  # So that the import is not measured.

    with bad_server(bomb(401)) as server:
        tracemalloc.start()
        try:
            bench.follow(signal("pods", server.url, tmp_path))
            assert tracemalloc.get_traced_memory()[1] < 64 * 2**20
        finally:
            tracemalloc.stop()
        assert "answered 401" in bench.status.problem
        assert server.asked == 2


def test_a_repeated_continue_token_is_followed_once(bench, tmp_path):
    page = whole(b'{"metadata": {"resourceVersion": "1", "continue": "a"}, "items": []}')
    with bad_server(*[page] * 50, EMPTY_LIST) as server:
        bench.follow(signal("pods", server.url, tmp_path))
        assert "repeats a page token" in bench.status.problem
        assert server.asked == 2


def test_an_etcd_reply_that_expands(bench):
    huge = grpc.unary_unary_rpc_method_handler(lambda *_: bytes(8 * 2**20))
    handler = grpc.method_handlers_generic_handler("etcdserverpb.KV", {"Range": huge})
    with ThreadPoolExecutor(1) as threads:
        server = grpc.server(threads, [handler], compression=grpc.Compression.Gzip)
        endpoint = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        try:
            bench.follow(trigger("etcd", {"endpoints": endpoint, "watchKey": "a", "value": 1}))
            assert "sent over 4 MiB" in bench.status.problem
        finally:
            server.stop(None).wait()
