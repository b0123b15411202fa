"""Only what the next VM will have is learned."""

from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest

from cloudprovider.cluster.reconciler import Reconciler
from tests.cloudprovider.cluster.test_reconciler import GPU, GPU_LABEL, NOW, Cluster, group, real

RETIRE = "retire:NoSchedule"


class Lives(Cluster):
    """One group's nodes as they come, change and go, and an empty sibling in another zone."""

    def __init__(self, **declared):
        super().__init__()
        self.now, self.nodes, self.declared = NOW, {}, declared
        self.wait(0)

    def wait(self, minutes):
        self.now += timedelta(minutes=minutes)
        groups = [group("a", *self.nodes, **self.declared), group("b", zone="r-b", **self.declared)]
        self.own, self.sibling = (
            each.template for each in self.see(groups, *self.nodes.values(), now=self.now)
        )

    def join(self, name, **state):
        self.nodes[name] = real(name, created=self.now + timedelta(minutes=1), **state)
        self.wait(2)

    def change(self, name, **state):
        self.nodes[name] = real(name, created=self.nodes[name].created, **state)
        self.wait(1)

    def empty(self):
        self.nodes = {}
        self.wait(30)

    def restart(self):
        self.reconciler = Reconciler(GPU_LABEL, label_nodes=False)
        self.wait(1)

    def both(self, of):
        assert of(self.own) == of(self.sibling)
        return of(self.own)

    @property
    def taints(self):
        return self.both(lambda node: [str(each) for each in node.taints])

    def label(self, key):
        return self.both(lambda node: node.labels.get(key))

    def amount(self, name):
        return self.both(lambda node: node.allocatable.get(name))


@pytest.mark.parametrize("minutes", [0, 600])
@pytest.mark.parametrize("restarts", [False, True])
def test_what_is_done_to_every_node_by_hand_is_not_learned(minutes, restarts):
    lives = Lives()
    for name in "xy":
        lives.join(name, labels={"pool": "web", "kept": "1"})
    lives.wait(minutes)
    for name in "xy":
        lives.change(name, labels={"pool": "old", "debug": "1"}, taints=[RETIRE], size={"cpu": "1"})
    for step in (lives.restart if restarts else lambda: None, lives.empty):
        step()
        assert (lives.taints, lives.amount("cpu")) == ([], 2)
        assert [lives.label(key) for key in ("pool", "kept", "debug")] == ["web", "1", None]


def test_a_taint_on_nodes_that_were_old_when_first_seen_waits_for_a_new_one():
    lives = Lives()
    lives.nodes = {"x": real("x", {"a": "b"}, taints=[RETIRE], created=NOW - timedelta(days=1))}
    lives.restart()
    lives.empty()
    assert (lives.taints, lives.label("a")) == ([], "b")
    lives.join("y", taints=[RETIRE])
    assert lives.taints == [RETIRE]


def test_a_taint_that_goes_as_each_node_starts_is_not_kept():
    lives = Lives()
    for name in "xyz":
        lives.join(name, taints=["warming-up:NoSchedule"])
        lives.change(name)
        assert lives.taints == []


def test_a_later_label_or_taint_counts_once_the_next_node_gets_it_too():
    lives, later = Lives(), {"labels": {"avx": "1"}, "taints": ["own:NoSchedule"]}
    for name, expected in (("x", (None, [])), ("y", ("1", ["own:NoSchedule"]))):
        lives.join(name)
        lives.change(name, **later)
        lives.empty()
        assert (lives.label("avx"), lives.taints) == expected
    lives.join("z")
    assert lives.label("avx") == "1", "it may yet come"
    lives.wait(9)
    assert (lives.label("avx"), lives.taints) == (None, [])


def test_a_later_label_that_old_nodes_had_needs_only_one_new_node():
    lives = Lives()
    lives.nodes = {"x": real("x", {"avx": "1"}, created=NOW - timedelta(days=1))}
    lives.restart()
    lives.join("y")
    lives.change("y", labels={"avx": "1"})
    lives.empty()
    assert lives.label("avx") == "1"


def test_a_predicted_label_counts_however_late_it_comes():
    lives = Lives()
    zone = "topology.kubernetes.io/zone"
    lives.nodes["x"] = replace(real("x", created=NOW + timedelta(seconds=1)), labels={})
    lives.wait(1)
    assert zone not in lives.own.labels
    lives.change("x")
    assert (lives.own.labels[zone], lives.sibling.labels[zone]) == ("r-a", "r-b")


def test_one_node_alone_does_not_settle_what_nodes_differed_on():
    lives = Lives()
    lives.join("x", labels={"rack": "1"})
    lives.join("y", labels={"rack": "2"})
    lives.empty()
    lives.join("z", labels={"rack": "3"})
    assert lives.label("rack") is None


def test_a_new_node_in_an_empty_group_replaces_what_was_learned():
    lives = Lives()
    lives.join("x", labels={"a": "1"}, taints=[RETIRE], size={"cpu": "1"})
    lives.empty()
    lives.join("y", labels={"a": "2"})
    assert (lives.taints, lives.label("a"), lives.amount("cpu")) == ([], "2", 2)


@pytest.mark.parametrize("capacity", ["7", "8"])
def test_a_broken_gpu_is_not_learned(capacity):
    lives = Lives(size={GPU: Decimal(8)})
    lives.join("x")
    node = real("x", created=lives.nodes["x"].created, size={GPU: "7"})
    lives.nodes["x"] = replace(node, capacity={**node.capacity, GPU: Decimal(capacity)})
    for step in (lives.restart, lives.empty):
        step()
        assert lives.amount(GPU) == 8


def test_fewer_devices_count_once_two_nodes_in_turn_have_had_as_few():
    lives = Lives(size={GPU: Decimal(8)})
    for name, count, expected in (("x", "4", 8), ("y", "4", 4), ("z", "8", 8)):
        lives.join(name, size={GPU: count})
        lives.empty()
        assert lives.amount(GPU) == expected


def test_a_real_node_overrules_what_an_unsure_reading_gave():
    lives = Lives(taints=[RETIRE], doubted=frozenset(["retire"]))
    assert (lives.taints, lives.own.certainty) == ([RETIRE], "read")
    lives.join("x")
    assert (lives.taints, lives.own.certainty, lives.warnings()) == ([], "learned", [])


def test_gpus_whose_driver_keeps_failing_are_still_there():
    lives = Lives(size={GPU: Decimal(8)})
    for name in "xyz":
        lives.join(name, size={GPU: "8" if name == "x" else "0"})
        lives.wait(10)
        lives.empty()
        assert lives.amount(GPU) == 8


def test_a_device_that_is_added_by_hand_does_not_last():
    lives, dongle = Lives(), "example.com/dongle"
    lives.join("x")
    lives.wait(600)
    lives.change("x", size={dongle: "4"})
    assert lives.amount(dongle) is None
    lives.empty()
    lives.join("y", size={dongle: "4"})
    lives.empty()
    assert lives.amount(dongle) == 4
    lives.join("z")
    assert lives.amount(dongle) is None


def test_a_node_with_very_many_later_labels_comes_to_rest():
    lives = Lives()
    lives.join("x")
    lives.change("x", labels={f"a.b/{number}": "1" for number in range(400)})
    lives.wait(1)
    assert not lives.result.learned
