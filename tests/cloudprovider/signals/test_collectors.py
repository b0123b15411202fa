"""The four sources of load. Prometheus is real; local HTTP servers stand in for the others."""

import json
import subprocess
import threading
import time

import pytest
import requests

from cloudprovider.runtime import replies
from tests.support.programs import eventually, free_port, program, running
from tests.support.signals import group, trigger
from tests.support.web import web_server

NODE_METRICS, NODES = "/apis/metrics.k8s.io/v1beta1/nodes", "/api/v1/nodes"


def load(resource="cpu", **keys):
    return trigger("load", {"resource": resource, "value": 50, **keys})


def watcher_reply(timestamp=None, **nodes):
    """Each node has a list of (type, operator, value)."""
    keys = ("type", "operator", "value")
    data = {
        node: {"metrics": [dict(zip(keys, each, strict=True)) for each in metrics]}
        for node, metrics in nodes.items()
    }
    return {"timestamp": timestamp, "data": {"NodeMetricsMap": data}}


def values(bench):
    return [status.value for status in bench.demand.statuses()]


@pytest.fixture(autouse=True)
def _two_nodes(bench):
    bench.fleet.put(group("web", "a", "b"))


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    """Loaded with the last half hour, in which node a swings between 60 and 100 percent."""
    directory, now = tmp_path_factory.mktemp("prometheus"), int(time.time())
    series = {
        'instance:node_cpu:ratio{instance="a.internal:9100"}': (0.6, 1.0),
        'instance:node_cpu:ratio{instance="b:9100"}': (0.4, 0.4),
        'instance:node_memory_utilisation:ratio{instance="a"}': (0.2, 0.2),
        'instance:node_memory_utilisation:ratio{instance="b"}': ("NaN", "NaN"),
        'idle{node="a"}': (0.1, 0.1),
        'idle{node="b"}': (0.3, 0.3),
    }
    lines = [
        f"{name} {pair[step % 2]} {now - 1800 + 5 * step}\n"
        for name, pair in series.items()
        for step in range(360)
    ]
    (directory / "samples").write_text("".join(lines) + "# EOF\n")
    (directory / "config.yaml").write_text("{}")
    backfill = ["tsdb", "create-blocks-from", "openmetrics", "samples", "data"]
    subprocess.run([program("promtool"), *backfill], cwd=directory, check=True, capture_output=True)
    address = f"127.0.0.1:{free_port()}"

    def is_ready():
        try:
            return requests.get(f"http://{address}/-/ready", timeout=5).ok
        except OSError:
            return False

    flags = [
        "--config.file=config.yaml",
        "--storage.tsdb.path=data",
        f"--web.listen-address={address}",
    ]
    with running([program("prometheus"), *flags], directory / "log", cwd=directory):
        eventually(is_ready)
        yield {"type": "Prometheus", "address": f"http://{address}"}


def test_prometheus_gives_the_mean_and_deviation_of_trimarans_rules(bench, prometheus):
    bench.follow(
        load(metricProvider=prometheus),
        load(metricProvider=prometheus, safeVarianceMargin=2),
        load("memory", metricProvider=prometheus),
    )
    assert values(bench) == pytest.approx([60, 80, 20], abs=0.2)
    assert [status.requested for status in bench.demand.statuses()] == [3, 4, 2]


def test_prometheus_takes_a_query_of_ones_own(bench, prometheus):
    def asking(query, **keys):
        bench.follow(load(metricProvider={**prometheus, "query": query, **keys}))
        return bench.status

    assert asking("1 - idle # busy", nodeLabel="node").value == pytest.approx(80)
    assert bench.minimum() == 4
    assert "answered 400; check the query" in asking("1 - ").problem
    assert "cpu use of no node; check query and nodeLabel" in asking("1 - idle").problem


