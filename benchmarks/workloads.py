"""The pods whose bill is measured, the machines that they may run on, and their best packing."""

import functools
import math
import random
from decimal import Decimal
from typing import NamedTuple

from benchmarks import packing
from cloudprovider.planner.packing import pack
from providers.gce.emulator import nodes
from providers.gce.emulator.fleet import NodeSpec, TemplateSpec
from providers.gce.emulator.instance import Vm
from tests.support.fleets import PROJECT, ZONE

DISK = {"disk_type": "pd-balanced", "disk_size_gb": 40}
"""It costs the 4 USD a month that `packing.machines` adds."""
DAEMON_SETS = ((100, 128), (150, 256), (100, 200), (50, 116))
"""Made-up millicores and MiB, for a proxy, a network plugin, a log shipper and an exporter."""


class Workload(NamedTuple):
    base: str
    """The machine type that one might choose for it by hand."""
    hours: list
    """The pods of each hour, as in `packing`. With only one hour, they stay for good."""
    spot: bool = False
    known: float | None = None
    """The least USD an hour that an integer program found."""
    daemon_sets: tuple = ()

    def with_daemon_sets(self):
        # A pod that asks for a whole machine no longer fits on it.
        is_too_small = any(cpu == allocatable(self.base)[0] for cpu, _, _ in self.hours[0])
        base = "n2-standard-48" if is_too_small else self.base
        return self._replace(base=base, known=None, daemon_sets=DAEMON_SETS)


def known(name, base):
    pods, spot, best = packing.KNOWN[name]
    return Workload(base, [pods], spot, best)


def web(seed):
    """Twelve services with round requests."""
    chance = random.Random(seed)
    cpus = chance.choices((100, 250, 500, 1000, 2000), k=12)
    return [
        (n, round(n * 1.024 * chance.choice((1, 2, 2, 4))), chance.randint(3, 14)) for n in cpus
    ]


def opposites(seed):
    """Pods with 0.5 GiB for each CPU, and pods with 12. No machine suits either kind alone."""
    chance = random.Random(seed)
    kinds = [(chance.randrange(2000, 7000, 500), 0.5) for _ in range(3)]
    kinds += [(chance.randrange(500, 2500, 250), 12) for _ in range(3)]
    return [(n, round(n * 1.024 * gib), chance.randint(6, 12)) for n, gib in kinds]


def day(seed):
    """Services that fall to a quarter at night, and two batch jobs of some hours."""
    services, hours = web(seed), []
    for hour in range(24):
        load = 0.625 - 0.375 * math.cos(2 * math.pi * (hour - 2) / 24)
        jobs = [(3500, 4096, 10 * (2 <= hour < 7)), (1500, 16384, 8 * (16 <= hour < 20))]
        hours.append([(cpu, mib, math.ceil(n * load)) for cpu, mib, n in services] + jobs)
    return hours


WORKLOADS = {
    "batch": known("batch", "n2-standard-32"),
    "batch-spot": known("batch on spot", "n2-standard-32"),
    "shop": known("shop", "e2-standard-4"),
    "web": Workload("e2-standard-8", [web(1)]),
    "opposites": Workload("n2-standard-16", [opposites(1)]),
    "many": Workload("n2-standard-32", [packing.made_up(1, shapes=30, count=300)]),
    "day": Workload("e2-standard-8", day(2)),
    "day-2": Workload("e2-standard-8", day(3)),
    "day-3": Workload("e2-standard-8", day(4)),
}


@functools.cache
def allocatable(machine_type):
    """The millicores, KiB and pods that the emulator gives its Node."""
    template = TemplateSpec(machine_type=machine_type, **DISK)
    vm = Vm(PROJECT, ZONE, "any", True, machine_type, template, NodeSpec(), "1", "", frozenset())
    room = nodes.state(vm, "").allocatable
    return int(room["cpu"]) * 1000, int(room["memory"].removesuffix("Ki")), int(room["pods"])


@functools.cache
def prices(spot):
    return {each.name: each.price for each in packing.machines(spot)}


def best(workload):
    """USD an hour, as a mean over its hours."""
    if workload.known:
        return workload.known
    options, daemon_sets = [], workload.daemon_sets
    for each in packing.machines(workload.spot):
        millicores, kib, pods = allocatable(each.name)
        millicores -= sum(cpu for cpu, _ in daemon_sets)
        mib = kib // 1024 - sum(mib for _, mib in daemon_sets)
        room = packing.size(millicores, mib) | {"pods": Decimal(pods - len(daemon_sets))}
        options.append(each._replace(room=room))
    costs = [pack(packing.demands(pods), options).cost for pods in workload.hours]
    return sum(costs) / len(costs)
