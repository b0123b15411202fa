"""Shares the VMs' cost out among namespaces, or the values of a pod label. No I/O.

The part of a node that is requested goes to its pods, by their requests. The rest is idle.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from prometheus_client.metrics_core import Metric

from cloudprovider.cluster.draining import BoundPod
from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.kubernetes.resources import accelerators_in, utilization
from cloudprovider.model import NodeGroup
from cloudprovider.status.metrics import gauge

_MOST_SERIES = 1000


class Shares(NamedTuple):
    """In USD an hour. Together they are the whole cost."""

    by_name: Mapping[str, float]
    """The dearest first. The empty name is for the pods that lack the label."""
    idle: float


def shares_of(
    groups: Iterable[NodeGroup], pods: Iterable[BoundPod], nodes: Mapping[str, ClusterNode], by: str
) -> Shares:
    """`nodes` is by instance id, and `by` is `namespace` or `label:KEY`."""
    on_node = defaultdict[str, list[BoundPod]](list)
    for pod in pods:
        on_node[pod.node].append(pod)
    by_name, idle = defaultdict[str, float](float), 0.0
    for key, cost in (pair for group in groups for pair in group.costs.items()):
        node = nodes.get(key)
        parts = list(_parts(node, on_node[node.name])) if node else []
        for pod, part in parts:
            name = pod.labels.get(by.removeprefix("label:"), "") if ":" in by else pod.namespace
            by_name[name] += cost.hourly * part
        idle += cost.hourly * max(1 - sum(part for _, part in parts), 0)
    return Shares(dict(sorted(by_name.items(), key=lambda each: (-each[1], each[0]))), idle)


def _parts(node: ClusterNode, pods: Sequence[BoundPod]) -> Iterator[tuple[BoundPod, float]]:
    whole, total = node.allocatable, defaultdict[str, Decimal](Decimal)
    names = [name for name in accelerators_in(whole) or ("cpu", "memory") if whole.get(name)]
    weights = []
    for pod in pods:
        requests = [each for each in pod.workload.needs.requests if each[0] in names]
        weights.append(float(sum(amount / whole[name] for name, amount in requests)))
        for name, amount in requests:
            total[name] += amount
    scale = utilization(total, whole) / (sum(weights) or 1)
    return ((pod, weight * scale) for pod, weight in zip(pods, weights, strict=True) if weight)


def metrics_of(
    groups: Iterable[NodeGroup],
    pods: Iterable[BoundPod],
    nodes: Mapping[str, ClusterNode],
    keys: Collection[str],
) -> Iterator[Metric]:
    groups, pods = list(groups), list(pods)
    found = {key: shares_of(groups, pods, nodes, key) for key in keys}
    samples = (((key, name), usd) for key, each in found.items() for name, usd in _largest(each))
    meaning = "What the pods of a namespace, or with a label's value, request of the VMs' cost."
    yield gauge("share_hourly_cost_dollars", meaning, samples, "by", "name")
    idle = next(iter(found.values())).idle
    yield gauge("idle_hourly_cost_dollars", "The part that no pod requests.", idle)


def _largest(shares: Shares) -> Iterator[tuple[str, float]]:
    pairs = list(shares.by_name.items())
    yield from pairs[:_MOST_SERIES]
    if rest := pairs[_MOST_SERIES:]:
        yield "(others)", sum(hourly for _, hourly in rest)
