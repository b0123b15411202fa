"""The only code that changes a Node: it adds our labels, and deletes a Node whose machine is gone.

Each write follows a fresh read of that Node, and is refused if the Node has changed in between.
Methods raise RequestError.
"""

import contextlib
import logging
from collections.abc import Callable

from cloudprovider.cluster.client import Api, ConflictError, NotFoundError
from cloudprovider.cluster.labels import NodeLabels
from cloudprovider.cluster.nodes import MACHINE_ANNOTATION, NODES, PREFIX, ClusterNode

log = logging.getLogger(__name__)

_ATTEMPTS = 3  # A new node's kubelet and controllers are all writing to it.


def label(api: Api, wanted: NodeLabels) -> None:
    path = f"{NODES}/{wanted.node.name}"
    for _ in range(_ATTEMPTS):
        with contextlib.suppress(ConflictError, NotFoundError):
            item = api.get(path)
            if not _is_same(ClusterNode.of(item), wanted.node):
                return
            present = item["metadata"].get("labels", {})
            labels = {
                key: value
                for key, value in wanted.labels.items()
                if key.startswith(PREFIX) or key not in present
            }
            metadata = {
                "resourceVersion": item["metadata"]["resourceVersion"],
                "labels": labels,
                "annotations": {MACHINE_ANNOTATION: wanted.machine_id},
            }
            api.patch(path, {"metadata": metadata})
            return


def delete_if_stale(
    api: Api, node: ClusterNode, machine_id: str, is_gone: Callable[[str], bool]
) -> None:
    path = f"{NODES}/{node.name}"
    with contextlib.suppress(ConflictError, NotFoundError):
        item = api.get(path)
        current = ClusterNode.of(item)
        if _is_same(current, node) and not current.is_ready and is_gone(machine_id):
            api.delete(path, {key: item["metadata"][key] for key in ("uid", "resourceVersion")})
            log.info("deleted node %s, since its VM %s is gone", node.name, machine_id)


def _is_same(current: ClusterNode, seen: ClusterNode) -> bool:
    """Not a new Node of the same name, nor one that has since been given to another machine."""
    return (current.created, current.provider_id) == (seen.created, seen.provider_id)
