"""The figures of `migscaler cost`, which docs/cost.md defines."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from cloudprovider.cluster.client import Api
from cloudprovider.cluster.matching import match
from cloudprovider.cluster.nodes import NODES, ClusterNode
from cloudprovider.cluster.objects import PodSpec
from cloudprovider.kubernetes.resources import accelerators_in
from cloudprovider.model import Instance, Resources
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.limits import Source

_PODS = "/api/v1/pods"
_ON_A_NODE = {"fieldSelector": "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"}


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


def read_utilization(api: Api, instances: Collection[Instance]) -> Mapping[str, float]:
    """How much of each machine the cluster's pods request. Only each node's sum is kept, no pod.

    From 0 to 1, by the id of each instance that has a Node. Raises RequestError.
    """
    nodes = match(instances, map(ClusterNode.of, _items(api, NODES, {}))).nodes
    requested = {node.name: defaultdict[str, Decimal](Decimal) for node in nodes.values()}
    for pod in _items(api, _PODS, _ON_A_NODE):
        if (total := requested.get(pod["spec"]["nodeName"])) is not None:
            for name, amount in PodSpec.model_validate(pod["spec"]).requests().items():
                total[name] += amount
    return {key: utilization(requested[n.name], n.allocatable) for key, n in nodes.items()}


def utilization(requested: Resources, allocatable: Resources) -> float:
    """That of the fuller of CPU and memory. Where there are GPUs, they alone count.

    A node is full once one resource is, and one with GPUs is bought for those.
    """
    names = accelerators_in(allocatable) or ("cpu", "memory")
    shares = (requested.get(n, Decimal(0)) / allocatable[n] for n in names if allocatable.get(n))
    return float(min(max(shares, default=Decimal(0)), Decimal(1)))


def _items(api: Api, path: str, query: Mapping[str, str]) -> Iterator[Any]:
    for page in api.pages(path, query):
        yield from page["items"]
