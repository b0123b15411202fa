"""What the autoscaler is told during a move, with the test in its place."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.kubernetes.observation import Observation
from cloudprovider.model import InstanceState, NodeState, Supply
from cloudprovider.planner.moves import Kind
from tests.support.pools import Bench, group, machines

PERIOD = 600


def fallen_back(nodes=2, **limits):
    """Just before the first try."""
    bench = Bench(group("spot-a", price=0.03), group("steady-a", nodes), move_back=PERIOD, **limits)
    bench.run(PERIOD - 10)
    return bench


def told(bench):
    """The better group's minimum, and the worse group's threshold."""
    threshold = bench.plan("steady-a").options.scale_down_utilization_threshold
    return bench.plan("spot-a").limits.minimum, threshold


def seconds_until_a_try(bench):
    began = bench.clock.monotonic()
    while not told(bench)[0]:
        bench.run(10)
        assert bench.clock.monotonic() - began < 20 * PERIOD
    return bench.clock.monotonic() - began


def test_new_nodes_come_first_and_a_few_at_a_time():
    bench = fallen_back(5)
    assert told(bench) == (0, None)
    bench.run(10)
    assert told(bench) == (3, None)
    bench.add("spot-a", 3, InstanceState.CREATING)
    bench.run(100)
    assert told(bench) == (3, None)
    booted = [replace(e, state=InstanceState.RUNNING) for e in bench.provided("spot-a").instances]
    bench.set("spot-a", tuple(booted))
    assert told(bench) == (3, None)
    bench.run(60)
    assert told(bench) == (3, 2.0)
    bench.remove("steady-a", 3)
    assert told(bench) == (3, 2.0)  # More pods may fit the nodes that have been bought.
    bench.run(60)
    assert told(bench) == (5, None)
    bench.add("spot-a", 2)
    bench.run(60)
    bench.remove("steady-a", 2)
    bench.run(10 * PERIOD)
    assert told(bench) == (0, None)
    assert bench.pools.current().memory.moving["ci"].results["moved"] == 2


def test_with_the_view_the_drain_begins_when_the_nodes_are_ready():
    bench = fallen_back()
    bench.run(10)
    new = machines(2)
    for state, threshold in ((NodeState.STARTING, None), (NodeState.READY, 2.0)):
        bench.fleet.set_observation("spot-a", Observation(states={e.id: state for e in new}))
        bench.set("spot-a", new)
        bench.run(100)
        assert told(bench) == (2, threshold)


def test_each_failed_try_is_undone_at_once_and_doubles_the_wait():
    bench = fallen_back()
    bench.run(10)
    for wait in (2, 4, 8, 8):
        bench.fail("spot-a")
        assert told(bench) == (0, None)
        assert seconds_until_a_try(bench) == wait * PERIOD
        assert told(bench) == (1, None)


def test_a_try_that_failed_is_no_move_although_an_old_node_left_meanwhile():
    bench = fallen_back(3)
    bench.run(10)
    bench.remove("steady-a", 1)
    bench.fail("spot-a", 3)
    assert seconds_until_a_try(bench) == 2 * PERIOD


def test_old_nodes_that_leave_before_a_new_one_is_bought_end_the_try_and_are_no_move():
    bench = fallen_back()
    bench.run(10)
    bench.remove("steady-a", 2)
    assert told(bench) == (0, None)
    assert not any(bench.pools.current().memory.moving["ci"].results.values())


def test_a_remembered_stock_out_does_not_stop_a_try_and_a_failed_one_tries_another_zone():
    groups = [group("spot-a", price=0.03), group("spot-b", price=0.03), group("steady-a", 1)]
    bench = Bench(*groups, move_back=60)
    bench.fail("spot-a")
    bench.run(60)
    assert bench.minimums() == [1, 0, 0]
    bench.fail("spot-a")
    bench.run(120)
    assert bench.minimums() == [0, 1, 0]


def test_the_nodes_that_did_come_are_used():
    bench = fallen_back(3)
    bench.run(10)
    bench.add("spot-a", 1)
    bench.fail("spot-a", 2)
    bench.run(60)
    assert told(bench) == (1, 2.0)


def test_pods_that_stay_end_the_try_and_no_other_is_bought_beside_its_nodes(caplog):
    bench = Bench(group("spot-a", price=0.03), group("steady-a", 2), move_back=60)
    bench.run(60)
    bench.add("spot-a", 2)
    bench.run(440)
    assert told(bench) == (2, 2.0)
    bench.run(10)
    assert told(bench) == (0, None)
    assert "did not drain the old nodes" in caplog.text
    bench.run(600)
    assert told(bench) == (0, None)
    bench.remove("spot-a", 2)
    assert told(bench) == (1, None)


def test_nodes_that_never_come_end_the_try():
    bench = fallen_back()
    bench.run(10)
    bench.add("spot-a", 2, InstanceState.CREATING)
    bench.run(900)
    assert told(bench) == (0, None)


def test_a_group_that_the_autoscaler_does_not_grow_is_tried_again_after_one_period(caplog):
    bench = fallen_back()
    bench.run(10 + PERIOD)
    assert "--enforce-node-group-min-size" in caplog.text
    assert seconds_until_a_try(bench) == PERIOD


@pytest.mark.parametrize(("most", "new"), [(3, 1), (2, 0)])
def test_it_keeps_to_the_pools_max(most, new):
    bench = fallen_back(max=most)
    bench.run(10)
    assert told(bench) == (new, None)


def test_the_pools_floor_moves_with_the_nodes():
    bench = fallen_back(min=2)
    bench.run(10)
    assert bench.minimums() == [2, 2]
    bench.add("spot-a", 2)
    assert bench.minimums() == [2, 0]


@pytest.mark.parametrize("kept", [{"low": 2}, {"hold": "stuck"}, {"supply": Supply(prepaid=2)}])
def test_nodes_that_would_stay_anyway_are_not_replaced(kept):
    bench = Bench(group("spot-a", price=0.03), group("steady-a", 2, **kept), move_back=60)
    bench.run(600)
    assert told(bench) == (0, None)


def test_after_a_restart_the_nodes_already_bought_are_filled_and_none_is_bought():
    bench = fallen_back()
    bench.run(10)
    bench.add("spot-a", 2)
    bench.restart()
    assert told(bench) == (2, 2.0)
    bench.run(200)
    bench.remove("steady-a", 1)
    bench.run(290)
    assert told(bench) == (2, 2.0)
    bench.run(20)
    assert told(bench) == (0, None)


def test_a_replica_that_the_autoscaler_does_not_use_begins_no_move():
    bench = Bench(group("spot-a", price=0.03), group("steady-a", 2), move_back=60)
    bench.run(3600, loops=False)
    assert told(bench) == (0, None)


@pytest.mark.parametrize(
    ("target", "move"),
    [
        ({"price": 0.05}, (3, 3)),
        ({"price": 0.095}, None),
        ({"price": 0.5, "priority": 1}, (3, 3)),
        ({"price": 0.01, "priority": -1}, None),
        ({"price": 0.3, "cpus": 8}, (4, 1)),
        ({"price": 0.04, "cpus": 1}, (1, 2)),
        ({"price": 0.05, "gpus": 1}, None),
        ({"price": 0.05, "supply": Supply(risk="preempted")}, None),
    ],
)
def test_a_better_group_has_a_higher_priority_or_holds_as_much_for_clearly_less(target, move):
    bench = Bench(group("old", 4), group("new", **target), move_back=60)
    bench.run(60)
    attempt = bench.pools.current().memory.moving["ci"].attempt
    assert (attempt and (attempt.move.leaving, attempt.move.arriving)) == move


KINDS = st.tuples(st.sampled_from([1, 2, 3, 8]), st.integers(1, 40), st.integers(0, 1))


@given(st.lists(KINDS, min_size=2, max_size=4))
def test_no_chain_of_moves_leads_back_to_its_start(kinds):
    groups = [
        group(f"g{n}", 5, cpus=cpus, price=cents / 100, priority=priority)
        for n, (cpus, cents, priority) in enumerate(kinds)
    ]
    reached = {(a.id, b.id) for a in groups for b in groups if Kind.of(b).is_better(Kind.of(a))}
    for _ in groups:
        reached |= {(a, d) for a, b in reached for c, d in reached if b == c}
    assert not [start for start, end in reached if start == end]


def test_nothing_moves_into_a_group_that_cannot_shrink():
    stuck = group("spot-a", price=0.03, hold="it redistributes")
    bench = Bench(stuck, group("steady-a", 3), move_back=60)
    bench.run(600)
    assert told(bench) == (0, None)


def test_a_failed_try_is_undone_although_the_pools_floor_had_followed_it():
    bench = fallen_back(min=2)
    bench.run(10)
    bench.add("spot-a", 2)
    bench.run(700)
    assert bench.minimums() == [0, 2]


def test_a_try_does_not_buy_again_what_its_target_loses():
    groups = [group("spot-a", 4, price=0.03), group("steady-a", 2)]
    bench = Bench(*groups, move_back=PERIOD)
    bench.run(PERIOD)
    assert told(bench) == (6, None)
    bench.remove("spot-a", 3)
    assert told(bench) == (3, None)
    bench.add("spot-a", 2, InstanceState.CREATING)
    bench.remove("spot-a", 2)
    assert told(bench) == (1, None)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("spot-a", {"hourly_price": 0.2}),
        ("spot-a", {"priority": -1}),
        ("spot-a", {"supply": Supply(risk="preempted")}),
        ("spot-a", {"hold": "it redistributes"}),
        ("steady-a", {"min_size": 2}),
    ],
    ids=str,
)
def test_a_try_ends_with_its_reason(name, change):
    bench = fallen_back()
    bench.run(10)
    bench.fleet.put(replace(bench.provided(name), **change))
    assert told(bench) == (0, None)


def test_a_try_that_takes_the_last_of_a_quota_is_carried_through():
    bench = fallen_back()
    bench.run(10)
    bench.add("spot-a", 2)
    bench.fleet.put(replace(bench.provided("spot-a"), supply=Supply(0, "a quota", risk="a quota")))
    bench.run(60)
    assert told(bench) == (2, 2.0)
