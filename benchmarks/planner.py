"""One step of the planner, at 1,000 groups of one pool."""

import statistics
import time
from collections import Counter
from dataclasses import replace
from functools import partial

from benchmarks.scenarios import Row
from cloudprovider.kubernetes.hosts import Host, less, taken_by
from cloudprovider.planner.facts import FloorRequest, Replace
from cloudprovider.planner.plan import Memory, plan
from tests.support.pools import Bench
from tests.support.replacing import group, pod

_GROUPS, _NODES, _STEPS = 1000, 10, 30


def _milliseconds(step):
    began = time.perf_counter()
    step()
    return (time.perf_counter() - began) * 1000


def _groups():
    # No two have one price, and a hundred sizes leave few pairs that need no comparing.
    sizes = [2 + n % 100 for n in range(_GROUPS)]
    return [
        group(
            f"g{n}-{'abc'[n % 3]}",
            nodes=_NODES,
            cpus=cpus,
            high=99,
            price=cpus * (0.01 + n / 50_000),
        )
        for n, cpus in enumerate(sizes)
    ]


def planner():
    """The pool has a floor and a max."""
    groups = _groups()
    total = _GROUPS * _NODES
    bench = Bench(*groups, min=total // 2, max=total + 2 * _STEPS)
    bench.fleet.set_requests([FloorRequest("entry", total // 3, "a signal")])

    def step(changed):
        # Each new machine changes the pool's room, and so every group's plan.
        grown = group("", nodes=changed.target_size + 1)
        bench.fleet.put(replace(changed, target_size=grown.target_size, instances=grown.instances))
        bench.clock.sleep(10)
        bench.fleet.begin_loop()
        return _milliseconds(bench.pools.current)

    times = [step(each) for each in groups[:_STEPS]]
    yield Row("A step after a change, median", statistics.median(times), "ms", 100)
    yield Row("The slowest", max(times), "ms")
    facts, now = bench.pools.latest.facts, bench.clock.monotonic()
    first = [_milliseconds(lambda: plan(facts, Memory(), now)) for _ in range(5)]
    yield Row("A step with no memory, median", statistics.median(first), "ms", 100)


def replacing():
    """A step that chooses among all the nodes, each of which is three quarters full."""
    groups, hosts = _groups(), {}
    for each in groups:
        node = each.template
        pods = Counter({pod(float(node.allocatable["cpu"]) / 4): 3})
        host = Host(node, pods, free=less(node.allocatable, taken_by(pods)), created=0, changed=0)
        hosts |= {vm.id: host for vm in each.instances}
    for name, keys in (
        ("older_than", {"replace": Replace(older_than=60)}),
        ("move_back", {"move_back": 60}),
        ("cheaper", {"replace": Replace(cheaper=True, after=60)}),
    ):
        bench = Bench(*groups, **keys)
        bench.run(100)
        step = partial(plan, replace(bench.pools.latest.facts, hosts=hosts), Memory())
        now = bench.clock.monotonic()
        assert step(now).memory.replacing["ci"].job, f"{name} chose nothing"
        times = [_milliseconds(partial(step, now)) for _ in range(3)]
        yield Row(f"A step that chooses for {name}, median", statistics.median(times), "ms", 2000)
