"""The workload signal against a real kube-apiserver."""

import itertools

import pytest

from cloudprovider.cluster import client as kubernetes
from tests.support.cluster import cluster
from tests.support.programs import eventually
from tests.support.signals import trigger

_numbers = itertools.count()


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("workload")) as plane:
        yield plane


class Namespace:
    def __init__(self, plane):
        self.plane, self.name = plane, f"test-{next(_numbers)}"
        self.pods = f"/api/v1/namespaces/{self.name}/pods"
        plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": self.name}})

    def add(self, name, node="", **labels):
        # U+0085 ends a line of text but not of JSON.
        metadata = {"name": name, "labels": labels or {"app": "a"}, "annotations": {"a": "\x85"}}
        spec = {"nodeName": node, "containers": [{"name": "main", "image": "none"}]}
        self.plane.request("POST", self.pods, {"metadata": metadata, "spec": spec})

    def remove(self, name):
        self.plane.request("DELETE", f"{self.pods}/{name}?gracePeriodSeconds=0")

    def patch(self, path, **body):
        self.plane.request("PATCH", f"{self.pods}/{path}", body)

    def signal(self, selector="app=a", **keys):
        keys = {"namespace": self.name, "kubeconfig": self.plane.kubeconfig, "value": 1, **keys}
        return trigger("kubernetes-workload", {"podSelector": selector, **keys}, hold="1h")


@pytest.fixture
def space(plane):
    return Namespace(plane)


def test_the_count_follows_arrivals_phases_labels_and_deletions(bench, space, monkeypatch):
    monkeypatch.setattr(kubernetes, "_PAGE", 2)
    for name in "abcde":
        space.add(name)
    space.patch("a/status", status={"phase": "Failed"})
    Namespace(space.plane).add("elsewhere")
    bench.follow(space.signal())
    assert bench.note() == (
        "minimum 4 held by signal kubernetes-workload: the count of pods 'app=a' is 4, at 1 a node"
    )
    space.patch("b/status", status={"phase": "Running"})
    space.add("f")
    bench.reaches(5)
    space.patch("b/status", status={"phase": "Succeeded"})
    bench.reaches(4)
    space.patch("c", metadata={"labels": {"app": "b"}})
    bench.reaches(3)
    space.remove("d")
    bench.reaches(2)


def test_the_whole_selector_syntax(bench, space):
    space.add("one", app="a", tier="1")
    space.add("two", app="b", tier="2")
    space.add("three", **{"example.com/x": ""})
    counts = {
        "app==a": 1,
        "app != a": 2,
        "app in (a, b)": 2,
        "app notin (a,b)": 1,
        "app": 2,
        "!app": 1,
        "example.com/x=": 1,
        "tier>1": 1,
        "app in (a,b),tier!=1, !x": 1,
    }
    bench.follow(*map(space.signal, counts))
    assert [status.value for status in bench.demand.statuses()] == list(counts.values())


def test_group_by_node_counts_the_nodes_of_bound_pods_in_every_namespace(bench, space):
    for name, node in {"a": "one", "b": "one", "c": ""}.items():
        space.add(name, node, spread="yes")
    Namespace(space.plane).add("d", "two", spread="yes")
    bench.follow(space.signal("spread", groupByNode="true", namespace="*"))
    assert bench.minimum() == 2
    space.remove("a")
    binding = {"metadata": {"name": "c"}, "target": {"name": "three"}}
    space.plane.request("POST", f"{space.pods}/c/binding", binding)
    bench.reaches(3)
    space.remove("b")
    bench.reaches(2)


def test_in_cluster_credentials_need_only_list_and_watch(bench, space, tmp_path, monkeypatch):
    plane, accounts = space.plane, f"/api/v1/namespaces/{space.name}/serviceaccounts"
    rbac = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{space.name}"
    named = {"metadata": {"name": "scaler"}}
    plane.request("POST", accounts, named)
    (tmp_path / "token").write_text("hunter2")
    (tmp_path / "namespace").write_text(space.name)
    (tmp_path / "ca.crt").write_bytes(plane.ca.read_bytes())
    monkeypatch.setattr("cloudprovider.cluster.kubeconfig.SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", plane.url.rpartition(":")[2])
    space.add("a")

    bench.follow(space.signal(kubeconfig=None, namespace=None))
    assert "renew the credentials" in bench.status.problem
    token = plane.request("POST", f"{accounts}/scaler/token", {"spec": {}})["status"]["token"]
    (tmp_path / "token").write_text(token)
    bench.until(lambda: "grant migscaler `list`" in bench.status.problem, tick=1)
    rule = {"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}
    plane.request("POST", f"{rbac}/roles", {**named, "rules": [rule]})
    subjects = [{"kind": "ServiceAccount", "name": "scaler"}]
    binding = {**named, "subjects": subjects, "roleRef": {"kind": "Role", "name": "scaler"}}
    plane.request("POST", f"{rbac}/rolebindings", binding)
    bench.until(lambda: "grant migscaler `watch`" in bench.status.problem, tick=2)
    rule["verbs"].append("watch")
    plane.request("PATCH", f"{rbac}/roles/scaler", {"rules": [rule]})
    bench.reaches(1, tick=4)


def test_missing_or_broken_credentials_say_what_to_do(bench, tmp_path):
    keys = {"podSelector": "a", "value": 1}
    bench.follow(trigger("kubernetes-workload", keys))
    assert "outside a cluster; set kubeconfig" in bench.status.problem
    (tmp_path / "kubeconfig").write_text("token: [hunter2")
    bench.follow(trigger("kubernetes-workload", {**keys, "kubeconfig": tmp_path / "kubeconfig"}))
    assert "cannot be used" in bench.status.problem
    assert "hunter2" not in bench.status.problem


@pytest.fixture
def calls(monkeypatch):
    """The verb of each call to the API server."""
    verbs, send = [], kubernetes.Api._open

    def recording(self, path, query, verb, *rest, **options):
        verbs.append(verb)
        return send(self, path, query, verb, *rest, **options)

    monkeypatch.setattr(kubernetes.Api, "_open", recording)
    return verbs


def test_a_watch_that_ends_is_resumed_without_a_list(bench, space, calls, monkeypatch):
    monkeypatch.setattr("cloudprovider.cluster.watch._TERM", 1)
    bench.follow(space.signal())
    space.add("a")
    bench.advance(1)
    eventually(lambda: len(calls) == 3)
    space.add("b")
    bench.reaches(2, tick=0.1)
    assert calls[:3] == ["list", "watch", "watch"]


def test_an_outage_and_an_expired_watch_both_end_in_a_new_list(bench, space, calls, monkeypatch):
    space.add("a")
    bench.follow(space.signal())
    stale = space.plane.request("GET", space.pods)["metadata"]["resourceVersion"]
    space.add("b")
    bench.reaches(2)
    space.plane.stop_api_server()
    bench.until(lambda: not bench.status.up)
    assert bench.minimum() == 2
    space.plane.start_api_server()
    space.add("c")

    # A restarted server has no history, so it answers a watch from before with 410.
    watch, versions = kubernetes.Api.watch, [stale]

    def stale_once(self, path, query, version, seconds):
        return watch(self, path, query, versions.pop() if versions else version, seconds)

    monkeypatch.setattr(kubernetes.Api, "watch", stale_once)
    calls.clear()
    bench.until(lambda: len(calls) == 4, tick=0.5)
    assert calls == ["list", "watch", "list", "watch"]
    space.add("d")
    bench.reaches(4)
