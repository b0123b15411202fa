"""What real nodes teach, whom they teach it to, and what is said about it."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from cloudprovider.cluster.labels import BALANCING
from cloudprovider.cluster.membership import Membership
from cloudprovider.cluster.reconciler import Reconciler
from cloudprovider.fleet import Fleet
from cloudprovider.kubernetes.labels import parse_taint
from cloudprovider.model import (
    Declaration,
    Instance,
    InstanceState,
    NodeGroup,
    NodeState,
    NodeTemplate,
    Offering,
)
from tests.support.clock import FakeClock
from tests.support.nodes import node

NOW = datetime(2026, 1, 1, 0, 5, tzinfo=UTC)
ZONE, GPU, GPU_LABEL = "topology.kubernetes.io/zone", "nvidia.com/gpu", "example.com/gpu"
PREDICTED = {"cpu": Decimal(4), "pods": Decimal(110)}


def group(name, *vms, zone="r-a", labels=None, taints=(), size=None, old=(), **declared):
    instances = tuple(
        Instance(f"id://{vm}", vm, InstanceState.RUNNING, zone=zone, is_current=vm not in old)
        for vm in vms
    )
    size, gpu = PREDICTED | (size or {}), {GPU_LABEL: "l4"} if GPU in (size or {}) else {}
    predicted = {"kubernetes.io/hostname": name, ZONE: zone, **gpu, **(labels or {})}
    template = NodeTemplate(name, predicted, tuple(map(parse_taint, taints)), size, size)
    keys = {"content": "v1", "labels": frozenset(labels or ())} | declared
    declaration = Declaration(zone=zone, region="r", **keys)
    return NodeGroup(name, name, name, 0, 9, len(vms), instances, template, declaration=declaration)


def real(name, labels=None, **options):
    return node(name, f"id://{name}", labels={ZONE: "r-a", **(labels or {})}, **options)


class Cluster:
    def __init__(self, label_nodes=False):
        self.reconciler, self.known = Reconciler(GPU_LABEL, label_nodes=label_nodes), {}
        self.clock = FakeClock(NOW)
        self.fleet = Fleet(sees_cluster=True, clock=self.clock)
        self.membership = Membership(self.fleet, None, self.clock)

    def see(self, groups, *nodes, now=NOW, is_fresh=True):
        self.clock.sleep((now - self.clock.now()).total_seconds())
        for each in self.fleet.groups():
            self.fleet.remove(each.id)
        for each in groups:
            self.fleet.put(each)
        self.membership.see_view({each.name: each for each in nodes}, {}, is_fresh=is_fresh)
        self.roster = self.membership.update()
        self.result = self.reconciler.run(self.roster, self.known, now, is_fresh=is_fresh)
        self.known |= self.result.learned
        return [self.result.observations[each.id].applied_to(each) for each in groups]

    def template(self, groups, *nodes):
        """Of the last group."""
        return self.see(groups, *nodes)[-1].template

    def warnings(self):
        reports = (*self.membership.reports().values(), *self.result.reports.values())
        return [each.text for report in reports for each in report.warnings]


@pytest.fixture
def cluster():
    return Cluster()


def test_it_learns_what_ready_nodes_agree_on_at_the_least_size(cluster):
    template = cluster.template(
        [group("web", "vm-1", "vm-2", "vm-3")],
        real(
            "vm-1",
            {"all": "1", "mixed": "x", "some": "1"},
            taints=["a=b:NoSchedule", "c:NoSchedule"],
        ),
        real("vm-2", {"all": "1", "mixed": "y"}, taints=["a=b:NoSchedule"], size={"cpu": "1900m"}),
        real("vm-3", ready=False, size={"cpu": "1"}),
    )
    assert template.labels == {"kubernetes.io/hostname": "web", ZONE: "r-a", "all": "1"}
    assert (list(map(str, template.taints)), template.allocatable["cpu"]) == (
        ["a=b:NoSchedule"],
        Decimal("1.9"),
    )


def test_nothing_of_one_node_or_one_moment_is_learned(cluster):
    labels = {
        "kubernetes.io/hostname": "alias",
        "k3s.io/hostname": "vm-1",
        "k3s.io/internal-ip": "10.0.0.7",
        "instance-id": "8123456789012345678",
    }
    taints = [
        "node.kubernetes.io/disk-pressure:NoSchedule",
        "node.cilium.io/agent-not-ready:NoExecute",
        "startup-taint.cluster-autoscaler.kubernetes.io/gpu:NoSchedule",
        "cloud.google.com/impending-node-termination:NoSchedule",
        "DeletionCandidateOfClusterAutoscaler=17:PreferNoSchedule",
    ]
    template = cluster.template([group("web", "vm-1")], real("vm-1", labels, taints=taints))
    assert (template.labels, template.taints) == (
        {"kubernetes.io/hostname": "web", ZONE: "r-a"},
        (),
    )


@pytest.mark.parametrize(
    "state",
    [
        {"ready": False},
        {"cordoned": True},
        {"taints": ["ToBeDeletedByClusterAutoscaler=17:NoSchedule"]},
        {"taints": ["node.cloudprovider.kubernetes.io/uninitialized=true:NoSchedule"]},
    ],
)
def test_a_node_that_is_coming_or_going_teaches_nothing(cluster, state):
    web = group("web", "vm-1")
    assert cluster.template([web], real("vm-1", {"a": "b"}, **state)) == web.template


@pytest.mark.parametrize("other", [{}, {"pool": "gpuz"}])
def test_a_declared_value_that_no_node_has_loses_though_the_nodes_differ(cluster, other):
    gpu = group("gpu", "vm-1", "vm-2", labels={"pool": "gpu"})
    template = cluster.template([gpu], real("vm-1", {"pool": "gpus"}), real("vm-2", other))
    assert (template.labels["pool"], len(cluster.warnings())) == ("gpus", 1)


def test_a_declared_value_that_looks_like_an_address_is_kept_without_a_warning(cluster):
    labels = {"driver": "1.2.3.4"}
    template = cluster.template([group("web", "vm-1", labels=labels)], real("vm-1", labels))
    assert (template.labels["driver"], cluster.warnings()) == ("1.2.3.4", [])


def test_a_node_that_waits_for_its_gpu_is_starting_and_teaches_no_count(cluster):
    gpu = group("gpu", "vm-1", size={GPU: Decimal(1)})
    (seen,) = cluster.see([gpu], real("vm-1", {"a": "b"}, size={GPU: "0"}))
    assert (seen.instances[0].node, seen.template.allocatable[GPU]) == (NodeState.STARTING, 1)
    assert (seen.template.labels["a"], seen.template.labels[GPU_LABEL]) == ("b", "l4")
    (seen,) = cluster.see([gpu], real("vm-1", size={GPU: "4"}))
    assert (seen.instances[0].node, seen.template.allocatable[GPU]) == (NodeState.READY, 4)


def test_a_device_that_has_not_shown_yet_keeps_its_declared_count(cluster):
    nic = "example.com/nic"
    web = group("web", "vm-1", size={nic: Decimal(2)}, configured_resources=frozenset([nic]))
    assert cluster.template([web], real("vm-1", size={nic: "0"})).allocatable[nic] == 2


def test_a_sibling_in_another_zone_borrows_it_for_as_long_as_the_content_lasts(cluster):
    a, b = group("a", "vm-1"), group("b", zone="r-b")
    seen = real("vm-1", {"disk": "ssd", "csi/zone": "r-a", "area": "r"})
    expected = {"kubernetes.io/hostname": "b", ZONE: "r-b", "csi/zone": "r-b", "area": "r"}
    assert cluster.template([a, b], seen).labels == expected | {"disk": "ssd"}
    assert cluster.template([group("a"), b]).labels["disk"] == "ssd"
    assert cluster.template([group("a", content="v2"), b]).labels["disk"] == "ssd"
    rolled = group("a", "vm-1", content="v2", old=["vm-1"])
    assert cluster.template([b, rolled], seen) == rolled.template


def test_a_predicted_label_that_real_nodes_lack_goes(cluster):
    template = cluster.template([group("web", "vm-1")], node("vm-1", "k3s://vm-1"))
    assert (ZONE in template.labels, cluster.warnings()) == (False, [])


def test_another_value_for_a_declared_label_wins_at_once_in_siblings_too(cluster):
    groups = [
        group(name, *vms, labels={"pool": "gpu"}) for name, vms in (("a", ["vm-1"]), ("b", []))
    ]
    seen = cluster.see(groups, real("vm-1", {"pool": "gpus"}))
    assert [each.template.labels["pool"] for each in seen] == ["gpus", "gpus"]
    (warning,) = cluster.warnings()
    assert "pool=gpu is declared, but node vm-1 has pool=gpus" in warning


def test_it_wins_even_where_nodes_once_differed(cluster):
    wrong = real("vm-1", {"pool": "gpus"})
    cluster.see([group("a", "vm-1", "vm-2", labels={"pool": "gpu"})], wrong, real("vm-2"))
    template = cluster.template([group("a", "vm-1", labels={"pool": "gpu"})], wrong)
    assert template.labels["pool"] == "gpus"


def test_siblings_that_are_declared_to_differ_stay_different(cluster):
    a, b = (
        group(name, *vms, labels={"pool": name}, taints=[f"own={name}:NoSchedule"])
        for name, vms in (("a", ["vm-1"]), ("b", []))
    )
    template = cluster.template([a, b], real("vm-1", {"pool": "a"}, taints=["own=a:NoSchedule"]))
    assert (template.labels["pool"], template.taints) == ("b", b.template.taints)
    assert cluster.warnings() == []


def test_what_is_declared_and_merely_lacking_stays_with_a_warning(cluster):
    web = group("web", "vm-1", labels={"pool": "web"}, taints=["own=1:NoSchedule"])
    template = cluster.template([web], real("vm-1"))
    assert (template.labels["pool"], template.taints) == ("web", web.template.taints)
    label, taint = cluster.warnings()
    assert "pool=web is declared, but node vm-1 lacks it" in label
    assert "own=1:NoSchedule is declared, but node vm-1 does not keep it" in taint


@pytest.mark.parametrize(("configured", "expected"), [("1.75", "1.75"), ("3", "2")])
def test_removals_and_a_smaller_configured_size_still_apply(cluster, configured, expected):
    gone = frozenset(["x"])
    web = group(
        "web",
        "vm-1",
        size={"cpu": Decimal(configured), "pods": Decimal(50)},
        remove_labels=gone,
        remove_taints=gone,
        configured_resources=frozenset(["cpu"]),
    )
    template = cluster.template([web], real("vm-1", {"x": "1"}, taints=["x:NoSchedule"]))
    assert ("x" in template.labels, template.taints) == (False, ())
    assert (template.allocatable["cpu"], template.allocatable["pods"]) == (Decimal(expected), 110)


def test_no_size_is_learned_where_the_cloud_chooses_the_machine(cluster):
    web = group("web", "vm-1", has_one_size=False)
    assert cluster.template([web], real("vm-1", size={"cpu": "64"})).allocatable == PREDICTED


def test_a_pass_that_sees_nothing_new_has_nothing_to_save(cluster):
    cluster.see([group("web", "vm-2")], real("vm-2"))
    assert cluster.result.learned
    cluster.see([group("web", "vm-1", "vm-2")], real("vm-1"), real("vm-2"))
    assert not cluster.result.learned


@pytest.mark.parametrize(
    ("nodes", "options", "state"),
    [
        ([], {}, NodeState.ABSENT),
        ([], {"is_fresh": False}, NodeState.UNREAD),
        ([real("vm-1")], {"is_fresh": False}, NodeState.READY),
        ([real("vm-1", ready=False)], {}, NodeState.STARTING),
        ([real("vm-1", ready=False)], {"now": NOW + timedelta(hours=1)}, NodeState.NOT_READY),
        ([node("vm-1")], {}, NodeState.UNMATCHED),
        ([node("vm-1-00000001"), node("vm-1-00000002")], {}, NodeState.UNMATCHED),
        ([node("vm-1", "talos://gcp/x"), node("old", "talos://gcp/x")], {}, NodeState.UNMATCHED),
    ],
)
def test_the_state_of_a_vms_node(cluster, nodes, options, state):
    (seen,) = cluster.see([group("web", "vm-1")], *nodes, **options)
    assert [(each.id, each.node) for each in seen.instances] == [("id://vm-1", state)]


def test_a_node_has_some_minutes_to_get_its_id_before_a_warning(cluster):
    for minutes, count in ((-4, 0), (0, 1)):
        cluster.see([group("web", "vm-1")], node("vm-1"), now=NOW + timedelta(minutes=minutes))
        assert len(cluster.warnings()) == count
    assert "node vm-1 has no provider id" in cluster.warnings()[0]


def balancing(*groups):
    return [each.template.labels[BALANCING] for each in Cluster(label_nodes=True).see(groups)]


def test_groups_that_differ_only_in_zone_are_balanced():
    kops = "kops.k8s.io/instancegroup"
    a, b = (group(z, zone=z, labels={kops: f"nodes-{z}"}, content=z) for z in ("r-a", "r-b"))
    assert len(set(balancing(a, b))) == 1


@pytest.mark.parametrize(
    "difference",
    [
        {"is_spot": True},
        {"configured_price": 0.01},
        {"labels": {"pool": "ci"}},
        {"taints": ["ci:NoSchedule"]},
        {"size": {"cpu": Decimal(8)}},
    ],
    ids=str,
)
def test_any_other_difference_keeps_them_apart(difference):
    assert len(set(balancing(group("a"), group("b", **difference)))) == 2


@pytest.mark.parametrize(
    "difference", [{"pool": "ci"}, {"priority": 1}, {"offering": Offering("a", "n2-standard-2")}]
)
def test_groups_are_not_balanced_across_what_their_nodes_do_not_show(difference):
    assert len(set(balancing(group("a"), replace(group("b"), **difference)))) == 2


def test_a_vm_from_an_older_template_gets_only_its_groups_name():
    cluster = Cluster(label_nodes=True)
    gpu = group("gpu", "new", "old", old=["old"], size={GPU: Decimal(1)}, is_spot=True)
    cluster.see([gpu], real("new"), real("old"), real("foreign"))
    new, old = cluster.result.unlabelled
    assert (new.labels[GPU_LABEL], new.labels["migscaler/capacity-type"]) == ("l4", "spot")
    assert old.labels == {"migscaler/group": "gpu"}


@pytest.mark.parametrize(("label_nodes", "expected"), [(None, [{GPU_LABEL: "l4"}]), (False, [])])
def test_by_default_only_the_gpu_label_is_written(label_nodes, expected):
    cluster = Cluster(label_nodes)
    groups = [group("gpu", "vm-1", size={GPU: Decimal(1)}), group("web", "vm-2")]
    cluster.see(groups, real("vm-1"), real("vm-2"))
    assert [each.labels for each in cluster.result.unlabelled] == expected


def test_only_a_node_that_was_ours_and_is_not_ready_can_be_an_orphan(cluster):
    cluster.see([group("web", "up", "down", "stays")], *map(real, ("up", "down", "stays")))
    down = [real(name, ready=False) for name in ("down", "stays", "foreign", "marked")]
    down[-1] = replace(down[-1], machine_id="id://from-before-a-restart")
    cluster.see([group("web", "stays")], real("up"), *down)
    assert [(each.node.name, each.machine_id) for each in cluster.roster.stale] == [
        ("down", "id://down"),
        ("marked", "id://from-before-a-restart"),
    ]
