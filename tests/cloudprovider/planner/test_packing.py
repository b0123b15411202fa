"""A packing holds every pod that it can, within every limit, and costs nearly the least."""

import functools
import itertools
import random
from collections import Counter
from decimal import Decimal

import pytest

from benchmarks import packing as workloads
from cloudprovider.planner.packing import Demand, MachineOption, pack


def amounts(**given):
    return {name: Decimal(amount) for name, amount in given.items()}


def problem(seed):
    chance = random.Random(seed)
    machines = [
        MachineOption(
            f"m{n}",
            chance.uniform(1, 2) * (cpu + memory / 8),
            amounts(cpu=cpu, memory=memory, pods=5, gpu=n % 2),
        )
        for n, (cpu, memory) in enumerate(itertools.product((4, 8, 16), (8, 32)))
    ]
    demands = [
        Demand(
            amounts(
                cpu=chance.randrange(9),
                memory=chance.randrange(36),
                pods=1,
                gpu=chance.random() < 0.1,
            ),
            chance.randrange(4),
            chance.choice([None, None, {"m1", "m4"}]),
            chance.choice([None, None, 1]),
        )
        for _ in range(3)
    ]
    return demands, machines


def holds(machine, load, demands):
    pods = [(demands[kind], count) for kind, count in load.items() if count]
    return all(
        count <= (each.most_on_a_node or count)
        and machine.name in (each.machines or [machine.name])
        for each, count in pods
    ) and all(
        sum(e.requests[name] * n for e, n in pods) <= has for name, has in machine.room.items()
    )


def least_cost(counts, demands, machines):
    """By trying every packing."""

    @functools.cache
    def least(left):
        loads = itertools.product(*(range(count + 1) for count in left))
        costs = (
            machine.price + least(tuple(a - b for a, b in zip(left, load, strict=True)))
            for load in filter(any, loads)
            for machine in machines
            if holds(machine, dict(enumerate(load)), demands)
        )
        return min(costs, default=0)

    return least(counts)


def test_small_problems_against_every_possible_packing():
    ratios = []
    for demands, machines in map(problem, range(60)):
        packing = pack(demands, machines)
        assert all(holds(machine, load, demands) for machine, load in packing.nodes)
        can_fit = [any(holds(m, {kind: 1}, demands) for m in machines) for kind in range(3)]
        counts = tuple(each.pods * fits for each, fits in zip(demands, can_fit, strict=True))
        placed = sum((Counter(load) for _, load in packing.nodes), Counter())
        assert tuple(placed[kind] for kind in range(3)) == counts
        assert packing.unplaced == [k for k, e in enumerate(demands) if e.pods and not can_fit[k]]
        ratios.append(packing.cost / least_cost(counts, demands, machines) if any(counts) else 1)
    assert max(ratios) < 1.1
    assert sum(ratios) / len(ratios) < 1.005


@pytest.mark.parametrize("name", workloads.KNOWN)
def test_real_workloads_end_near_the_best_known(name):
    pods, spot, best = workloads.KNOWN[name]
    arguments = workloads.demands(pods), list(workloads.machines(spot))
    assert 0.99 < pack(*arguments).cost / best < 1.02
    assert pack(*arguments) == pack(*arguments)
