"""Kubernetes' objects by kind and name, from the cluster or else from the user's file."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from cloudprovider.cluster.client import Api
from cloudprovider.cluster.errors import ForbiddenError, NotFoundError
from cloudprovider.cluster.session import Session
from cloudprovider.config import documents
from cloudprovider.config.documents import Document
from cloudprovider.runtime.replies import RequestError
from cloudprovider.why.objects import Event

_T = TypeVar("_T", bound=BaseModel)

_COLLECTIONS = {
    "Pod": "/api/v1/namespaces/{}/pods",
    "Deployment": "/apis/apps/v1/namespaces/{}/deployments",
    "StatefulSet": "/apis/apps/v1/namespaces/{}/statefulsets",
    "Job": "/apis/batch/v1/namespaces/{}/jobs",
    "CronJob": "/apis/batch/v1/namespaces/{}/cronjobs",
    "PersistentVolumeClaim": "/api/v1/namespaces/{}/persistentvolumeclaims",
    "Event": "/api/v1/namespaces/{}/events",
    "ConfigMap": "/api/v1/namespaces/{}/configmaps",
    "Node": "/api/v1/nodes",
    "DaemonSet": "/apis/apps/v1/daemonsets",
    "PersistentVolume": "/api/v1/persistentvolumes",
    "StorageClass": "/apis/storage.k8s.io/v1/storageclasses",
    "CSIDriver": "/apis/storage.k8s.io/v1/csidrivers",
    "PriorityClass": "/apis/scheduling.k8s.io/v1/priorityclasses",
    "RuntimeClass": "/apis/node.k8s.io/v1/runtimeclasses",
}


def objects_in(path: Path) -> list[Document]:
    """Of all its documents, with the items of any list. `-` is stdin. Raises InputError."""
    found = []
    for each in documents.read_all(Path("/dev/stdin") if str(path) == "-" else path):
        document = replace(each, data=_without_empty_keys(each.data))
        items = document.part("items").data
        count = len(items) if isinstance(items, list) else 0
        found += [document.part("items", n) for n in range(count)] or [document]
    return [each for each in found if isinstance(each.data, dict)]


def _without_empty_keys(data: Any) -> Any:
    """Helm's templates leave many. But the API server takes one in a selector for empty text."""
    if isinstance(data, dict):
        if isinstance(selector := data.get("nodeSelector"), dict):
            data = data | {"nodeSelector": {key: each or "" for key, each in selector.items()}}
        return {key: _without_empty_keys(each) for key, each in data.items() if each is not None}
    return list(map(_without_empty_keys, data)) if isinstance(data, list) else data


def kind_of(item: Document) -> str:
    """Helm also prints documents that are no manifests."""
    return str(item.data.get("kind") or ("Pod" if "spec" in item.data else ""))


def name_of(item: Document) -> str:
    return str(item.part("metadata", "name").data or "")


class Sources:
    """Each read raises RequestError, or InputError for a mistake in the file."""

    def __init__(self, session: Session, file: Sequence[Document] = ()) -> None:
        self.namespace, self.file = "", file
        self._session = session
        self._failure: RequestError | None = None

    @contextlib.contextmanager
    def connect(self) -> Iterator[Api]:
        """A cluster that has not answered is not waited for again."""
        if self._failure:
            raise self._failure
        try:
            with self._session.connect() as api:
                self.namespace = self.namespace or api.namespace or "default"
                yield api
        except RequestError as error:
            self._failure = None if isinstance(error, ForbiddenError) else error
            raise

    def live(self, kind: str, name: str, namespace: str = "") -> Document | None:
        with self.connect() as api, contextlib.suppress(NotFoundError):
            return Document(None, api.get(f"{self._path(kind, namespace)}/{_as_segment(name)}"))
        return None

    def get(self, kind: str, name: str, model: type[_T]) -> _T | None:
        own = next((each for each in self.in_file(kind) if name_of(each) == name), None)
        with contextlib.suppress(*[RequestError] if own else []):
            own = self.live(kind, name) or own
        return own.validate(model) if own else None

    def all(self, kind: str, model: type[_T]) -> list[_T]:
        """One in the file takes the place of its namesake."""

        def key(item: Document) -> tuple[str, str]:
            return str(item.part("metadata", "namespace").data or self.namespace), name_of(item)

        found = {key(each): each for each in (*self.listed(kind), *self.in_file(kind))}
        return [each.validate(model) for each in found.values()]

    def in_file(self, kind: str) -> list[Document]:
        return [each for each in self.file if kind_of(each) == kind]

    def listed(
        self, kind: str, query: Mapping[str, str] = {}, namespace: str = ""
    ) -> Iterator[Document]:
        with self.connect() as api:
            yield from (Document(None, e) for e in api.items(self._path(kind, namespace), query))

    def events(self, kind: str, name: str, namespace: str = "") -> list[Event]:
        """The latest first."""
        query = {"fieldSelector": f"involvedObject.kind={kind},involvedObject.name={name}"}
        found = (each.validate(Event) for each in self.listed("Event", query, namespace))
        return sorted(found, key=lambda each: each.time)[::-1]

    def _path(self, kind: str, namespace: str) -> str:
        return _COLLECTIONS[kind].format(_as_segment(namespace or self.namespace))


def _as_segment(name: str) -> str:
    """A name from a file must not lead to another path."""
    return quote(name, safe="").replace("..", "%252E")
