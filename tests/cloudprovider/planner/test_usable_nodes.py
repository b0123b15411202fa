"""A floor means usable nodes. The test stands in for the cluster and the autoscaler."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from cloudprovider.kubernetes.observation import Observation, Ties
from cloudprovider.model import UNREADY_TIME, GroupOptions, InstanceState, NodeState
from tests.support.pools import Bench, group, machines


class Cluster(Bench):
    def show(self, name, *, cordoned=(), draining=(), is_fresh=True, **states):
        """Each keyword gives the positions of the machines that are so. The others are Ready."""
        ids = [each.id for each in self.provided(name).instances]
        shown = dict.fromkeys(ids, NodeState.READY)
        shown |= {ids[n]: NodeState(state) for state, some in states.items() for n in some}
        marked = (frozenset(ids[n] for n in some) for some in (cordoned, draining))
        self.fleet.set_observation(name, Observation(shown, None, None, *marked, is_fresh))
        self.pools.current()

    def drop(self, name, position):
        instances = self.provided(name).instances
        self.set(name, instances[:position] + instances[position + 1 :])


def test_a_cordoned_node_is_made_up_for_and_may_then_go(caplog):
    cluster = Cluster(group("a", 3), min=3)
    cluster.show("a", cordoned=[0])
    assert cluster.minimums() == [4]
    assert "does not count 1 VM that cannot be used" in caplog.text
    assert "which is cordoned. Uncordon or delete" in caplog.text
    cluster.add("a", 1)
    assert cluster.minimums() == [3]
    cluster.show("a", cordoned=[0], draining=[0])
    assert cluster.plan("a").running == 3
    cluster.drop("a", 0)
    assert cluster.minimums() == [3]


def test_a_cordoned_node_is_kept_once_a_usable_one_has_been_removed_in_its_place():
    cluster = Cluster(group("a", 4), min=3)
    cluster.show("a", cordoned=[0])
    cluster.drop("a", 1)
    cluster.add("a", 1)
    cluster.run(3600)
    assert cluster.minimums() == [4]
    cluster.show("a")
    assert cluster.minimums() == [3]


def test_nothing_is_bought_for_a_node_that_the_autoscaler_cordons_to_drain_it():
    cluster = Cluster(group("a", 3), min=3)
    cluster.show("a", cordoned=[0], draining=[0])
    assert cluster.minimums() == [3]


def test_a_pool_at_its_max_lets_vms_without_a_node_go_and_invites_no_drain():
    cluster = Cluster(group("a", 3), group("b"), min=3, max=3)
    cluster.show("a", cordoned=[0], absent=[1])
    cluster.run(900)
    assert cluster.minimums() == [2, 0]


def test_a_dead_node_is_removed_before_an_idle_one():
    cluster = Cluster(group("a", 3), min=2)
    cluster.show("a", not_ready=[0])
    cluster.run(900)
    assert cluster.plan("a").options.scale_down_unneeded_time > UNREADY_TIME
    cluster.drop("a", 0)
    assert cluster.plan("a").options == GroupOptions()


@pytest.mark.parametrize(
    "shown",
    [
        {"starting": [0]},
        {"not_ready": [0], "is_fresh": False},
        {"cordoned": [0], "is_fresh": False},
    ],
    ids=str,
)
def test_nothing_is_bought_for_a_node_that_may_be_well(shown):
    cluster = Cluster(group("a", 1, options=GroupOptions(max_node_provision_time=60)), min=1)
    cluster.show("a", **shown)
    cluster.run(600)
    assert cluster.minimums() == [1]


@pytest.mark.parametrize(
    ("fields", "minimum"),
    [
        ({"is_off": True}, 2),
        ({"state": InstanceState.CREATING, "waiting_since": datetime.now(UTC)}, 1),
    ],
)
def test_a_stopped_vm_is_made_up_for_and_a_queued_one_is_waited_for(fields, minimum):
    cluster = Cluster(group("a"), min=1)
    cluster.set("a", tuple(replace(each, **fields) for each in machines(1)))
    cluster.run(900)
    assert cluster.minimums() == [minimum]


@pytest.mark.parametrize("state", ["absent", "not_ready"])
def test_the_share_leaves_machines_that_are_not_ready_within_the_provision_time(state):
    slow = GroupOptions(max_node_provision_time=1200)
    cluster = Cluster(group("a", options=slow), group("b", price=0.2), min=2)
    cluster.add("a", 2)
    cluster.show("a", **{state: [0, 1]})
    cluster.run(1190)
    assert cluster.minimums() == [2, 0]
    cluster.run(10)
    assert cluster.minimums() == [0, 2]
    cluster.remove("a", 2)
    assert cluster.minimums() == [0, 2]


def test_the_autoscalers_own_provision_time_holds_for_a_group_that_sets_none():
    cluster = Cluster(group("a", 1), min=1)
    cluster.fleet.begin_loop(60)
    cluster.show("a", absent=[0])
    cluster.run(60)
    assert cluster.minimums() == [2]


def test_a_node_that_is_unready_for_a_while_buys_nothing():
    cluster = Cluster(group("a", 2), min=2)
    for _ in range(3):
        cluster.show("a", not_ready=[0])
        cluster.run(600)
        assert cluster.minimums() == [2]
        cluster.show("a")


@pytest.mark.parametrize("fault", ["absent", "cordoned"])
def test_whatever_spoils_each_new_node_grows_a_group_to_twice_the_floor_at_most(fault):
    cluster = Cluster(group("a", high=50), min=2)
    for _ in range(100):
        plan = cluster.plan("a")
        cluster.add("a", max(plan.limits.minimum - plan.limits.size, 0))
        if fault == "cordoned":
            cluster.show("a", cordoned=range(plan.limits.size))
        cluster.show("a", **{fault: range(cluster.provided("a").target_size)})
        cluster.run(100)
    assert cluster.provided("a").target_size == 4


@pytest.mark.parametrize(
    ("withheld", "is_called", "minimum"), [(False, True, 2), (True, True, 2), (False, False, 1)]
)
def test_without_the_view_the_autoscalers_calls_show_it(withheld, is_called, minimum):
    cluster = Cluster(group("a", 1), min=1)
    ids = frozenset(each.id for each in cluster.provided("a").instances)
    cluster.fleet.set_ties("a", replace(Ties(), absent=ids, withheld=ids if withheld else set()))
    cluster.run(920, loops=is_called)
    assert cluster.minimums() == [minimum]
