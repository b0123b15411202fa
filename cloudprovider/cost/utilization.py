"""How much of each machine the cluster's pods request. Only each node's sum is kept, no pod."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal
from typing import Any

from cloudprovider.cluster.client import Api
from cloudprovider.cluster.matching import match
from cloudprovider.cluster.nodes import NODES, ClusterNode
from cloudprovider.cluster.objects import PodSpec
from cloudprovider.kubernetes.resources import accelerators_in
from cloudprovider.model import Instance, Resources

_PODS = "/api/v1/pods"
_ON_A_NODE = {"fieldSelector": "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"}


def read_utilization(api: Api, instances: Collection[Instance]) -> Mapping[str, float]:
    """From 0 to 1, by the id of each instance that has a Node. Raises RequestError."""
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
