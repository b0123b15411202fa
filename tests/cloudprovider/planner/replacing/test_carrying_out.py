"""Nodes that have to go: what is bought for them, and when they are drained."""

from dataclasses import replace

import pytest

from cloudprovider.kubernetes.labels import ZONE_LABEL
from cloudprovider.kubernetes.marks import Mark, Reason
from cloudprovider.model import GroupOptions, Supply
from cloudprovider.planner.facts import FloorRequest, Machines
from cloudprovider.planner.replacing.setbacks import LONG_WAIT
from cloudprovider.runtime.windows import Window
from tests.support.replacing import BUDGET, Server, World, group, pod

FULL, NEVER = pod(2, 8), Window("UTC", "0 0 29 2 *", "1 0 29 2 *")


def rolled(count, *pods, keys=None, own=None, **limits):
    world = World(group("web-a", **own or {}), replace={"outdated": True, **(keys or {})}, **limits)
    old = world.add("web-a", *pods or [FULL], count=count)
    world.roll("web-a")
    return world, old


def outcome(world):
    """Bought, deleted, the most moves of any pod, and the times that one had to wait."""
    return len(world.bought), len(world.deleted), max(world.moves.values(), default=0), world.waits


@pytest.mark.parametrize("at_once", [1, 2, 4])
@pytest.mark.parametrize("pods", [[FULL], [pod(1.1, 1), pod(0.5, 5), pod(0.4, 2)]], ids=len)
def test_four_full_nodes_are_replaced_with_exactly_four(at_once, pods):
    world, old = rolled(4, *pods, keys={"at_once": at_once})
    most = 0
    for _ in range(80):
        world.loop()
        most = max(most, sum(each.mark is not None for each in world.vms.values()))
    assert (outcome(world), world.deleted, world.is_clean()) == ((4, 4, 1, 0), old, True)
    assert most == at_once or (most < at_once and len(pods) > 1)


def test_pods_are_not_moved_to_a_node_that_is_next_and_nothing_is_bought_where_they_fit():
    world, _ = rolled(6, pod(0.6, 1))
    world.run(550)
    assert outcome(world) == (2, 6, 1, 0)


def test_a_prediction_that_is_a_little_low_does_not_double_the_purchase():
    world, _ = rolled(1, pod(1, 4), pod(1, 4))
    own = world.groups["web-a"].template
    low = {**own.capacity, "memory": own.capacity["memory"] * 98 / 100}
    world.set("web-a", template=replace(own, capacity=low, allocatable=low))
    world.run(40)
    assert len(world.bought) == 1


def test_a_smaller_machine_gets_as_many_as_the_pods_need():
    world, _ = rolled(1, *[pod(1, 1)] * 7, own={"cpus": 8})
    world.set("web-a", template=group("web-a").template)
    world.run(300)
    assert outcome(world) == (4, 1, 1, 0)


def test_pods_that_must_be_apart_get_a_node_of_their_own():
    world = World(group("web-a", cpus=8))
    world.add("web-a", pod(1, apart="db"), count=2)[0].is_requested = True
    world.run(200)
    assert outcome(world) == (1, 1, 1, 0)


def test_room_that_the_scheduler_could_waste_is_not_counted_on():
    world = World(group("web-a", cpus=4))
    world.add("web-a", pod(2))
    world.add("web-a", pod(3))
    world.add("web-a", pod(2), pod(1), is_requested=True)
    world.run(200)
    assert outcome(world) == (1, 1, 1, 0)


@pytest.mark.parametrize("floor", ["group", "pool", "signal"])
def test_an_empty_node_that_a_floor_holds_is_bought_again_first(floor):
    world = World(group("web-a", low=2 * (floor == "group")), min=2 * (floor == "pool"))
    world.servers[0].fleet.set_requests([FloorRequest("entry", 2, "")] * (floor == "signal"))
    world.add("web-a", count=2)[0].is_requested = True
    for _ in range(100):
        world.loop()
        assert sum(each.is_ready and not each.drain for each in world.vms.values()) >= 2
    assert outcome(world) == (1, 1, 0, 0)


