"""The limits that a pool's groups report, as machines come, fail and go."""

import contextlib
from dataclasses import replace

import pytest

from cloudprovider.model import CreationFailure, FailureCause, GroupOptions, InstanceState, Supply
from cloudprovider.planner.facts import Pool
from cloudprovider.planner.groups import REFUSALS
from cloudprovider.planner.prospects import Obstacle
from cloudprovider.signals.demand import Demand
from tests.support.pools import STOCK_OUT, Bench, group
from tests.support.signals import trigger

ALWAYS = {"timezone": "UTC", "start": "0 0 1 1 *", "end": "59 23 31 12 *"}


def zones(**limits):
    return Bench(group("a"), group("b"), group("c"), **limits)


def test_each_unlike_group_may_use_all_the_room_that_the_pool_has():
    bench = Bench(group("a"), group("b", cpus=4), group("c", price=0.2), max=5)
    assert bench.maximums() == [5, 5, 5]
    bench.add("a", 3)
    assert bench.maximums() == [5, 2, 2]
    assert bench.plan("b").notes == ["pool ci has room for 2 more under its max of 5"]
    bench.add("b", 4)
    assert bench.maximums() == [3, 4, 0]
    bench.pools.configure([])
    assert bench.maximums() == [10, 10, 10]


def test_room_is_kept_for_a_groups_own_min():
    assert Bench(group("a", low=2), group("b", cpus=4), max=5).maximums() == [5, 3]


def test_a_group_that_grows_all_at_once_is_offered_all_of_its_max_or_none():
    whole = GroupOptions(zero_or_max_node_scaling=True)
    bench = Bench(group("a", high=4, options=whole), group("b", 1), max=5)
    assert bench.maximums() == [4, 5]
    bench.add("b", 1)
    assert bench.maximums() == [0, 5]


def test_what_a_quota_leaves_lowers_the_max_and_moves_the_floor():
    bench = Bench(group("a", 1, supply=Supply(1, "quota")), group("b", price=0.2), min=5)
    assert (bench.maximums(), bench.minimums()) == ([2, 10], [2, 3])


@pytest.mark.parametrize(("supply", "pool"), [(Supply(1, "quota"), {}), (Supply(), {"max": 6})])
def test_instances_that_are_left_out_of_the_size_make_no_room(supply, pool):
    bench = Bench(group("a", 2, supply=supply), **pool)
    bench.add("a", 3, InstanceState.CREATING, STOCK_OUT)
    for _ in range(REFUSALS):
        bench.fleet.note_refusal("a", None)
    assert (bench.plan("a").limits.size, bench.maximums()) == (2, [3])


@pytest.mark.parametrize("failure", [STOCK_OUT, CreationFailure("IMAGE_GONE", "")])
def test_a_share_leaves_a_group_that_gets_no_machine_and_does_not_come_back(failure):
    bench = zones(min=6)
    assert bench.minimums() == [2, 2, 2]
    bench.add("a", 2)
    bench.add("b", 2)
    bench.fail("c", 2, failure)
    assert bench.minimums() == [3, 3, 0]
    bench.add("a", 1)
    bench.add("b", 1)
    bench.run(3600)
    assert bench.minimums() == [3, 3, 0]


@pytest.mark.parametrize(
    ("failure", "affected"),
    [
        (STOCK_OUT, ["ci-spot-a", "web-spot-a"]),
        (replace(STOCK_OUT, cause=FailureCause.QUOTA), ["ci-spot-a"]),
        (replace(STOCK_OUT, cause=FailureCause.RESERVATION), ["ci-spot-a"]),
    ],
)
def test_a_stock_out_holds_for_its_zone_machine_and_provisioning(failure, affected):
    others = [group("web-spot-a", pool=""), group("ci-spot-b"), group("ci-a")]
    bench = Bench(group("ci-spot-a"), group("big-spot-a", cpus=8), *others)
    bench.fail("ci-spot-a", 1, failure)
    assert [k for k, e in bench.pools.current().groups.items() if e.prospects.obstacle] == affected


