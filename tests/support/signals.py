"""Demand over a hand-made fleet, on a clock that the test moves."""

import contextlib

from cloudprovider.fleet import Fleet
from cloudprovider.model import Instance, InstanceState, NodeGroup, NodeTemplate
from cloudprovider.pools.controller import PoolController
from cloudprovider.signals.demand import Demand
from cloudprovider.signals.settings.trigger import Trigger
from tests.support.clock import FakeClock
from tests.support.programs import eventually

_TEMPLATE = NodeTemplate("node", {}, (), {}, {})


def trigger(kind, metadata, **keys):
    """With no cooldown unless it is given one, so that a test sees each request as it is."""
    return Trigger.model_validate({"type": kind, "metadata": metadata, "cooldown": "0", **keys})


def group(name, *running, entry=None, low=0, high=100, creating=(), deleting=()):
    states = {
        InstanceState.RUNNING: running,
        InstanceState.CREATING: creating,
        InstanceState.DELETING: deleting,
    }
    instances = tuple(Instance(n, n, state) for state, names in states.items() for n in names)
    size = len(running) + len(creating)
    return NodeGroup(name, name, entry or name, low, high, size, instances, _TEMPLATE)


class Bench:
    """Starts with one empty group, whose id and entry are both `web`."""

    def __init__(self, clock=None):
        self.clock = clock or FakeClock()
        self.fleet = Fleet()
        self.fleet.put(group("web"))
        self.fleet.mark_ready()
        self.pools = PoolController(self.fleet, self.clock)
        self.demand = Demand(self.fleet, self.clock)

    def close(self):
        self.demand.close()

    def follow(self, *triggers, **entries):
        self.demand.configure({"web": triggers, **entries})
        assert self.demand.wait_for_readings(60)

    def advance(self, seconds):
        self.clock.sleep(seconds)
        self.demand.step()

    def until(self, probe, tick=0):
        """Step until the probe holds. Each step moves the clock by `tick`, to get past retries."""

        def stepped():
            self.advance(tick)
            return probe()

        return eventually(stepped)

    def reaches(self, minimum, name="web", tick=0):
        self.until(lambda: self.minimum(name) == minimum, tick)

    def minimum(self, name="web"):
        return self.pools.current().groups[name].limits.minimum

    def note(self, name="web"):
        return "; ".join(self.pools.current().groups[name].notes)

    @property
    def status(self):
        return self.demand.statuses()[0]


def bench_for(clock=None):
    return contextlib.closing(Bench(clock))
