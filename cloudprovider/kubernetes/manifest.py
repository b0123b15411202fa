"""A predicted node in the shape of Kubernetes' own Node, for the wire and for people alike."""

from typing import Any

from cloudprovider.kubernetes.units import format_resource
from cloudprovider.model import NodeTemplate, Resources

_CONDITIONS = {
    "Ready": "True",
    "NetworkUnavailable": "False",
    "DiskPressure": "False",
    "MemoryPressure": "False",
}


def node_manifest(node: NodeTemplate) -> dict[str, Any]:
    spec: dict[str, Any] = {}
    if node.taints:
        spec["taints"] = [
            {"key": taint.key, "value": taint.value, "effect": taint.effect}
            for taint in node.taints
        ]
    if node.unschedulable:
        spec["unschedulable"] = True
    return {
        "metadata": {"name": node.name, "labels": dict(sorted(node.labels.items()))},
        "spec": spec,
        "status": {
            "capacity": _quantities(node.capacity),
            "allocatable": _quantities(node.allocatable),
            "conditions": [{"type": kind, "status": value} for kind, value in _CONDITIONS.items()],
            "nodeInfo": {
                "operatingSystem": node.labels.get("kubernetes.io/os", ""),
                "architecture": node.labels.get("kubernetes.io/arch", ""),
            },
        },
    }


def _quantities(resources: Resources) -> dict[str, str]:
    return {name: format_resource(name, amount) for name, amount in sorted(resources.items())}