def test_a_backoff_lasts_as_long_as_the_autoscalers_and_ends_with_a_new_machine():
    bench = Bench(group("one-a", 1), group("two-a"))
    for seconds in (300, 600, 1200, 1800, 1800):
        bench.fail("one-a")
        bench.run(seconds - 10)
        assert bench.plan("one-a").prospects.obstacle
        bench.run(10)
        assert not bench.plan("one-a").prospects.obstacle
    bench.fail("one-a")
    bench.add("two-a", 1)
    assert not bench.plan("one-a").prospects.obstacle


def test_a_share_leaves_a_group_that_a_running_autoscaler_passes_over(caplog):
    bench = Bench(group("a"), group("b", price=0.2), min=3)
    bench.run(110, loops=False)
    bench.add("a", 1)
    bench.run(110, loops=False)
    assert not caplog.messages
    bench.run(500, loops=False)
    (warning,) = caplog.messages
    assert "a: its size is still 1, below the minimum of 3 held by pool ci" in warning
    assert "--enforce-node-group-min-size" in warning
    assert bench.minimums() == [3, 0]
    bench.run(60)
    assert bench.minimums() == [1, 2]
    assert bench.plan("a").prospects.obstacle.code is Obstacle.STALLED


def test_a_floor_that_a_stock_out_keeps_short_is_not_blamed_on_a_flag(caplog):
    bench = Bench(group("spot-a"), min=3)
    bench.fail("spot-a", 3)
    bench.run(130)
    _, warning = caplog.messages
    assert "spot m2 in a is out of stock" in warning
    assert "--enforce" not in warning


@contextlib.contextmanager
def asking(bench, key, nodes):
    """Yields what applies the signal again."""
    bench.clock.sleep(86400 * 40)
    with contextlib.closing(Demand(bench.fleet, bench.clock)) as demand:
        window = trigger("cron", {**ALWAYS, "desiredReplicas": nodes})
        demand.configure({key: [window]})
        assert demand.wait_for_readings(60)
        yield demand.step


def test_a_pools_signal_counts_its_nodes_and_keeps_to_its_max():
    bench = Bench(group("a"), group("b"), group("steady-c", 3, price=0.2), min=4, max=7)
    with asking(bench, "pool=ci", 30):
        assert bench.minimums() == [2, 2, 3]
        assert "30 for pool ci" in bench.plan("a").notes[0]


def test_an_entrys_signal_moves_its_shares_too():
    bench = zones()
    bench.pools.configure([Pool("other")])
    with asking(bench, "entry", 6) as step:
        assert bench.minimums() == [2, 2, 2]
        bench.fail("c", 2)
        step()
        assert bench.minimums() == [3, 3, 0]
        bench.add("a", 3)
        bench.add("b", 3)
        bench.run(3600)
        step()
        assert bench.minimums() == [3, 3, 0]
        bench.remove("b", 1)
        step()
        assert bench.minimums() == [2, 2, 2]
        for name in "abc":
            bench.fail(name)
        step()
        assert sum(bench.minimums()) == 6


@pytest.mark.parametrize(("most", "shares"), [(5, [2, 2, 1]), (4, [2, 1, 1]), (1, [1, 1, 1])])
def test_groups_that_a_scale_up_may_be_split_over_share_the_room(most, shares):
    assert zones(max=most).maximums() == shares


def test_they_share_a_quota_too():
    supply = Supply(3, "a quota", budget="CPUS")
    assert Bench(*(group(zone, supply=supply) for zone in "abc")).maximums() == [1, 1, 1]


def test_one_that_has_taken_its_share_alone_is_offered_all_the_room():
    bench = zones(max=9)
    bench.add("b", 3, InstanceState.CREATING)
    assert bench.maximums() == [3, 9, 3]


def test_an_entrys_signal_is_split_evenly_within_its_pools_max():
    bench = zones(max=6)
    with asking(bench, "entry", 30):
        assert bench.minimums() == [2, 2, 2]


def test_smaller_zones_are_offered_enough_to_catch_up():
    assert Bench(group("a", 10, high=30), group("b"), group("c"), max=22).maximums() == [14, 6, 6]


def test_an_own_min_that_a_quota_cannot_meet_holds_none_of_the_pools_floor():
    bench = Bench(group("a", low=2, supply=Supply(0, "a quota")), group("b"), min=3)
    assert bench.minimums() == [2, 3]
