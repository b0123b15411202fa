"""What a group's running pods would cost on the best machines. No I/O.

Each pod stays in its group, and so in its zone, on spot or not, and with its labels and taints.
Only the machine's type may change.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from cloudprovider.cost.usage import Usage, requested
from cloudprovider.kubernetes.labels import TYPE_LABELS
from cloudprovider.kubernetes.scheduling import Needs, Workload, unmet
from cloudprovider.model import NodeGroup, Resources
from cloudprovider.planner.packing import Demand, MachineOption, pack

_BY_MACHINE = ("cpu", "memory", "pods")


class Best(NamedTuple):
    hourly: float
    machines: Mapping[str, int]
    """How many of each type. Empty if nothing beats what runs now, or no pod runs."""


def best_for(
    group: NodeGroup,
    predicted: Resources,
    variants: Sequence[NodeGroup],
    usage: Mapping[str, Usage],
) -> Best:
    """`predicted` is what its own next node was to have for pods, before any real one was seen."""
    sold, costs = group.offering, group.costs
    if not sold or (group.declaration and not group.declaration.has_one_size):
        return Best(group.hourly_cost, {})
    # Any other stays: nothing shows what runs on it, or its pods would have to change to spot.
    movable = [
        e
        for e in group.instances
        if e.id in usage and e.id in costs and costs[e.id].is_spot == sold.is_spot
    ]
    real = (usage[each.id].node.allocatable for each in movable if each.is_current)
    own = max(real, key=lambda each: sorted(each.items()), default=group.template.allocatable)
    sizes = [(sold.machine_type, group.hourly_price, own)]
    sizes += [
        (e.offering.machine_type, e.hourly_price, _corrected(e, predicted, own))
        for e in variants
        if e.offering
    ]
    taken = [requested(usage[each.id].own) for each in movable]
    options = [MachineOption(name, price, _less(size, taken)) for name, price, size in sizes]
    names, by_zone = [each.name for each in options], defaultdict[str, Counter[Workload]](Counter)
    for each in movable:
        by_zone[each.zone].update(usage[each.id].workloads)
    packings = [
        pack([_demand(each, count, names) for each, count in pods.items()], options)
        for pods in by_zone.values()
    ]
    saving = sum(costs[each.id].hourly for each in movable) - sum(each.cost for each in packings)
    if saving < 1e-9 or any(each.unplaced for each in packings):
        return Best(group.hourly_cost, {})
    machines = Counter(machine.name for each in packings for machine, _ in each.nodes)
    return Best(max(group.hourly_cost - saving, 0.0), dict(machines.most_common()))


def _corrected(variant: NodeGroup, predicted: Resources, real: Resources) -> Resources:
    """What the real node lacks of its prediction, another machine's would lack too."""
    size, none = variant.template.allocatable, Decimal(0)
    lacking = {
        name: max(predicted.get(name, none) - real.get(name, none), none) for name in _BY_MACHINE
    }
    return {**real, **{name: size.get(name, none) - lacking[name] for name in _BY_MACHINE}}


def _less(size: Resources, taken: Sequence[Resources]) -> Resources:
    """Less the most that any node's own pods take."""
    return {name: n - max((e.get(name, 0) for e in taken), default=0) for name, n in size.items()}


def _demand(workload: Workload, count: int, names: Collection[str]) -> Demand:
    # A label such as `k3s` names no machine, and is the same on any.
    allowed = {name for name in names if _allows(workload.needs, name)} or None
    requests = {**dict(workload.needs.requests), "pods": Decimal(1)}
    return Demand(requests, count, allowed, 1 if workload.apart else None)


def _allows(needs: Needs, machine_type: str) -> bool:
    labels = dict.fromkeys(TYPE_LABELS, machine_type)
    return any(
        not unmet((e for e in some if e.key in labels), labels) for some in needs.alternatives()
    )
