"""One step of the planner, at 1,000 groups of one pool that has a floor and a max."""

import statistics
import time
from dataclasses import replace

from benchmarks.scenarios import Row
from cloudprovider.planner.facts import FloorRequest
from cloudprovider.planner.plan import Memory, plan
from tests.support.pools import Bench, group

_GROUPS, _NODES, _STEPS = 1000, 10, 30


def _milliseconds(step):
    began = time.perf_counter()
    step()
    return (time.perf_counter() - began) * 1000


def planner():
    # No two have one price, and a hundred sizes leave few pairs that need no comparing.
    sizes = [2 + n % 100 for n in range(_GROUPS)]
    groups = [
        group(f"g{n}-{'abc'[n % 3]}", _NODES, cpus=cpus, high=99, price=cpus * (0.01 + n / 50_000))
        for n, cpus in enumerate(sizes)
    ]
    total = _GROUPS * _NODES
    bench = Bench(*groups, min=total // 2, max=total + 2 * _STEPS)
    bench.fleet.set_requests([FloorRequest("entry", total // 3, "a signal")])

    def step(changed):
        # Each new machine changes the pool's room, and so every group's plan.
        grown = group("", changed.target_size + 1)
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
