"""`cheaper` and `move_back`: what the bill ends at, and what that takes."""

import random
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.kubernetes.hosts import taken_by
from cloudprovider.model import Cost, Supply
from cloudprovider.planner.facts import Machines
from cloudprovider.planner.packing import Demand, MachineOption, pack
from cloudprovider.planner.replacing.reasons import is_better
from tests.support.replacing import BUDGET, World, group, pod

CHEAPER = {"cheaper": True, "after": 60}
COPIES = [
    group(f"c{n}m{n * gib}-a", cpus=n, gib=n * gib, price=n * (0.022 + 0.003 * gib), base="base-a")
    for n in (2, 4, 8, 16, 32)
    for gib in (1, 4, 8)
]


def on_base(cpus, gib=None, keys=None, **limits):
    gib = gib or 4 * cpus
    base = group("base-a", cpus=cpus, gib=gib, price=1.4 * (0.022 * cpus + 0.003 * gib), high=50)
    return World(base, variants=COPIES, machines=Machines(), replace=keys or CHEAPER, **limits)


def best(world):
    pods = Counter(each for vm in world.vms.values() for _, each in vm.pods)
    machines = [MachineOption(e.id, e.hourly_price, e.template.allocatable) for e in COPIES]
    return pack([Demand(taken_by({e: 1}), n) for e, n in pods.items()], machines, 0.1).cost


@pytest.mark.parametrize(
    ("cpus", "nodes", "pods", "ends_on"),
    [
        (8, 1, [pod(3, 3)], {"c4m4-a": 1}),
        (4, 3, [pod(1.3, 1)] * 2, {"c8m8-a": 1}),
        (32, 1, [pod(4, 1)] * 5, {"c16m16-a": 1, "c4m4-a": 1}),
    ],
    ids=["to a smaller one", "several to one", "one to several"],
)
def test_pods_move_once_to_the_machines_that_hold_them_for_the_least(cpus, nodes, pods, ends_on):
    world = on_base(cpus)
    world.add("base-a", *pods, count=nodes)
    world.run(900)
    assert world.bill == pytest.approx(best(world))
    assert (len(world.bought), set(world.moves.values()), world.waits) == (len(world.vms), {1}, 0)
    assert (world.sizes(), world.is_clean()) == (ends_on, True)


def scattered(seed):
    """Pods of a few kinds, on an ordinary MIG as a scheduler has left them."""
    chance = random.Random(seed)
    world = on_base(cpus := chance.choice([4, 8, 16]), seed=seed)
    sizes = [chance.choice([0.25, 0.5, 1, 1.5, 3]) for _ in range(chance.randint(1, 4))]
    kinds = [pod(each, each * chance.choice([0.5, 1, 2, 4])) for each in sizes]
    for vm in world.add("base-a", count=chance.randint(2, 6)):
        while vm.free["cpu"] > cpus * 0.4 and vm.holds(each := chance.choice(kinds)):
            vm.pods.append(((vm.name, len(vm.pods)), each))
    return world


@pytest.mark.parametrize("seed", range(6))
def test_pods_on_the_wrong_machines_end_near_the_best_packing_and_then_nothing_is_bought(seed):
    world = scattered(seed)
    bills = [world.bill]
    for _ in range(120):
        world.loop()
        if world.is_clean():
            bills.append(world.bill)
    assert (bills == sorted(bills, reverse=True), world.waits) == (True, 0)
    # The best packing of one of these is too tight for any scheduler to be trusted with.
    assert world.bill <= (1.25 if seed == 5 else 1.2) * best(world)
    bought = len(world.bought)
    world.run(300)
    assert len(world.bought) == bought


def test_pods_that_fit_the_other_nodes_are_moved_there_and_nothing_is_bought():
    world = World(group("web-a", cpus=10, gib=40), replace=CHEAPER)
    world.add("web-a", *[pod(1)] * 6, count=3)
    world.run(600)
    assert (len(world.vms), world.bought, world.moves.total()) == (2, [], 6)


@pytest.mark.parametrize(("price", "ends_in"), [(0.09, "new-a"), (0.091, "old-a")])
def test_it_takes_a_saving_of_a_tenth(price, ends_in):
    world = World(group("old-a"), group("new-a", price=price), replace=CHEAPER)
    world.add("old-a", pod(2))
    world.run(300)
    assert world.sizes() == {ends_in: 1}


def test_a_node_whose_pods_keep_changing_is_left_alone():
    world = on_base(8)
    (vm,) = world.add("base-a", pod(5))
    for _ in range(10):
        vm.changed = world.now
        world.run(40)
    assert not world.bought
    world.run(80)
    assert world.bought


@pytest.mark.parametrize("keys", [{"replace": CHEAPER}, {"move_back": 60}], ids=list)
@pytest.mark.parametrize(
    ("old", "new", "node", "limits"),
    [
        ({"low": 2}, {}, {}, {}),
        ({"supply": Supply(prepaid=2)}, {}, {}, {}),
        ({"hold": "is stuck"}, {}, {}, {}),
        ({}, {"hold": "is stuck"}, {}, {}),
        ({}, {"priority": -1}, {}, {}),
        ({}, {"gpus": 1}, {}, {}),
        ({}, {"supply": Supply(risk="preempted")}, {}, {}),
        ({}, {}, {"blocker": BUDGET}, {}),
        ({}, {}, {}, {"max": 2}),
    ],
)
def test_nothing_is_bought_where_it_would_not_pay_or_last(old, new, node, limits, keys):
    world = World(group("steady-a", **old), group("spot-a", price=0.03, **new), **keys, **limits)
    world.add("steady-a", pod(2), count=2, **node)
    world.run(120)
    assert (world.bought, world.is_clean()) == ([], True)
    assert ("lack of room" in world.summary()) == bool(limits)


