"""A seeded random walk of two replicas that replace nodes, and proof that it notices a fault."""

import copy
import os
import random
from collections import Counter

import pytest

from cloudprovider.kubernetes.marks import Mark
from cloudprovider.planner.plan import plan
from cloudprovider.planner.replacing import executor
from cloudprovider.planner.replacing.scope import Scope
from tests.support.replacing import BUDGET, Server, World, group, pod

STEPS = int(os.environ.get("WALK_STEPS", "720"))
EPISODE = 60
PODS = pod(0.4, 1), pod(0.9, 3), pod(2, 2), pod(0.5, 1, "apart")


class Walk(World):
    def __init__(self, seed):
        chance = random.Random(seed)
        groups = [
            group("steady-a", low=chance.choice([0, 0, 2]), high=chance.choice([4, 9])),
            group("spot-a", price=0.04, priority=chance.choice([0, 0, 1])),
            group("large-b", cpus=4, price=0.15),
        ]
        limits = {"min": chance.choice([0, 2]), "max": chance.choice([None, 5, 6])}
        super().__init__(*groups, seed=seed, move_back=chance.choice([None, 100]), **limits)
        self.servers.append(Server(self))
        self.drain_time = chance.choice([20, 20, 150])
        for vm in self.add("steady-a", count=3):
            for number, each in enumerate(chance.choices(PODS, k=3)):
                vm.pods += [((vm.name, number), each)] * vm.holds(each)

    def step(self):
        chance = self.chance
        vm, key = chance.choice(list(self.vms.values())), chance.choice(list(self.groups))
        match chance.randrange(16):
            case 0:
                vm.is_requested = not vm.is_requested
            case 1:
                self.roll(key, chance.choice(["second", "third"]))
            case 2:
                self.configure(
                    outdated=chance.random() < 0.7,
                    cheaper=chance.random() < 0.4,
                    older_than=chance.choice([None, None, 600]),
                    after=60,
                    at_once=chance.choice([1, 1, 3]),
                )
            case 3:
                vm.blocker = None if vm.blocker or vm.drain else BUDGET
            case 4:
                self.sold_out ^= {key}
            case 5:
                self.broken ^= {"third"}
            case 6:
                self.restart()
            case 7:
                self.servers.reverse()
            case 8:
                self.sees_cluster = chance.random() < 0.7
        for _ in range(chance.choice([1, 1, 4])):
            self.loop()
            self.check()

    def check(self):
        sizes, pool = self.sizes(), self.pool
        assert all(count <= self.groups[key].max_size for key, count in sizes.items())
        assert sizes.total() == pool.capped(sizes.total())
        staying = Counter(e.group for e in self.vms.values() if e.has_node and not e.drain)
        assert staying["steady-a"] >= self.groups["steady-a"].min_size, "below a group's min"
        assert staying.total() >= pool.min, "below the pool's min"
        assert not self.waits, "a pod had nowhere to go"


def walk(steps, first_seed=0):
    counts = Counter()
    for seed in range(first_seed, first_seed + steps // EPISODE):
        world = Walk(seed)
        try:
            for _ in range(EPISODE):
                world.step()
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise
        counts.update(bought=len(world.bought), deleted=len(world.deleted))
    return counts


@pytest.mark.timeout(max(300, STEPS))
def test_the_rules_hold_while_nodes_are_replaced():
    assert min(walk(STEPS).values()) > STEPS / 50


def unmark_at_once(job, _):
    return ((k, None if job.ending else Mark(e, k in job.leaving)) for k, e in job.old.items())


@pytest.mark.parametrize(
    ("guard", "broken", "first_seed"),
    [
        ((executor.Replacement, "marks", unmark_at_once), "changed group during its drain", 22),
        ((Scope, "keeps_floors", lambda *_: True), "below", 0),
    ],
    ids=["holds", "floors"],
)
def test_that_walk_fails_without_a_safeguard(monkeypatch, guard, broken, first_seed):
    monkeypatch.setattr(*guard)
    with pytest.raises(AssertionError, match=broken):
        walk(6000, first_seed)


@pytest.mark.parametrize("seed", range(3))
def test_the_same_arguments_give_the_same_plan_and_are_left_as_they_were(seed):
    world = Walk(seed)
    for _ in range(EPISODE // 2):
        world.step()
        last, now = world.plan, world.now + 10
        before = copy.copy(last.memory.replacing.get("ci"))
        assert plan(last.facts, last.memory, now) == plan(last.facts, last.memory, now)
        assert last.memory.replacing.get("ci") == before
