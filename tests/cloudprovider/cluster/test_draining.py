"""What stops the autoscaler from evicting a pod, and what the hosts say of a Node's pods."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from cloudprovider.cluster import draining
from cloudprovider.cluster.autoscaler import Autoscaler, autoscaler_in, in_common
from cloudprovider.cluster.hosts import Hosts
from cloudprovider.kubernetes.marks import MARK
from tests.support.clock import FakeClock
from tests.support.nodes import node, node_json, waiting_pod

SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict"
NOW = datetime(2026, 1, 1, 2, tzinfo=UTC)
ZONE = "topology.kubernetes.io/zone"
DISK = [{"name": "data", "emptyDir": {}}]


def pod(owner="ReplicaSet", metadata=None, cpu="1", **spec):
    item = waiting_pod("one", {"cpu": cpu}, nodeName="a", **spec)
    item["metadata"] |= {
        "creationTimestamp": "2026-01-01T00:00:00Z",
        "labels": {"app": "db"},
        "ownerReferences": [{"kind": owner, "controller": True, "apiVersion": "apps/v1"}]
        if owner
        else [],
        **(metadata or {}),
    }
    return draining.bound_pod(item)


def budget(selector, allowed=0, namespace="default"):
    metadata = {"name": "db", "namespace": namespace}
    status = {"disruptionsAllowed": allowed}
    return draining.budget({"metadata": metadata, "spec": {"selector": selector}, "status": status})


def annotated(value, key=SAFE):
    return {"annotations": {key: value}}


DB, SYSTEM = {"matchLabels": {"app": "db"}}, {"namespace": "kube-system"}
NOT_DB = {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["db"]}]}


@pytest.mark.parametrize(
    ("subject", "budgets", "code"),
    [
        (pod(), [budget(DB, 1), budget(NOT_DB), budget(DB, namespace="other")], None),
        (pod(), [budget(DB)], "budget"),
        (pod(), [budget({})], "budget"),
        (pod(), [budget(DB, 1), budget({}, 1)], "budgets"),
        (pod(None, annotated("true"), volumes=DISK), [], None),
        (pod(None, annotated("true")), [budget(DB)], "budget"),
        (pod(metadata=annotated("false")), [], "not_safe_to_evict"),
        (pod(metadata=annotated("on-completion")), [], "not_safe_to_evict"),
        (pod(None), [], "not_replicated"),
        (pod("Workflow"), [], "not_replicated"),
        (pod("Job", annotated("true")), [], "not_replicated"),
        (pod("DaemonSet", volumes=DISK), [budget(DB)], None),
        (pod("Node", annotated("x", "kubernetes.io/config.mirror")), [], None),
        (pod(None, {"deletionTimestamp": "2026-01-01T01:00:00Z"}), [], None),
        (pod(volumes=DISK), [], "local_storage"),
        (pod(volumes=[{"name": "data", "hostPath": {"path": "/"}}]), [], "local_storage"),
        (pod(volumes=[{"name": "data", "emptyDir": {"medium": "Memory"}}]), [], None),
        (pod(metadata=annotated("a,data", f"{SAFE}-local-volumes"), volumes=DISK), [], None),
        (pod(metadata=SYSTEM), [], "system_pod"),
        (pod(metadata=SYSTEM), [budget(DB, 1, "kube-system")], None),
        (pod(cpu="many"), [], "unreadable"),
    ],
)
def test_it_blocks_as_the_autoscaler_and_the_api_server_do(subject, budgets, code):
    found = draining.blocker_of("default/one", subject, budgets, Autoscaler(), NOW)
    assert (found and found.code) == code
    assert not found or (found.subject, "one" in found.text.split("/")) == (
        "pod default/one",
        False,
    )


@pytest.mark.parametrize(
    ("subject", "image", "flag", "is_blocked"),
    [
        (pod(volumes=DISK), "", "--skip-nodes-with-local-storage=false", False),
        (pod(volumes=DISK), "", "--skip-nodes-with-local-storage", True),
        (pod("Workflow"), "", "--skip_nodes_with_custom_controller_pods=False", False),
        (pod(None), "", "--skip-nodes-with-custom-controller-pods=false", True),
        (pod(metadata=SYSTEM), "", "--skip-nodes-with-system-pods=false", False),
        (pod(metadata=SYSTEM), "autoscaler:v1.33.0", "", False),
        (pod("Job"), "", "--skip-nodes-with-custom-controller-pods=false", False),
        (pod(metadata=SYSTEM), "autoscaler:v1.32.0", "", True),
    ],
)
def test_the_autoscalers_own_pod_shows_which_rules_it_has(subject, image, flag, is_blocked):
    line = f"./cluster-autoscaler --cloud-provider=externalgrpc {flag} --token=hunter2"
    found = autoscaler_in(
        {"spec": {"containers": [{"image": image, "command": ["sh", "-c", line]}]}}
    )
    assert "hunter2" not in repr(found) + repr(subject)
    assert bool(draining.blocker_of("", subject, [], in_common([found]), NOW)) == is_blocked
    assert draining.blocker_of("", subject, [], in_common([found, Autoscaler()]), NOW)


def host_of(*pods, own=None, hosts=None, places=None):
    named = {f"default/pod-{number}": each for number, each in enumerate(pods)}
    own = own or node("a", labels={ZONE: "b"})
    return (hosts or Hosts(FakeClock())).of({"a": own}, named, [], places or {})["a"]


@pytest.mark.parametrize(
    ("flag", "ready", "is_blocked"),
    [
        ("scale-down-enabled", True, True),
        ("scale-down-unready-enabled", True, False),
        ("scale-down-unready-enabled", False, True),
    ],
)
def test_an_autoscaler_that_would_not_remove_the_node_blocks_it(flag, ready, is_blocked):
    autoscaler = pod()._replace(autoscaler=Autoscaler(off=frozenset({flag})))
    assert bool(host_of(autoscaler, own=node("a", ready=ready)).blocker) == is_blocked


def test_a_nodes_own_pods_and_ending_ones_take_room_and_need_none_elsewhere():
    ending = pod(metadata={"deletionTimestamp": "2026-01-01T01:00:00Z"}, cpu="250m")
    host = host_of(pod(), pod("DaemonSet", cpu="100m"), ending)
    assert (host.pods.total(), host.own["cpu"]) == (1, Decimal("0.1"))
    assert (host.free["cpu"], host.free["pods"]) == (Decimal("0.65"), 107)
    assert pod(priority=-11) is None


@pytest.mark.parametrize(
    ("key", "count", "is_zonal", "is_apart"),
    [
        (ZONE, 1, True, False),
        ("kubernetes.io/hostname", 1, False, True),
        ("kubernetes.io/hostname", 2, False, False),
    ],
)
def test_a_strict_spread_keeps_a_pod_in_its_zone_or_off_its_like(key, count, is_zonal, is_apart):
    spread = pod(topologySpreadConstraints=[{"topologyKey": key, "labelSelector": DB}])
    (workload,) = host_of(*[spread] * count).pods
    elsewhere = host_of(own=node("a", labels={ZONE: "c"})).node
    assert (not workload.needs.admits(elsewhere), bool(workload.apart)) == (is_zonal, is_apart)


@pytest.mark.parametrize(
    ("keys", "takes_pods"),
    [
        ({"taints": ["DeletionCandidateOfClusterAutoscaler=1:PreferNoSchedule"]}, True),
        ({"taints": ["node.cilium.io/agent-not-ready=true:NoExecute"]}, False),
        ({"taints": ["startup-taint.cluster-autoscaler.kubernetes.io/a=b:NoSchedule"]}, False),
        ({"taints": ["ToBeDeletedByClusterAutoscaler=1:NoSchedule"]}, False),
        ({"cordoned": True}, False),
        ({"ready": False}, False),
    ],
)
def test_a_node_takes_pods_only_once_it_has_finished_starting(keys, takes_pods):
    assert host_of(own=node("a", **keys)).node.unschedulable != takes_pods


@pytest.mark.parametrize("text", ['{"version": 2, "leaving": true}', "[]", "", "[" * 5000])
def test_a_mark_that_cannot_be_read_is_left_alone_but_still_decides_the_group(text):
    item = node_json("a")
    item["metadata"]["annotations"] = {MARK: text}
    host = host_of(own=type(node("a")).of(item))
    assert (host.mark, host.blocker.code) == ((None, "leaving" in text), "unreadable")


def test_only_a_change_to_its_movable_pods_counts_as_a_change():
    hosts = Hosts(clock := FakeClock())
    first = host_of(pod(), hosts=hosts).changed
    clock.sleep(100)
    assert host_of(pod(), pod("DaemonSet"), hosts=hosts).changed == first
    assert host_of(hosts=hosts).changed == clock.monotonic()
