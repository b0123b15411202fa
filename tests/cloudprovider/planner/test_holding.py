"""What a pause stops, and what a dry run says that it has stopped."""

from dataclasses import replace
from decimal import Decimal

import pytest

from cloudprovider.model import GroupOptions
from cloudprovider.planner.facts import Machines, pause_key
from tests.support.replacing import BUDGET, World, group, pod


@pytest.mark.parametrize("way", ["entry", "pool", "group by command", "pool by command"])
def test_a_paused_base_and_its_copies_neither_grow_nor_shrink_nor_are_replaced(way):
    copy = group("copy-a", price=0.01, base="base-a")
    keys = {"replace": {"cheaper": True, "after": 10}, "machines": Machines(), "min": 9}
    base = group("base-a", low=5, is_paused=way == "entry")
    world = World(base, copy, variants=[copy], is_paused=way == "pool", **keys)
    stored = {"group by command": ("group", "base-a"), "pool by command": ("pool", "ci")}
    world.servers[0].fleet.set_pauses(frozenset([pause_key(*stored.get(way, "ab"))]))
    world.add("base-a", pod(1), is_requested=True)
    world.add("base-a")
    world.add("copy-a")
    world.run(700)
    assert (world.bought, world.deleted, world.is_clean()) == ([], [], True)
    assert "blocked by its group, which is paused" in world.summary()


def test_nothing_shrinks_or_is_replaced_until_the_pauses_have_been_read():
    world = World(group("web-a"))
    world.add("web-a", pod(2), is_requested=True)
    world.add("web-a", pod(2))
    world.add("web-a", count=2)
    world.servers[0].fleet.set_pauses(None)
    world.run(700)
    assert (world.bought, world.deleted, world.is_clean()) == ([], [], True)
    world.servers[0].fleet.set_pauses(frozenset())
    world.run(900)
    assert world.sizes() == {"web-a": 2}


def test_a_pause_calls_a_replacement_off_and_its_floor_goes_elsewhere():
    world = World(group("web-a"), group("web-b", price=0.2))
    (old,) = world.add("web-a", pod(2), is_requested=True)
    world.run(100, lambda: world.bought)
    world.set("web-a", is_paused=True)
    world.pool = replace(world.pool, min=3)
    world.run(200)
    assert (world.sizes(), old.mark) == ({"web-a": 2, "web-b": 1}, None)


def test_a_dry_run_names_the_vms_that_the_live_one_then_deletes():
    def cluster(**keys):
        world = World(group("gpu-a", gpus=1), group("web-a", cpus=4), group("db-a", low=1), **keys)
        world.add("gpu-a")
        world.add("db-a")
        world.add("web-a", pod(3))
        world.add("web-a", pod(0.5))
        world.add("web-a", pod(1), blocker=BUDGET)
        world.add("web-a", pod(1.5, 7.5, selects={"a": "b"}))
        return world

    dry, live = cluster(dry_run=True), cluster()
    dry.run(20)
    live.run(800)
    named = sorted(each.name for each in dry.plan.memory.preview.vms.values())
    assert (named, len(named)) == (sorted(each.name for each in live.deleted), 2)


@pytest.mark.parametrize(
    ("cpu", "gpus", "options", "goes"),
    [
        (2, 0, GroupOptions(), True),
        (1, 0, GroupOptions(scale_down_utilization_threshold=0), False),
        (3, 0, GroupOptions(scale_down_utilization_threshold=0.8), True),
        (1, 4, GroupOptions(scale_down_gpu_utilization_threshold=0.8), True),
    ],
)
def test_a_dry_run_goes_by_the_groups_own_threshold(cpu, gpus, options, goes):
    size = {"cpus": 4, "gpus": gpus}
    world = World(group("a", options=options, **size), group("b", low=1, **size), dry_run=True)
    world.add("a", pod(cpu, requests=(("nvidia.com/gpu", Decimal(3)),) * bool(gpus)))
    world.add("b")
    world.run(20)
    assert bool(world.plan.memory.preview.vms) == goes


@pytest.mark.parametrize("ignores", [False, True])
def test_a_dry_run_leaves_daemon_sets_out_if_the_group_does(ignores):
    options = GroupOptions(ignore_daemonsets_utilization=ignores)
    world = World(group("a", cpus=4, options=options), group("b", cpus=4, low=1), dry_run=True)
    world.add("a", pod(1), own={"cpu": Decimal("1.5")})
    world.add("b")
    world.run(20)
    assert bool(world.plan.memory.preview.vms) == ignores