def test_a_blocked_node_gets_nothing_and_the_others_go_on():
    world, old = rolled(3)
    old[0].blocker = BUDGET
    world.run(400)
    assert outcome(world) == (2, 2, 1, 0)
    assert world.summary() == "2 of 3 replaced; 1 blocked by budget default/db"
    assert [e.text for e in world.servers[0].notices if e.code == "ReplacementBlocked"] == [
        "is due to be replaced, since it is on an earlier instance template, but is blocked by "
        "budget default/db (pod default/db). Wait"
    ]
    old[0].blocker = None
    world.run(200)
    assert (outcome(world), world.summary()) == ((3, 3, 1, 0), "")


def test_a_node_is_not_offered_while_a_budget_blocks_it():
    world, (old,) = rolled(1)
    world.run(100, lambda: world.bought)
    old.blocker = BUDGET
    world.run(200)
    old.blocker = None
    world.run(60)
    assert outcome(world) == (1, 1, 1, 0)


@pytest.mark.parametrize(
    ("own", "limits", "cause"),
    [
        ({"high": 2}, {}, "lack of room under the max of web-a"),
        ({}, {"max": 2}, "lack of room under the max of pool ci"),
        ({}, {"max_cpus": 5}, "lack of room under the max_cpus of pool ci"),
        ({}, {"max_cost": 0.25}, "lack of room under the max_cost of pool ci"),
        ({"supply": Supply(0, "a quota is used up")}, {}, "since a quota is used up"),
        ({"hold": "does not shrink"}, {}, "its group, which does not shrink"),
        ({"options": GroupOptions(zero_or_max_node_scaling=True)}, {}, "only shrinks as a whole"),
    ],
)
def test_what_a_limit_prevents_is_not_begun_and_is_named(own, limits, cause):
    world, _ = rolled(2, own=own, **limits)
    world.run(60)
    assert (outcome(world), world.is_clean()) == ((0, 0, 0, 0), True)
    assert cause in world.summary()


def test_room_that_another_group_has_taken_is_not_blamed_on_the_autoscaler():
    world = World(group("a-a"), group("b-a"), max=3)
    world.add("a-a", FULL, is_requested=True)
    world.add("b-a", FULL)
    world.enforces_minimums = False
    world.run(30)
    world.add("b-a", FULL)
    world.run(200)
    (undone,) = (e.text for e in world.servers[0].notices if e.code == "ReplacementUndone")
    assert ("other groups took the room" in undone, world.is_clean()) == (True, True)


def test_pods_that_the_new_machine_cannot_hold_get_nothing():
    world, _ = rolled(1, pod(6), own={"cpus": 8})
    world.set("web-a", template=group("web-a").template)
    world.run(60)
    assert (world.bought, "would not hold" in world.summary()) == ([], True)


@pytest.mark.parametrize(("price", "ends_in"), [(0.1, "web-b"), (0.2, "web-a")])
def test_in_a_stock_out_another_group_stands_in_unless_it_is_dearer(price, ends_in):
    world = World(group("web-a"), group("web-b", price=price))
    world.add("web-a", FULL, is_requested=True)
    world.sold_out.add("web-a")
    world.run(250)
    assert (world.sizes(), world.waits) == ({ends_in: 1}, 0)


def test_nodes_that_never_become_ready_get_two_tries_and_then_a_long_wait():
    groups = [group(f"web-{zone}") for zone in "abc"]
    world = World(*groups, replace={"outdated": True, "at_once": 5})
    old = [vm for each in groups for vm in world.add(each.id, FULL, count=2)]
    world.broken.add("second")
    for each in groups:
        world.roll(each.id)
    world.run(3000)
    assert (len(world.bought), world.plan.memory.replacing["ci"].is_halted) == (2, True)
    assert (all(each.name in world.vms for each in old), world.is_clean()) == (True, True)
    world.clock.sleep(LONG_WAIT)
    world.run(1200)
    assert len(world.bought) == 3
    for each in groups:
        world.roll(each.id, "third")
    world.run(900)
    assert {each.content for each in world.vms.values() if each.pods} == {"third"}


