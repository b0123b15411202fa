"""Each write to a Node. It follows a fresh read, and is refused if the Node has changed since."""

import contextlib
import logging
from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

from cloudprovider.cluster.client import Api
from cloudprovider.cluster.errors import ConflictError, NotFoundError
from cloudprovider.cluster.labels import NodeLabels
from cloudprovider.cluster.nodes import MACHINE_ANNOTATION, NODES, ClusterNode
from cloudprovider.cluster.owners import StaleNode, is_succeeded
from cloudprovider.history import Notice
from cloudprovider.kubernetes import marks
from cloudprovider.kubernetes.labels import PREFIX
from cloudprovider.kubernetes.marks import AVOID, Mark
from cloudprovider.kubernetes.nodes import DRAINING
from cloudprovider.provider import ReadsMachines

log = logging.getLogger(__name__)

_ATTEMPTS = 3  # A new node's kubelet and controllers are all writing to it.


class NodeMarks(NamedTuple):
    """What one Node should have, for being replaced."""

    node: ClusterNode
    seen: Mark | None
    """The one that it had when this was decided."""
    mark: Mark | None
    is_avoided: bool


def label(api: Api, wanted: NodeLabels) -> bool:
    """True if it has written to the Node."""

    def changes(item: Any, current: ClusterNode) -> Any:
        present = item["metadata"].get("labels", {})
        labels = {
            key: value
            for key, value in wanted.labels.items()
            if value != present.get(key) and (key.startswith(PREFIX) or key not in present)
        }
        if not labels and current.machine_id == wanted.machine_id:
            return None  # The other replica was first.
        return {
            "metadata": {"labels": labels, "annotations": {MACHINE_ANNOTATION: wanted.machine_id}}
        }

    return _patch(api, wanted.node, changes)


def mark(api: Api, wanted: NodeMarks) -> bool:
    """Likewise. A node that is being drained keeps its group."""

    def changes(item: Any, current: ClusterNode) -> Any:
        found = marks.mark_in(current.annotations)
        changes_group = current.is_leaving != bool(wanted.mark and wanted.mark.is_leaving)
        is_draining = any(each.key == DRAINING for each in current.taints)
        is_done = (found, AVOID in current.taints) == (wanted.mark, wanted.is_avoided)
        if is_done or found != wanted.seen or (changes_group and is_draining):
            return None
        taints = [each for each in item["spec"].get("taints", ()) if each["key"] != AVOID.key]
        taints += [{"key": AVOID.key, "effect": AVOID.effect}] * wanted.is_avoided
        text = wanted.mark.text() if wanted.mark else None
        annotations = {marks.MARK: text} if found != wanted.mark else {}
        return {"metadata": {"annotations": annotations}, "spec": {"taints": taints}}

    return _patch(api, wanted.node, changes)


def post(api: Api, notice: Notice, now: datetime) -> None:
    """As a kubelet does, it gives the Node's name for its uid."""
    time = f"{now:%Y-%m-%dT%H:%M:%SZ}"
    event = {
        "metadata": {"generateName": "migscaler-"},
        "involvedObject": {
            "apiVersion": "v1",
            "kind": "Node",
            "name": notice.node,
            "uid": notice.node,
        },
        "type": "Warning" if notice.level >= logging.WARNING else "Normal",
        "reason": notice.code,
        "message": f"This node {notice.text}",
        "source": {"component": "migscaler"},
        "firstTimestamp": time,
        "lastTimestamp": time,
        "count": 1,
    }
    api.create("/api/v1/namespaces/default/events", event)


def delete_if_stale(api: Api, stale: StaleNode, cloud: ReadsMachines) -> None:
    """Also raises ProviderError."""
    node, path = stale.node, f"{NODES}/{stale.node.name}"
    with contextlib.suppress(ConflictError, NotFoundError):
        item = api.get(path)
        current = ClusterNode.of(item)
        if not _is_same(current, node) or current.is_ready:
            return
        if stale.successor:
            successor = ClusterNode.of(api.get(f"{NODES}/{stale.successor.name}"))
            is_stale = _is_same(successor, stale.successor) and is_succeeded(current, successor)
            fate = f"has been made again, and has the node {successor.name}"
        else:
            is_stale, fate = cloud.read_machine(stale.machine_id) is None, "is gone"
        if is_stale:
            api.delete(path, {key: item["metadata"][key] for key in ("uid", "resourceVersion")})
            log.info("deleted node %s, since its VM %s %s", node.name, stale.machine_id, fate)


def _is_same(current: ClusterNode, seen: ClusterNode) -> bool:
    """Not a new Node of the same name, nor one that has since been given to another machine."""
    return (current.created, current.provider_id) == (seen.created, seen.provider_id)


def _patch(api: Api, node: ClusterNode, changes: Callable[[Any, ClusterNode], Any]) -> bool:
    path = f"{NODES}/{node.name}"
    for _ in range(_ATTEMPTS):
        with contextlib.suppress(ConflictError, NotFoundError):
            item = api.get(path)
            current = ClusterNode.of(item)
            if not (_is_same(current, node) and (patch := changes(item, current))):
                return False
            patch["metadata"]["resourceVersion"] = item["metadata"]["resourceVersion"]
            api.patch(path, patch)
            return True
    return False