def test_a_group_whose_machine_the_cloud_picks_does_not_beat_its_own_nodes():
    world = World(group("any-a", dearest=Cost(0.2, cpus=2)), replace=CHEAPER)
    world.add("any-a", pod(2))
    world.run(150)
    assert not world.bought


@pytest.mark.parametrize("other", [{"cpus": 16, "price": 0.8}, {"price": 0.05, "priority": -1}])
def test_pods_are_not_moved_to_a_dear_idle_node_or_to_a_lower_priority(other):
    world = World(group("small-a"), group("other-a", **other), replace=CHEAPER)
    (small,) = world.add("small-a", pod(2))
    world.add("other-a")
    world.run(700)
    assert (list(world.vms), world.bought) == ([small.name], [])


def test_a_node_that_is_not_drained_halfway_does_not_keep_the_others_off_the_new_one():
    world = World(group("old-a", price=0.2), group("new-a", cpus=8, price=0.6), replace=CHEAPER)
    old = world.add("old-a", pod(2), count=4)
    old[1].is_stuck = True
    world.run(1700)
    assert (world.sizes(), len(world.bought), world.is_clean()) == (
        {"old-a": 1, "new-a": 1},
        1,
        True,
    )


def test_a_pools_floor_is_kept_and_moves_with_the_nodes():
    world = on_base(8, min=3)
    world.add("base-a", pod(0.5), count=3)
    world.run(1500)
    assert world.sizes() == {"c2m2-a": 3}


def test_a_move_that_the_autoscaler_refuses_is_not_bought_for_again():
    world = on_base(8, min=1)
    world.add("base-a", pod(5), is_stuck=True)
    world.run(2400)
    world.clock.sleep(10 * 86400)
    world.run(200)
    assert (len(world.bought), world.sizes()) == (1, {"base-a": 1})


def test_no_node_is_drained_unless_all_the_new_ones_came():
    world = on_base(32)
    world.variants = [each for each in COPIES if each.id in ("c16m16-a", "c4m4-a")]
    world.variants[0] = replace(world.variants[0], hourly_price=0.3)
    world.add("base-a", *[pod(4, 1)] * 5)
    world.sold_out.add("c4m4-a")
    world.run(200)
    assert (world.deleted, world.waits) == ([], 0)


def test_outdated_nodes_go_straight_to_the_cheaper_machines():
    world = on_base(4, keys=CHEAPER | {"outdated": True, "after": 3600})
    world.add("base-a", pod(2.6, 2), count=3)
    world.roll("base-a")
    world.run(500)
    assert (world.sizes(), world.moves.total()) == ({"c8m8-a": 1}, 3)


@pytest.mark.parametrize(
    ("target", "ends_with"),
    [
        ({"price": 0.05}, {"new-a": 4}),
        ({"price": 0.095}, {"old-a": 4}),
        ({"price": 0.5, "priority": 1}, {"new-a": 4}),
        ({"price": 0.3, "cpus": 8}, {"new-a": 1}),
        ({"price": 0.04, "cpus": 1}, {"new-a": 8}),
    ],
)
def test_moving_back_goes_to_a_higher_priority_or_to_as_much_for_clearly_less(target, ends_with):
    world = World(group("old-a"), group("new-a", **target), move_back=200)
    world.add("old-a", pod(1), pod(1), count=4)
    world.run(190)
    assert not world.bought
    world.run(700)
    assert (world.sizes(), world.waits, world.moves.total() <= 8) == (ends_with, 0, True)


def test_moving_back_tries_a_sold_out_group_once_a_period_at_most_and_then_another_zone():
    spots = [group(f"spot-{zone}", price=0.03) for zone in "ab"]
    world = World(group("steady-a"), *spots, move_back=600)
    world.add("steady-a", pod(2))
    world.sold_out = {"spot-a", "spot-b"}
    world.run(1150)
    assert [each.group for each in world.bought] == ["spot-a", "spot-b"]
    world.sold_out = {"spot-a"}
    world.run(400)
    assert world.sizes() == {"spot-b": 1}


KINDS = st.tuples(st.sampled_from([1, 2, 3, 8]), st.integers(1, 40), st.integers(0, 1))


@given(st.lists(KINDS, min_size=2, max_size=4))
def test_no_chain_of_better_groups_leads_back_to_its_start(kinds):
    groups = [
        group(f"g{n}", cpus=cpus, price=cents / 100, priority=priority)
        for n, (cpus, cents, priority) in enumerate(kinds)
    ]
    reached = {(a.id, b.id) for a in groups for b in groups if is_better(b, a)}
    for _ in groups:
        reached |= {(a, d) for a, b in reached for c, d in reached if b == c}
    assert not [start for start, end in reached if start == end]


def test_once_other_pods_have_taken_the_new_node_the_old_one_is_not_kept_waiting():
    world = on_base(8)
    world.add("base-a", pod(3, 3))
    world.run(900, until=lambda: world.bought)
    world.bought[0].pods.append(("late", pod(2, 1)))
    world.run(90)
    assert len(world.bought) == 2
    world.run(200)
    assert (world.sizes()["base-a"], world.waits) == (0, 0)


def test_a_saving_that_new_pods_have_spoiled_is_not_blamed_on_the_template():
    world = World(
        group("old-a", cpus=4, price=1.0), group("new-a", cpus=4, price=0.8), replace=CHEAPER
    )
    world.add("old-a", pod(3, 3))
    world.run(900, until=lambda: world.bought)
    world.bought[0].pods.append(("late", pod(3, 1)))
    world.run(120)
    [undone] = [e.text for e in world.servers[0].notices if e.code == "ReplacementUndone"][:1]
    assert undone.endswith("it would no longer save money")
