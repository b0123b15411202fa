"""Nodes and pods as the API writes them, for tests that need one in a certain state."""

from cloudprovider.cluster.nodes import ClusterNode

SIZE = {"cpu": "2", "memory": "7900Mi", "pods": "110"}


def node_json(
    name,
    provider_id="",
    *,
    ready=True,
    labels=None,
    taints=(),
    size=None,
    cordoned=False,
    address=None,
    created="2026-01-01T00:00:00Z",
):
    spec = {"taints": [_taint(text) for text in taints], "unschedulable": cordoned}
    return {
        "metadata": {
            "name": name,
            "creationTimestamp": str(created),
            "labels": {"kubernetes.io/hostname": name, **(labels or {})},
        },
        "spec": spec | ({"providerID": provider_id} if provider_id else {}),
        "status": {
            "capacity": SIZE | (size or {}),
            "allocatable": SIZE | (size or {}),
            "conditions": [{"type": "Ready", "status": str(ready)}],
            "addresses": [{"type": "InternalIP", "address": address}] if address else [],
        },
    }


def node(*arguments, **options):
    return ClusterNode.of(node_json(*arguments, **options))


def waiting_pod(name, requests=None, **spec):
    """As the scheduler leaves it."""
    resources = {"requests": requests or {}, "limits": requests or {}}
    environment = [{"name": "PASSWORD", "value": "hunter2"}]
    container = {"name": "main", "image": "none", "env": environment, "resources": resources}
    refused = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    return {
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"containers": [container], **spec},
        "status": {"phase": "Pending", "conditions": [refused]},
    }


def _taint(text):
    pair, _, effect = text.rpartition(":")
    key, _, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect}
