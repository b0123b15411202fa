"""What migscaler has written to a cluster, and its removal. Each raises RequestError."""

import contextlib
from collections.abc import Iterator
from typing import Any

from cloudprovider.cluster import pauses, store
from cloudprovider.cluster.client import Api
from cloudprovider.cluster.errors import ConflictError, NotFoundError
from cloudprovider.cluster.nodes import NODES, ClusterNode
from cloudprovider.kubernetes.labels import PREFIX
from cloudprovider.kubernetes.nodes import DRAINING

_ATTEMPTS = 5


def cluster_id(api: Api) -> str:
    return str(api.get("/api/v1/namespaces/kube-system")["metadata"]["uid"])


def nodes(api: Api) -> dict[str, list[str]]:
    """By a Node's name, the keys of our labels, annotations and taints on it."""
    found = {each["metadata"]["name"]: _keys(each) for each in api.items(NODES)}
    return {name: keys for name, keys in found.items() if keys}


def config_maps(api: Api) -> Iterator[tuple[str, str]]:
    """Namespaces and names. The chart chooses the namespace, so a configuration may not have it."""
    for name in (store.NAME, pauses.NAME):
        found = api.items("/api/v1/configmaps", {"fieldSelector": f"metadata.name={name}"})
        yield from ((each["metadata"]["namespace"], name) for each in found)


def delete_config_map(api: Api, namespace: str, name: str) -> None:
    with contextlib.suppress(NotFoundError):
        api.delete(f"/api/v1/namespaces/{namespace}/configmaps/{name}", {})


def clean_node(api: Api, name: str) -> bool:
    """False if it must be tried again later. A node that is being drained keeps its group."""
    for _ in range(_ATTEMPTS):
        try:
            item = api.get(f"{NODES}/{name}")
            node, gone = ClusterNode.of(item), dict.fromkeys(_keys(item))
            if node.is_leaving and any(each.key == DRAINING for each in node.taints):
                return False
            metadata = {"labels": gone, "annotations": gone}
            version = {"resourceVersion": item["metadata"]["resourceVersion"]}
            taints = [each for each in item["spec"].get("taints", ()) if each["key"] not in gone]
            api.patch(
                f"{NODES}/{name}", {"metadata": metadata | version, "spec": {"taints": taints}}
            )
        except ConflictError:
            continue
        except NotFoundError:
            pass
        return True
    return False


def _keys(item: Any) -> list[str]:
    metadata, taints = item["metadata"], item["spec"].get("taints", ())
    keys = (
        *metadata.get("labels", ()),
        *metadata.get("annotations", ()),
        *(e["key"] for e in taints),
    )
    return [each for each in keys if each.startswith(PREFIX)]
