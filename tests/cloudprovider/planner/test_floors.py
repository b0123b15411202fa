"""A pool's floor, over groups as they stand."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.model import GroupOptions, InstanceState, Supply
from tests.support.pools import Bench, group, machines

WHOLE = GroupOptions(zero_or_max_node_scaling=True)


def place(floor, groups):
    """A group has just failed if its name says so."""
    bench = Bench(*groups, min=floor)
    for each in (each for each in groups if "failed" in each.id):
        bench.fleet.note_failure(each.id, None, 0)
    return {each.id: bench.plan(each.id).share for each in groups}


@pytest.mark.parametrize(
    ("floor", "groups", "shares"),
    [
        (7, [group("a"), group("b"), group("c")], [3, 2, 2]),
        (4, [group("one-a"), group("two-a"), group("one-b")], [1, 1, 2]),
        (4, [group("a", price=0.2), group("b")], [0, 4]),
        (4, [group("a", price=0.2, priority=1), group("b")], [4, 0]),
        (4, [group("a", high=3), group("b", price=0.2)], [3, 1]),
        (4, [group("a"), group("b", 3, price=0.2)], [1, 3]),
        (6, [group("a", 4), group("b"), group("c")], [4, 1, 1]),
        (2, [group("a", 2), group("b", 2, price=0.2)], [2, 0]),
        (3, [group("a"), group("b", price=0.2, low=2)], [1, 2]),
        (6, [group("a"), group("b"), group("failed-c", 1)], [3, 2, 1]),
        (2, [group("failed-a", low=2), group("b")], [0, 2]),
        (2, [group("failed-a"), group("failed-b", price=0.2)], [2, 0]),
        (2, [group("a", supply=Supply(risk="preempted")), group("b", price=0.2)], [0, 2]),
        (3, [group("a"), group("b", price=0.2, supply=Supply(reserved=2))], [1, 2]),
        (2, [group("a", options=WHOLE), group("b", price=0.2)], [0, 2]),
        (10**9, [group("a", high=10**9), group("b", high=10**9)], [5 * 10**8] * 2),
    ],
)
def test_it_covers_the_nodes_that_exist_and_then_the_best_groups_by_zone(floor, groups, shares):
    assert list(place(floor, groups).values()) == shares


def test_a_running_node_is_held_until_a_better_one_runs():
    booting = replace(group("a", 2), instances=machines(2, InstanceState.CREATING))
    assert place(2, [booting, group("b", 2, price=0.2)]) == {"a": 0, "b": 2}


GROUPS = st.lists(
    st.tuples(st.sampled_from("abc"), st.integers(0, 4), st.integers(4, 40), st.booleans()),
    max_size=5,
).map(
    lambda rows: [
        group(f"g{n}-{zone}", nodes, high=high, price=0.1 + is_dear)
        for n, (zone, nodes, high, is_dear) in enumerate(rows)
    ]
)


@given(st.integers(0, 120), GROUPS)
def test_it_buys_only_what_the_pool_lacks_and_stays_put_once_met(floor, groups):
    shares = place(floor, groups)
    assert sum(shares.values()) == min(floor, sum(each.max_size for each in groups))
    sizes = {each.id: max(each.target_size, shares[each.id]) for each in groups}
    assert sum(sizes.values()) == max(sum(shares.values()), sum(g.target_size for g in groups))
    grown = [replace(g, target_size=sizes[g.id], instances=machines(sizes[g.id])) for g in groups]
    assert all(share <= sizes[name] for name, share in place(floor, grown).items())
    # A pool's min and each of its signals are placed apart, and must not add up.
    assert all(share >= shares[name] for name, share in place(floor + 1, groups).items())
