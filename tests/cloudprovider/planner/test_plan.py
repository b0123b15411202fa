"""What holds for every plan, over random histories of one pool."""

import copy
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.kubernetes.observation import Observation
from cloudprovider.model import InstanceState, NodeState, Supply, Unread
from cloudprovider.planner.budgets import deal
from cloudprovider.planner.facts import FloorRequest, Trial
from cloudprovider.planner.plan import Memory, plan
from tests.support.pools import STOCK_OUT, Bench, group

SEEDS = range(40)


class History(Bench):
    """The autoscaler grows groups to their minimums now and then, and anything else may happen."""

    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        groups = [
            replace(
                group(
                    f"g{n}-{chance.choice('abc')}", chance.randrange(3), cpus=chance.choice([2, 8])
                ),
                entry=chance.choice("xy"),
                min_size=chance.choice([0, 0, 0, 1]),
                max_size=chance.randint(2, 8),
                hourly_price=chance.choice([0.03, 0.1]),
                priority=chance.choice([0, 0, 1]),
            )
            for n in range(chance.randint(2, 5))
        ]
        least = chance.randrange(6)
        most = chance.choice([None, least + chance.randrange(8)])
        limits = {"max_cpus": chance.choice([None, 30]), "max_cost": chance.choice([None, 0.6])}
        super().__init__(*groups, min=least, max=most, **limits)

    def steps(self):
        """Yields the arguments of each next plan."""
        for _ in range(60):
            self.chance.choice(EVENTS)(self, self.chance.choice(self.fleet.groups()))
            self.clock.sleep(self.chance.choice([0, 10, 10, 70, 400]))
            self.fleet.begin_loop()
            facts = replace(self.fleet.facts(), pools=self.pools.pools)
            yield facts, self.pools.latest.memory, self.clock.monotonic()
            self.pools.current()

    def grow_to_minimums(self, _):
        for key, each in self.pools.latest.groups.items():
            self.add(key, max(each.limits.minimum - each.limits.size, 0))

    def shrink(self, some):
        self.remove(some.id, 1)

    def run_out(self, some):
        self.add(some.id, 1, InstanceState.CREATING, STOCK_OUT)

    def clear_failures(self, some):
        self.set(some.id, tuple(each for each in some.instances if not each.failure))

    def show_nodes(self, some):
        states = [NodeState.READY] * 3 + [NodeState.ABSENT, NodeState.NOT_READY]
        shown = {each.id: self.chance.choice(states) for each in some.instances}
        cordoned = frozenset(key for key in shown if self.chance.random() < 0.2)
        self.fleet.set_observation(some.id, Observation(shown, cordoned=cordoned))

    def signal(self, _):
        owners = self.chance.sample(["x", "y", "pool=ci"], self.chance.randrange(3))
        self.fleet.set_requests([FloorRequest(e, self.chance.randint(1, 12), "") for e in owners])

    def propose(self, _):
        some = self.chance.sample(self.fleet.groups(), self.chance.randrange(3))
        self.fleet.set_trials([Trial(each.id, each.template, "a pod") for each in some])

    def limit_supply(self, some):
        self.fleet.put(replace(some, supply=Supply(self.chance.choice([None, 0, 2]))))

    def lose_sight(self, _):
        most = self.chance.choice([0, 0, 2, None])
        self.fleet.set_unread([Unread("ci", "another", most)])


EVENTS = [
    *[History.grow_to_minimums] * 3,
    *(History.shrink, History.run_out, History.clear_failures, History.clear_failures),
    *(History.show_nodes, History.signal, History.limit_supply, History.lose_sight),
    History.propose,
]


def told(result):
    return {key: (each.limits, each.options, each.notes) for key, each in result.groups.items()}


@pytest.mark.parametrize("seed", SEEDS)
def test_the_same_arguments_give_the_same_plan_and_are_left_as_they_were(seed):
    for facts, memory, now in History(seed).steps():
        backoffs = copy.deepcopy(memory.backoffs)
        assert plan(facts, memory, now) == plan(facts, memory, now)
        assert memory.backoffs == backoffs


@pytest.mark.parametrize("seed", SEEDS)
def test_a_plan_fed_back_changes_nothing(seed):
    for facts, memory, now in History(seed).steps():
        first = plan(facts, memory, now)
        second = plan(facts, first.memory, now)
        assert told(second) == told(first)
        assert (second.memory, second.lines) == (first.memory, [])


@pytest.mark.parametrize("seed", SEEDS)
def test_no_plan_passes_a_limit_even_if_its_memory_is_lost(seed):
    for facts, memory, now in History(seed).steps():
        most = facts.pools["ci"].max
        for groups in (plan(facts, each, now).groups.values() for each in (memory, Memory())):
            own = [max(each.group.target_size, each.group.min_size) for each in groups]
            unread = sum(99 if each.most is None else each.most for each in facts.unread)
            room = 99 if most is None else max(most - unread - sum(own), 0)
            pairs = list(zip(groups, own, strict=True))
            assert sum(max(each.limits.minimum - size, 0) for each, size in pairs) <= room
            for each, size in pairs:
                limits, supply = each.limits, each.group.supply
                assert each.group.min_size <= limits.minimum <= limits.maximum
                assert limits.maximum <= min(each.group.max_size, size + room)
                assert not each.assumed or (limits.size, limits.maximum) == (0, 1)
                assert supply.room is None or limits.maximum <= size + supply.room


@pytest.mark.parametrize("seed", SEEDS)
def test_no_plan_passes_a_pools_cpus_or_cost(seed):
    weights = {
        "max_cpus": lambda each: int(each.template.capacity["cpu"]),
        "max_cost": lambda each: each.hourly_price,
    }
    for facts, memory, now in History(seed).steps():
        plans = plan(facts, memory, now).groups.values()
        own = [(each, max(each.group.target_size, each.group.min_size)) for each in plans]
        for key in weights.keys() & (caps := facts.pools["ci"].caps):
            left = max(caps[key] - sum(weights[key](e.group) * size for e, size in own), 0) + 1e-6
            assert sum(weights[key](e.group) * max(e.limits.minimum - n, 0) for e, n in own) <= left
            assert all(weights[key](e.group) * (e.limits.maximum - n) <= left for e, n in own)


def test_with_constant_facts_a_floor_comes_to_rest():
    bench = Bench(group("a"), group("b", price=0.2), group("c", price=0.3), min=3)
    bench.run(600)
    for _ in range(400):
        bench.run(60)
        assert bench.minimums() == [3, 0, 0]


@given(st.integers(0, 60), st.lists(st.tuples(st.integers(0, 9), st.integers(0, 12)), max_size=6))
def test_dealing_gives_one_node_at_a_time_to_whichever_has_the_fewest(nodes, spans):
    has = [start for start, _ in spans]
    for _ in range(nodes):
        if roomy := [n for n, (_, most) in enumerate(spans) if has[n] < most]:
            has[min(roomy, key=has.__getitem__)] += 1
    assert deal(nodes, spans) == [now - start for now, (start, _) in zip(has, spans, strict=True)]
