"""The figures of `migscaler cost`, which docs/cost.md defines."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from cloudprovider.cost.usage import Usage
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.limits import Source


@dataclass(frozen=True, slots=True)
class Breakdown:
    """In USD an hour. The parts overlap: a floor's idle node is in two of them."""

    vms: int
    hourly: float
    unrequested: float | None
    """None if the pods are not known."""
    held_by_floors: float
    saved_by_spot: float
    on_best_machines: float | None
    """Not a part, but what the same pods would cost in all. None likewise."""


def of_group(plan: GroupPlan, usage: Mapping[str, Usage] | None, best: float | None) -> Breakdown:
    """`usage` is by instance id. Nothing is requested of an instance that it lacks."""
    costs = plan.group.costs
    hourly = plan.group.hourly_cost
    # A group that cannot shrink reports its size as its minimum, but nobody asked for that.
    floor = plan.limits.minimum_without(Source.PROVIDER, Source.DRY_RUN)
    unrequested = None
    if usage is not None:
        used = sum(
            each.hourly * usage[key].utilization for key, each in costs.items() if key in usage
        )
        unrequested = hourly - used
    return Breakdown(
        vms=len(costs),
        hourly=hourly,
        unrequested=unrequested,
        held_by_floors=hourly * min(floor / len(costs), 1) if costs else 0.0,
        saved_by_spot=sum((each.spot_saving for each in costs.values()), 0.0),
        on_best_machines=best,
    )


def total_of(parts: Collection[Breakdown], *, has_pods: bool) -> Breakdown:
    return Breakdown(
        vms=sum(each.vms for each in parts),
        hourly=sum((each.hourly for each in parts), 0.0),
        unrequested=sum((each.unrequested or 0 for each in parts), 0.0) if has_pods else None,
        held_by_floors=sum((each.held_by_floors for each in parts), 0.0),
        saved_by_spot=sum((each.saved_by_spot for each in parts), 0.0),
        on_best_machines=sum((e.on_best_machines or 0 for e in parts), 0.0) if has_pods else None,
    )