def test_one_collection_every_30_seconds_serves_every_group_and_resource(bench, web):
    web.replies["/watcher"] = watcher_reply(
        a=[("CPU", "AVG", 70), ("CPU", "STD", 10), ("CPU", "Latest", 1), ("Bandwidth", "AVG", 9)],
        b=[("CPU", "Latest", 80)],
        c=[("Memory", "AVG", 55)],
    )
    bench.fleet.put(group("db", "c"))
    source = {"watcherAddress": web.url}
    bench.follow(load(**source, safeVarianceMargin=1), db=[load("memory", **source)])
    assert (bench.minimum(), bench.minimum("db"), len(web.calls)) == (4, 2, 1)
    web.replies["/watcher"] = watcher_reply(a=[("CPU", "AVG", 10)], b=[("CPU", "AVG", 10)])
    bench.advance(29)
    assert (bench.status.age, len(web.calls)) == (29, 1)
    bench.advance(1)
    bench.reaches(1)
    assert (bench.minimum("db"), len(web.calls)) == (2, 2)


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (404, "no data yet"),
        (500, "no data yet"),
        (302, "give its final address"),
        (b"<html>", "not of the expected form"),
        ([], "not of the expected form"),
        (b" " * 2000, "MiB at once"),
        (watcher_reply(a=[("CPU", "AVG", "much")]), "not of the expected form"),
        (watcher_reply(a=[("CPU", "AVG", -1)], b=[]), "cpu use of no node"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_failed_collection_keeps_the_last_reading_until_it_lapses(
    bench, web, monkeypatch, reply, problem
):
    monkeypatch.setattr(replies, "LARGEST", 1000)
    web.replies["/watcher"] = watcher_reply(a=[("CPU", "AVG", 90)], b=[("CPU", "AVG", 90)])
    bench.follow(load(watcherAddress=web.url))
    web.replies["/watcher"] = reply
    bench.advance(30)
    bench.until(lambda: problem in bench.status.problem)
    assert bench.minimum() == 4
    bench.advance(300)
    assert (bench.minimum(), bench.status.lapsed, bench.status.age) == (0, True, 330)
    assert {call.path for call in web.calls} == {"/watcher"}


def test_a_load_watcher_that_repeats_itself_is_down(bench, web):
    web.replies["/watcher"] = watcher_reply(1556987522, a=[("CPU", "AVG", 90)])
    bench.follow(load(watcherAddress=web.url))
    assert bench.status.up
    bench.advance(300)
    bench.until(lambda: "same old data" in bench.status.problem)


def test_a_source_that_never_answers_is_down(bench, web):
    release = threading.Event()
    web.replies["/watcher"] = lambda _: release.wait()
    bench.demand.configure({"web": [load(watcherAddress=web.url)]})
    eventually(lambda: web.calls)
    bench.advance(40)
    assert "did not answer in time" in bench.status.problem
    release.set()


def test_signalfx_joins_its_two_replies(bench, web, monkeypatch):
    monkeypatch.setenv("SFX", "hunter2")
    points = {"1": [[0, 60], [1, 100], [2, None]], "2": [[0, 40]], "3": [], "unlisted": [[0, 9]]}
    hosts = {"1": "a.example", "2": "b.example", "3": "c.example"}
    results = [{"id": key, "dimensions": {"host": host}} for key, host in hosts.items()]
    web.replies["/v1/timeserieswindow"] = {"data": points}
    web.replies["/v2/metrictimeseries"] = {"results": results}
    keys = {"tokenFromEnv": "SFX", "clusterName": "prod", "hostSuffix": ".example"}
    provider = {"type": "SignalFx", "address": web.url, **keys}
    bench.follow(load(metricProvider=provider), load(metricProvider=provider, safeVarianceMargin=1))
    assert values(bench) == [60, 70]
    query = 'host:*.example AND cluster:prod AND sf_metric:"cpu.utilization"'
    window = {"startMs": "1767224700000", "endMs": "1767225600000", "resolution": "60000"}
    assert [call.query for call in web.calls] == [
        {"query": query, **window},
        {"query": query, "limit": "10000"},
    ]
    assert {call.headers["X-SF-Token"] for call in web.calls} == {"hunter2"}


def test_a_token_is_sent_rotated_and_never_shown(bench, tls, tmp_path, caplog):
    token = tmp_path / "token"
    token.write_text("hunter1\n")
    answer = {"data": {"result": [{"metric": {"instance": "a"}, "value": [0, "0.9"]}]}}
    with web_server(tls) as web:
        web.replies["/api/v1/query"] = lambda call: (
            answer if call.headers["Authorization"] == "Bearer hunter2" else 401
        )
        provider = {"type": "Prometheus", "address": web.url, "tokenFile": token}
        bench.follow(load(metricProvider=provider))
        assert ("not trusted" in bench.status.problem, web.calls) == (True, [])
        bench.follow(load(metricProvider={**provider, "caFile": tls / "ca.crt"}))
        assert "answered 401; check the token" in bench.status.problem
        token.write_text("hunter\n2")
        bench.until(lambda: "line break" in bench.status.problem, tick=0.5)
        token.write_text("hunter2\n")
        bench.until(lambda: bench.status.value == 90, tick=0.5)
        bench.follow(load(metricProvider={**provider, "insecureSkipVerify": "true"}))
        assert bench.status.value == 90
    assert "hunter" not in caplog.text


def test_metrics_server_use_is_over_capacity_which_is_read_once(bench, web, tmp_path):
    def listing(items):
        return {"metadata": {}, "items": [{"metadata": {"name": n}, **v} for n, v in items.items()]}

    def nodes(call):
        wanted = call.query.get("fieldSelector", "").partition("=")[2]
        status = {"capacity": {"cpu": "2", "memory": "8Gi"}, "allocatable": {"cpu": "1"}}
        return listing({name: {"status": status} for name in usage if wanted in ("", name)})

    usage = {"a.c.acme.internal": {"usage": {"cpu": "1500000000n", "memory": "2097152Ki"}}}
    web.replies.update({NODE_METRICS: lambda _: listing(usage), NODES: nodes})
    kubeconfig = {
        "current-context": "x",
        "clusters": [{"name": "x", "cluster": {"server": web.url}}],
        "users": [{"name": "x", "user": {"token": "t"}}],
        "contexts": [{"name": "x", "context": {"cluster": "x", "user": "x"}}],
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
    provider = {"kubeconfig": tmp_path / "kubeconfig"}
    bench.follow(load(metricProvider=provider), load("memory", metricProvider=provider))
    assert values(bench) == [75, 25]
    usage["b"] = {"usage": {"cpu": "500m", "memory": "6Gi"}}
    bench.advance(30)
    bench.until(lambda: values(bench) == [50, 50])
    asked = [call.query.get("fieldSelector") for call in web.calls if call.path == NODES]
    assert asked == [None, "metadata.name=b"]
    web.replies[NODE_METRICS] = 404
    bench.advance(30)
    bench.until(lambda: "check that this API is installed" in bench.status.problem)
