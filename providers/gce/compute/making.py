"""The calls that make and remove MIGs and instance templates, and the reads that those need.

They are raw JSON, since the library drops the fields that it does not know, and a copy must not.
Every one raises only ComputeError.
"""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from google.protobuf import json_format

from providers.gce.compute import library, translate
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.compute.retry import Attempts, Retrier
from providers.gce.compute.transport import Transport
from providers.gce.model.marks import NAME_PREFIX, Mark, mark_in
from providers.gce.model.names import MigRef
from providers.gce.model.resources import InstanceTemplate, Mig, Operation

_T = TypeVar("_T")
Json = Mapping[str, Any]


class Resource(NamedTuple):
    """A MIG, or the global instance template of the same name."""

    ref: MigRef
    is_template: bool = False

    @property
    def kind(self) -> str:
        return "InstanceTemplates" if self.is_template else "InstanceGroupManagers"

    @property
    def scope(self) -> str:
        return f"projects/{self.ref.project}/{'global' if self.is_template else self.ref.scope}"

    @property
    def collection(self) -> str:
        return f"{self.scope}/{self.kind[0].lower()}{self.kind[1:]}"

    @property
    def path(self) -> str:
        return f"{self.collection}/{self.ref.name}"


class MarkedTemplate(NamedTuple):
    name: str
    mark: Mark
    created: datetime


class MakingCalls:
    def __init__(self, transport: Transport, retrier: Retrier) -> None:
        self._transport = transport
        self._retrier = retrier

    def get_mig(self, ref: MigRef) -> tuple[Json, Mig]:
        def read(reply: Json) -> tuple[Json, Mig]:
            return reply, translate.mig(_parsed(reply, library.MIG), ref.project, ref.location)

        return next(self._pages("InstanceGroupManagers.get", Resource(ref).path, {}, read))

    def get_template(self, url: str, project: str) -> tuple[Json, InstanceTemplate]:
        def read(reply: Json) -> tuple[Json, InstanceTemplate]:
            return reply, translate.template(_parsed(reply, library.TEMPLATE))

        path = f"projects/{url.rpartition('projects/')[2]}" if "projects/" in url else ""
        path = path or f"projects/{project}/{url}"
        return next(self._pages("InstanceTemplates.get", path, {}, read))

    def mark_of(self, resource: Resource) -> Mark | None:
        def read(reply: Json) -> Mark | None:
            return mark_in(reply.get("description", ""), reply["name"])

        query = {"fields": "name,description"}
        return next(self._pages(f"{resource.kind}.get", resource.path, query, read))

    def marked_templates(self, project: str) -> list[MarkedTemplate]:
        def read(page: Json) -> list[MarkedTemplate]:
            return [
                MarkedTemplate(e["name"], mark, datetime.fromisoformat(e["creationTimestamp"]))
                for e in page.get("items", ())
                if (mark := mark_in(e.get("description", ""), e["name"]))
            ]

        path = f"projects/{project}/global/instanceTemplates"
        query = {
            "filter": f"name eq {NAME_PREFIX}.*",
            "fields": "items(name,description,creationTimestamp),nextPageToken",
        }
        return [*chain.from_iterable(self._pages("InstanceTemplates.list", path, query, read))]

    def machine_types(self, project: str, zone: str) -> frozenset[str]:
        def read(page: Json) -> list[str]:
            return [each["name"] for each in page.get("items", ()) if not each.get("deprecated")]

        path = f"projects/{project}/zones/{zone}/machineTypes"
        query = {"fields": "items(name,deprecated),nextPageToken"}
        return frozenset(chain.from_iterable(self._pages("MachineTypes.list", path, query, read)))

    def backends(self, project: str) -> dict[tuple[str, str], str]:
        """By the location and the name of an instance group, a backend service that names it."""

        def read(page: Json) -> list[tuple[tuple[str, str], str]]:
            scopes = page.get("items", {}).values()
            return [
                ((parts[-3], parts[-1]), service["name"])
                for service in chain.from_iterable(e.get("backendServices", ()) for e in scopes)
                for backend in service.get("backends", ())
                if (parts := backend.get("group", "").split("/"))[-2:-1] == ["instanceGroups"]
            ]

        path = f"projects/{project}/aggregated/backendServices"
        pages = self._pages("BackendServices.aggregated_list", path, {}, read)
        return dict(chain.from_iterable(pages))

    def insert(self, resource: Resource, body: Json, attempts: Attempts) -> Operation:
        name = f"{resource.kind}.insert"
        return self._change(name, "POST", resource.collection, attempts, json=body)

    def delete(self, resource: Resource, attempts: Attempts) -> Operation:
        return self._change(f"{resource.kind}.delete", "DELETE", resource.path, attempts)

    def get_operation(self, resource: Resource, name: str) -> Operation:
        label = "GlobalOperations.get" if resource.is_template else "ZoneOperations.get"
        return next(self._pages(label, f"{resource.scope}/operations/{name}", {}, _operation))

    def _pages(
        self, name: str, path: str, query: Mapping[str, str], read: Callable[[Json], _T]
    ) -> Iterator[_T]:
        return self._transport.json_pages(name, f"compute/v1/{path}", query, read)

    def _change(
        self, name: str, verb: str, path: str, attempts: Attempts, **content: Json
    ) -> Operation:
        def send(timeout: float) -> Operation:
            url, query = f"compute/v1/{path}", {"requestId": attempts.request_id}
            more = {"params": query, "reason": attempts.reason, **content}
            return _operation(self._transport.json(verb, url, timeout, **more))

        return self._retrier.call(name, send, attempts.deadline, attempts)


def _operation(reply: Json) -> Operation:
    return translate.operation(_parsed(reply, library.OPERATION))


def _parsed(reply: Json, kind: Any) -> Any:
    if not reply.get("name"):
        raise ComputeError(Cause.BROKEN, "the API's reply was empty")
    return json_format.ParseDict(dict(reply), kind(), ignore_unknown_fields=True)
