"""The figures of `migscaler cost`, which docs/cost.md defines. No I/O."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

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


def of_group(plan: GroupPlan, utilization: Mapping[str, float] | None) -> Breakdown:
    """`utilization` is by instance id. Nothing is requested of an instance that it lacks."""
    costs = plan.group.costs
    hourly = plan.group.hourly_cost
    # A group that cannot shrink reports its size as its minimum, but nobody asked for that.
    floor = plan.limits.minimum_without(Source.PROVIDER, Source.DRY_RUN)
    unrequested = None
    if utilization is not None:
        unrequested = sum((c.hourly * (1 - utilization.get(k, 0)) for k, c in costs.items()), 0.0)
    return Breakdown(
        vms=len(costs),
        hourly=hourly,
        unrequested=unrequested,
        held_by_floors=hourly * min(floor / len(costs), 1) if costs else 0.0,
        saved_by_spot=sum((each.spot_saving for each in costs.values()), 0.0),
    )


def total_of(parts: Collection[Breakdown], *, has_pods: bool) -> Breakdown:
    return Breakdown(
        vms=sum(each.vms for each in parts),
        hourly=sum((each.hourly for each in parts), 0.0),
        unrequested=sum((each.unrequested or 0 for each in parts), 0.0) if has_pods else None,
        held_by_floors=sum((each.held_by_floors for each in parts), 0.0),
        saved_by_spot=sum((each.saved_by_spot for each in parts), 0.0),
    )
