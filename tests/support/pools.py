"""Pools over hand-made groups, on a clock that the test moves."""

import itertools
from dataclasses import replace
from decimal import Decimal

from cloudprovider.fleet import Fleet
from cloudprovider.model import (
    CreationFailure,
    FailureCause,
    Instance,
    InstanceState,
    NodeGroup,
    NodeTemplate,
    Offering,
)
from cloudprovider.planner.facts import Pool
from cloudprovider.pools.controller import PoolController
from tests.support.clock import FakeClock

STOCK_OUT = CreationFailure(
    "ZONE_RESOURCE_POOL_EXHAUSTED", "none left", cause=FailureCause.STOCK_OUT
)
_numbers = itertools.count()


def size(cpus, gpus=0):
    amounts = {"cpu": Decimal(cpus), "memory": Decimal(cpus) * 4 * 2**30}
    return amounts | ({"nvidia.com/gpu": Decimal(gpus)} if gpus else {})


def machines(count, state=InstanceState.RUNNING, failure=None):
    names = [f"vm-{next(_numbers)}" for _ in range(count)]
    return tuple(Instance(name, name, state, failure) for name in names)


def group(name, nodes=0, *, cpus=2, gpus=0, price=0.1, low=0, high=10, pool="ci", **fields):
    """Its zone is what follows the last dash of its name. It is spot if its name says so."""
    template = NodeTemplate(name, {}, (), size(cpus, gpus), size(cpus, gpus))
    offering = Offering(name.rpartition("-")[2], f"m{cpus}", "spot" in name)
    fields |= {"hourly_price": price, "pool": pool, "offering": offering}
    return NodeGroup(name, name, "entry", low, high, nodes, machines(nodes), template, **fields)


class Bench:
    """Stands in for the provider, and for the autoscaler's loops."""

    def __init__(self, *groups, **limits):
        self.clock, self.pool = FakeClock(), Pool("ci", **limits)
        self._start(groups)

    def restart(self):
        self._start(self.fleet.groups())

    def _start(self, groups):
        self.fleet = Fleet(clock=self.clock)
        self.pools = PoolController(self.fleet, self.clock)
        self.pools.configure([self.pool])
        for each in groups:
            self.fleet.put(each)
        self.fleet.mark_ready()
        self.pools.current()

    def provided(self, name):
        return self.fleet.get(name)

    def plan(self, name):
        return self.pools.current().groups[name]

    def set(self, name, instances):
        self.fleet.put(
            replace(self.provided(name), instances=instances, target_size=len(instances))
        )
        self.pools.current()

    def add(self, name, count, state=InstanceState.RUNNING, failure=None):
        self.set(name, (*self.provided(name).instances, *machines(count, state, failure)))

    def remove(self, name, count):
        self.set(name, self.provided(name).instances[count:])

    def fail(self, name, count=1, failure=STOCK_OUT):
        """The autoscaler then deletes the failed instances."""
        before = self.provided(name).instances
        self.add(name, count, InstanceState.CREATING, failure)
        self.set(name, before)

    def run(self, seconds, *, loops=True):
        for _ in range(seconds // 10):
            self.clock.sleep(10)
            if loops:
                self.fleet.begin_loop()
            self.pools.current()

    def minimums(self):
        return [each.limits.minimum for each in self.pools.current().groups.values()]

    def maximums(self):
        return [each.limits.maximum for each in self.pools.current().groups.values()]
