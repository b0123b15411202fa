"""The real server and API server, with the test in the autoscaler's place."""

import json

import grpc
import pytest

from cloudprovider.kubernetes.labels import OUTDATED
from cloudprovider.kubernetes.marks import AVOID, MARK, REQUEST, leaving_id
from cloudprovider.kubernetes.nodes import DRAINING
from providers.gce.emulator import NodeRegistrar
from tests.support.cluster import cluster
from tests.support.fleets import emulator_for, group_id
from tests.support.programs import eventually
from tests.support.server import Deployment, migscaler, refused

NODES, PODS = "/api/v1/nodes", "/api/v1/namespaces/default/pods"
WEB = group_id("web")
LEAVING = leaving_id(WEB)


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("replacing")) as started:
        yield started


class Site:
    def __init__(self, plane, deployment, client):
        self.request, self.deployment, self.client = plane.request, deployment, client
        self.names = sorted(each.name for each in deployment.emulator.members("web"))

    def node(self, name):
        return self.request("GET", f"{NODES}/{name}")

    def shown(self, name, node=None):
        """As the autoscaler's calls carry it."""
        node = node or self.node(name)
        parts = {key: node["metadata"].get(key) for key in ("name", "labels", "annotations")}
        return parts | {"providerID": node["spec"]["providerID"]}

    def loop(self):
        """Returns each listed group's limits and size, by id."""
        self.client.Refresh()
        groups = self.client.NodeGroups().nodeGroups
        for each in self.request("GET", NODES)["items"]:
            self.client.NodeGroupForNode(node=self.shown("", each))
        size = self.client.NodeGroupTargetSize
        return {e.id: (e.minSize, size(id=e.id).targetSize, e.maxSize) for e in groups}

    def until(self, probe):
        return eventually(lambda: probe(self.loop()), 60, 0.2)

    def delete(self, key, node):
        # Only the autoscaler's library puts its own name first.
        options = [("grpc.primary_user_agent", "grpc-go/1")]
        with self.client.like(options) as autoscaler:
            autoscaler.NodeGroupDeleteNodes(id=key, nodes=[node])

    def command(self, *words):
        return migscaler(*words, "--config", self.deployment.file)


@pytest.fixture
def site(plane, tmp_path):
    plane.request("DELETE", f"{PODS}?gracePeriodSeconds=0")
    view = {"kubeconfig": str(plane.kubeconfig)}
    with (
        emulator_for([{"name": "web", "size": 3}]) as emulator,
        NodeRegistrar(emulator, plane.kubeconfig),
    ):
        eventually(lambda: len(plane.request("GET", NODES)["items"]) == 3)
        deployment = Deployment(tmp_path, emulator, [{"mig": "web", "max": 5}], cluster=view)
        with deployment.serving() as client:
            yield Site(plane, deployment, client)


