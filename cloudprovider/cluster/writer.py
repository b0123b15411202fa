"""The only code that changes a Node: it adds our labels, and deletes a Node that is stale.

Each write follows a fresh read of that Node, and is refused if the Node has changed in between.
Methods raise RequestError.
"""

import contextlib
import logging

from cloudprovider.cluster.client import Api
from cloudprovider.cluster.errors import ConflictError, NotFoundError
from cloudprovider.cluster.labels import NodeLabels
from cloudprovider.cluster.nodes import MACHINE_ANNOTATION, NODES, PREFIX, ClusterNode
from cloudprovider.cluster.owners import StaleNode, is_succeeded
from cloudprovider.provider import ReadsMachines

log = logging.getLogger(__name__)

_ATTEMPTS = 3  # A new node's kubelet and controllers are all writing to it.


def label(api: Api, wanted: NodeLabels) -> bool:
    """True if it has written to the Node."""
    path = f"{NODES}/{wanted.node.name}"
    for _ in range(_ATTEMPTS):
        with contextlib.suppress(ConflictError, NotFoundError):
            item = api.get(path)
            if not _is_same(current := ClusterNode.of(item), wanted.node):
                return False
            present = item["metadata"].get("labels", {})
            labels = {
                key: value
                for key, value in wanted.labels.items()
                if key.startswith(PREFIX) or key not in present
            }
            if labels.items() <= present.items() and current.machine_id == wanted.machine_id:
                return False  # The other replica was first.
            metadata = {
                "resourceVersion": item["metadata"]["resourceVersion"],
                "labels": labels,
                "annotations": {MACHINE_ANNOTATION: wanted.machine_id},
            }
            api.patch(path, {"metadata": metadata})
            return True
    return False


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
