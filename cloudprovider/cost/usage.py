"""What the cluster's pods request of each machine. Of a pod, only its needs are kept."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from decimal import Decimal

from cloudprovider.cluster.client import Api
from cloudprovider.cluster.draining import ON_A_NODE
from cloudprovider.cluster.matching import match
from cloudprovider.cluster.nodes import NODES, ClusterNode
from cloudprovider.cluster.objects import Pod
from cloudprovider.cluster.pods import PODS
from cloudprovider.kubernetes.resources import utilization
from cloudprovider.kubernetes.scheduling import Needs, Workload
from cloudprovider.model import Instance, Resources


@dataclass(frozen=True, slots=True)
class Usage:
    """Of one node."""

    node: ClusterNode
    workloads: Counter[Workload] = field(default_factory=Counter)
    own: Counter[Workload] = field(default_factory=Counter)
    """The pods that come with the node: a DaemonSet's, and static ones."""

    @property
    def utilization(self) -> float:
        return utilization(requested(self.workloads + self.own), self.node.allocatable)


def read_usage(api: Api, instances: Collection[Instance]) -> Mapping[str, Usage]:
    """By the id of each instance that has a Node. Raises RequestError."""
    nodes = match(instances, map(ClusterNode.of, api.items(NODES))).nodes
    by_name = {node.name: Usage(node) for node in nodes.values()}
    shared: dict[Workload, Workload] = {}
    for pod in api.items(PODS, ON_A_NODE):
        if usage := by_name.get(pod["spec"]["nodeName"]):
            workload = Pod.model_validate(pod).workload()._replace(priority=0, claims=())
            owners = pod["metadata"].get("ownerReferences", ())
            pods = usage.workloads
            if any(each["kind"] in ("DaemonSet", "Node") for each in owners):
                pods, workload = usage.own, Workload(Needs(workload.needs.requests))
            pods[shared.setdefault(workload, workload)] += 1
    return {key: by_name[node.name] for key, node in nodes.items()}


def requested(pods: Mapping[Workload, int]) -> Resources:
    """With their number, as `pods`."""
    total = {"pods": Decimal(sum(pods.values()))}
    for workload, count in pods.items():
        for name, amount in workload.needs.requests:
            total[name] = total.get(name, Decimal(0)) + amount * count
    return total
