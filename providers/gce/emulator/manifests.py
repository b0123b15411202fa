"""A Node as the API server takes it: whole at first, and then as patches.

A patch holds only what differs between two of our own states, so it undoes nothing that others
have written to the Node.
"""

from datetime import UTC, datetime

from providers.gce.emulator.nodes import NodeState
from providers.gce.emulator.wire import Json, present

MARK = "migscaler/emulated"
"""The annotation that tells the emulator's Nodes from all others."""


def node(name: str, state: NodeState) -> Json:
    annotations = {MARK: "true", **state.annotations}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": state.labels, "annotations": annotations},
        "spec": {"providerID": state.provider_id, "taints": state.taints},
        "status": {
            "capacity": state.capacity,
            "allocatable": state.allocatable,
            "conditions": _conditions(state.conditions),
            "addresses": _addresses(state),
        },
    }


def csi_node(name: str) -> Json:
    """Every kubelet registers one, and newer autoscalers require it."""
    driver = {"name": "pd.csi.storage.gke.io", "nodeID": name}
    return {"metadata": {"name": name}, "spec": {"drivers": [driver]}}


def status_patch(old: NodeState, new: NodeState) -> Json:
    """A strategic merge patch, in which conditions merge by their type."""
    return {
        "status": {
            "capacity": _changed(old.capacity, new.capacity),
            "allocatable": _changed(old.allocatable, new.allocatable),
            "conditions": _conditions(_changed(old.conditions, new.conditions)),
            "addresses": _addresses(new),
        }
    }


def patch(old: NodeState, new: NodeState, found: Json) -> Json:
    """A merge patch. Taints can only be replaced whole, so it fails if `found` is out of date."""
    dropped = [each for each in old.taints if each not in new.taints]
    taints = [each for each in found["spec"].get("taints", []) if each not in dropped]
    taken = {(each["key"], each["effect"]) for each in (*old.taints, *taints)}
    taints += [each for each in new.taints if (each["key"], each["effect"]) not in taken]
    labels = found["metadata"].get("labels", {})
    added = {k: v for k, v in _changed(old.labels, new.labels).items() if k not in labels}
    return {
        "metadata": {"resourceVersion": found["metadata"]["resourceVersion"], "labels": added},
        "spec": present(providerID=new.provider_id or None, taints=taints),
    }


def _addresses(state: NodeState) -> list[Json]:
    return [{"type": "InternalIP", "address": state.address}] if state.address else []


def _changed(old: dict[str, str], new: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in new.items() if old.get(key) != value}


def _conditions(statuses: dict[str, str]) -> list[Json]:
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    return [
        {"type": kind, "status": status, "lastHeartbeatTime": now, "lastTransitionTime": now}
        for kind, status in statuses.items()
    ]