def test_a_leaving_node_is_a_group_of_its_own_and_keeps_that_for_its_whole_drain(site):
    name, client = site.names[0], site.client
    unmarked = site.shown(name)
    assert site.command("replace", f"node/{name}").returncode == 0
    site.until(lambda groups: groups == {WEB: (2, 2, 4), LEAVING: (0, 1, 0)})
    marked = site.shown(name)
    assert json.loads(marked["annotations"][MARK]) == {
        "version": 1,
        "reason": "by_hand",
        "leaving": True,
    }
    for node, key in (
        (marked, LEAVING),
        (unmarked, WEB),
        ({"providerID": marked["providerID"]}, LEAVING),
    ):
        assert client.NodeGroupForNode(node=node).nodeGroup.id == key
    options = client.NodeGroupGetOptions(id=LEAVING).nodeGroupAutoscalingOptions
    assert options.scaleDownUtilizationThreshold > 1 < options.scaleDownGpuUtilizationThreshold
    with refused("FAILED_PRECONDITION", "only has the leaving nodes"):
        client.NodeGroupIncreaseSize(id=LEAVING, delta=1)
    assert "the autoscaler may now drain it" in site.command("why", f"node/{name}").stdout
    assert "1 to replace; 1 under way" in site.deployment.get("/").text

    taints = [{"key": DRAINING, "effect": "NoSchedule"}]
    called_off = {"metadata": {"annotations": {REQUEST: None}}, "spec": {"taints": taints}}
    site.request("PATCH", f"{NODES}/{name}", called_off)
    site.until(lambda groups: groups[LEAVING] == (1, 1, 1))
    for _ in range(4):
        site.loop()
    site.until(lambda _: "ReplacementUndone" in str(site.request("GET", "/api/v1/events")))
    assert site.shown(name)["annotations"][MARK] == marked["annotations"][MARK]
    for key, node in ((WEB, marked), (LEAVING, unmarked)):
        with refused("FAILED_PRECONDITION", "changed during its drain"):
            site.delete(key, node)
    site.delete(LEAVING, marked)
    assert [each.name for each in site.deployment.emulator.deletions] == [name]
    site.until(lambda groups: groups == {WEB: (0, 2, 5)})
    assert client.NodeGroupTemplateNodeInfo(id=LEAVING).nodeBytes
    with pytest.raises(grpc.RpcError, match="no node group"):
        client.NodeGroupTargetSize(id=leaving_id(group_id("other")))


def test_outdated_nodes_are_shown_and_a_blocked_one_names_its_pod_only_to_why(site):
    name, deployment = site.names[0], site.deployment
    spec = {"nodeName": name, "containers": [{"name": "main", "image": "none"}]}
    site.request("POST", PODS, {"metadata": {"name": "secret-plan"}, "spec": spec})
    site.request("PATCH", f"{NODES}/{name}", {"metadata": {"annotations": {REQUEST: "true"}}})
    site.request("PATCH", f"{NODES}/{name}", {"metadata": {"labels": {OUTDATED: "true"}}})
    site.until(lambda _: OUTDATED not in site.shown(name)["labels"])
    deployment.emulator.update_mig("web", template="patched")
    site.until(lambda _: all(OUTDATED in site.shown(each)["labels"] for each in site.names))
    site.until(lambda _: "blocked by a bare pod" in deployment.get("/status.json").text)
    metrics = deployment.get("/metrics").text
    assert 'migscaler_group_outdated{group="demo/us-central1-a/web"} 3' in metrics
    assert 'replacing_nodes{pool="",reason="by_hand",state="blocked"} 1' in metrics
    assert "secret-plan" not in deployment.get("/status.json").text + deployment.get("/").text
    answer = site.command("why", f"node/{name}").stdout
    assert "a bare pod (pod default/secret-plan)" in answer
    assert "earlier instance template" in answer
    (report,) = json.loads(site.command("groups", "-o", "json").stdout)
    assert (sorted(report["outdated"]), report["replacing"][0]["state"]) == (site.names, "blocked")
    assert AVOID.key not in str(site.node(name))


def test_check_names_a_flag_that_the_autoscalers_pod_lacks_and_replace_refuses_bad_input(site):
    flags = ["--cloud-provider=externalgrpc", "--scale-down-delay-type-local"]
    flags += ["--scale-down-enabled=false"]
    spec = {"nodeName": "control", "containers": [{"name": "main", "image": "none", "args": flags}]}
    pods = "/api/v1/namespaces/kube-system/pods"
    site.request("POST", pods, {"metadata": {"name": "autoscaler"}, "spec": spec})
    findings = json.loads(site.command("check", "-o", "json").stdout)["findings"]
    site.request("DELETE", f"{pods}?gracePeriodSeconds=0")
    lacking = [each["text"] for each in findings if each["code"] == "missing_flag"]
    assert [each["code"] for each in findings].count("no_scale_down") == 1
    assert lacking == ["lacks --enforce-node-group-min-size=true"]
    for subject, text in (
        ("web", "node/NAME"),
        ("node/../x", "small letters"),
        ("node/x", "not in"),
    ):
        result = site.command("replace", subject)
        assert (result.returncode, text in result.stderr) == (2, True)
