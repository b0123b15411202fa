"""The ConfigMap in which `migscaler pause` names groups and pools, with one key for each.

That the key is there decides, whatever its value. So a later version's pause holds here too.
"""

import contextlib
import json
from datetime import datetime

from cloudprovider.cluster.client import Api
from cloudprovider.cluster.errors import ConflictError, NotFoundError
from cloudprovider.cluster.view import Subject

NAME = "migscaler-pauses"


def subject(namespace: str) -> Subject[frozenset[str]]:
    return Subject(
        "pauses",
        _collection(namespace),
        {"fieldSelector": f"metadata.name={NAME}"},
        lambda item: frozenset(item.get("data", ())),
        "`migscaler pause` and `resume` go unheard",
    )


def pause(api: Api, namespace: str, key: str, now: datetime) -> None:
    data = {key: json.dumps({"version": 1, "since": f"{now:%Y-%m-%dT%H:%M:%SZ}"})}
    try:
        api.create(_collection(namespace), {"metadata": {"name": NAME}, "data": data})
    except ConflictError:
        api.patch(f"{_collection(namespace)}/{NAME}", {"data": data})


def resume(api: Api, namespace: str, key: str) -> None:
    with contextlib.suppress(NotFoundError):
        api.patch(f"{_collection(namespace)}/{NAME}", {"data": {key: None}})


def _collection(namespace: str) -> str:
    return f"/api/v1/namespaces/{namespace}/configmaps"