def test_a_node_that_the_autoscaler_does_not_drain_is_given_up_and_its_new_node_goes():
    world, (old,) = rolled(1)
    old.is_stuck = True
    world.run(2400)
    assert (list(world.vms), len(world.bought), world.is_clean()) == ([old.name], 1, True)
    assert "the autoscaler did not drain it" in world.summary()


def test_without_the_flag_it_says_which_one_is_missing():
    world, _ = rolled(1)
    world.enforces_minimums = False
    world.run(200)
    assert any("--enforce-node-group-min-size" in e.text for e in world.servers[0].notices)
    assert world.is_clean()


@pytest.mark.parametrize("fate", ["vanishes", "fails after a while"])
def test_a_new_node_that_does_not_last_counts_as_one_that_never_became_ready(fate):
    world, _ = rolled(6)
    for _ in range(150):
        world.loop()
        for vm in world.bought:
            if fate == "vanishes" and world.now > vm.ordered + 10:
                world.vms.pop(vm.name, None)
            vm.is_ready &= world.now < vm.ordered + 70
    assert (len(world.bought), world.plan.memory.replacing["ci"].is_halted) == (2, True)


def test_neither_many_blocked_nodes_nor_a_group_that_does_not_grow_starve_the_others():
    world = World(
        group("a-a", high=21), group("b-a", high=1, price=0.2), replace={"outdated": True}
    )
    world.add("a-a", FULL, count=21)
    (last,) = world.add("b-a", FULL)
    world.roll("a-a")
    world.roll("b-a")
    world.run(60)
    world.set("b-a", max_size=2)
    world.run(200)
    assert world.deleted == [last]
    world = World(group("a-a"))
    world.enforces_minimums = False
    world.add("a-a", FULL, is_requested=True)
    (empty,) = world.add("a-a", is_requested=True)
    world.run(250)
    assert world.deleted == [empty]


@pytest.mark.parametrize("cause", ["no view", "a drain that never ends"])
def test_no_group_is_held_for_ever(cause):
    world, (old,) = rolled(1)
    world.run(100, lambda: world.bought)
    if cause == "no view":
        world.sees_cluster = False
    else:
        old.is_stuck, world.drain_time = True, 10**6
        world.add("web-a", drain=("web-a", world.now))
    world.run(1400)
    assert world.plan.groups["web-a"].limits.minimum == 0


def test_a_node_that_was_being_drained_anyway_is_not_held():
    world = World(group("web-a"))
    world.add("web-a", drain=("web-a", world.now))
    world.add("web-a", pod(0.5), count=2)[0].is_requested = True
    world.loop()
    assert world.plan.groups["web-a"].limits[:2] == (3, 2)


def test_a_long_move_back_does_not_lengthen_other_waits():
    world = World(group("web-a"), move_back=86400)
    world.add("web-a", FULL, is_requested=True)
    world.sold_out.add("web-a")
    world.run(100)
    world.sold_out.clear()
    world.run(400)
    assert len(world.deleted) == 1


def test_pods_do_not_move_to_another_pools_node_that_is_to_go():
    world = World(group("web-a"), group("other-a", pool=""))
    world.add("other-a", is_requested=True, blocker=BUDGET)
    world.add("web-a", FULL, is_requested=True)
    world.run(60)
    assert len(world.bought) == 1


def test_nothing_is_bought_where_the_cloud_picks_the_zone_and_the_pods_need_one():
    made = group("web-region")
    world = World(replace(made, template=replace(made.template, labels={ZONE_LABEL: "a"})))
    world.add("web-region", pod(1, selects={ZONE_LABEL: "a"}), is_requested=True)
    world.run(60)
    assert (world.bought, "would not hold" in world.summary()) == ([], True)


@pytest.mark.parametrize("loops", range(1, 13))
@pytest.mark.parametrize("upset", ["restart", "other replica", "reload", "no view"])
def test_at_no_step_does_an_upset_change_a_draining_nodes_group_or_buy_twice(upset, loops):
    world, _ = rolled(1)
    world.drain_time = 60
    world.servers.append(Server(world))
    world.run(10 * loops)
    if upset == "restart":
        world.restart()
    elif upset == "other replica":
        world.servers.reverse()
    elif upset == "reload":
        world.configure()
    else:
        world.sees_cluster = False
        world.run(100)
        world.sees_cluster = True
    world.run(250)
    assert (len(world.bought) <= 1, world.waits, world.is_clean()) == (True, 0, True)
    assert world.deleted or upset == "reload"


def test_a_mark_that_nothing_asks_for_is_removed_and_its_node_stays():
    world = World(group("web-a"))
    world.add("web-a", pod(1.1), count=3)[0].mark = Mark(Reason.OUTDATED, is_leaving=True)
    world.add("web-a")
    world.run(100)
    assert (outcome(world), world.is_clean()) == ((0, 0, 0, 0), True)


def test_only_a_request_by_hand_goes_ahead_outside_the_window():
    world, old = rolled(2, keys={"window": NEVER})
    old[1].is_requested = True
    world.run(400)
    assert (world.deleted, world.is_clean()) == (old[1:], True)
    assert "1 blocked by the window" in world.summary()


def test_nodes_of_one_age_are_not_emptied_into_each_other():
    world = World(group("web-a", cpus=4), replace={"older_than": 1000})
    world.add("web-a", pod(2.1), pod(0.5))
    world.run(50)
    world.add("web-a", pod(2.1), pod(0.5), count=2)
    world.run(940)
    assert not world.bought
    world.run(500)
    assert outcome(world) == (3, 3, 1, 0)


def test_a_copy_whose_base_has_a_new_template_gives_way_to_its_like():
    old, new, other = (group(name, cpus=4, base="base-a") for name in ("old-a", "new-a", "dear-b"))
    keys = {"machines": Machines(), "replace": {"outdated": True}}
    world = World(group("base-a"), old, variants=[other, new], **keys)
    world.add("old-a", pod(4), count=2)
    world.run(400)
    assert (world.sizes(), outcome(world)) == ({"new-a": 2}, (2, 2, 1, 0))


def test_a_dry_run_and_a_replica_that_is_not_called_begin_nothing():
    world, _ = rolled(2, dry_run=True)
    world.run(100)
    assert (world.bought, world.is_clean()) == ([], True)
    assert world.summary() == "2 to replace, but for the dry run"
    world, _ = rolled(2)
    for _ in range(10):
        world._pass(10)
    assert (world.is_clean(), world.summary()) == (True, "2 to replace")


def test_once_machines_is_removed_a_copys_node_can_be_replaced_in_its_base():
    world = World(group("base-a"), group("copy-a", price=0.05, base="base-a"))
    world.add("copy-a", FULL, is_requested=True)
    world.run(200)
    assert (world.sizes(), world.waits) == ({"base-a": 1}, 0)


@pytest.mark.parametrize("late", [{"labels": {}}, {"allocatable": {"cpu": 2, "memory": 2**33}}])
def test_a_new_node_gets_time_for_its_agents_to_give_it_labels_and_devices(late):
    whole = group("web-a").template
    whole = replace(whole, allocatable={**whole.allocatable, "example.com/fpga": 1})
    picky = pod(2, 8, selects={"zone": "a"}, requests=(("example.com/fpga", 1),))
    world = World(replace(group("web-a"), template=whole), replace={"outdated": True})
    world.add("web-a", picky)
    world.roll("web-a")
    world.run(900, until=lambda: world.bought)
    world.bought[0].template = replace(whole, **late)
    world.run(140)
    world.bought[0].template, world.bought[0]._free = whole, (None, None)
    world.run(900)
    assert outcome(world) == (1, 1, 1, 0)
