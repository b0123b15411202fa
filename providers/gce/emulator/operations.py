"""Operations, and the memory of which request started each."""

import itertools
from collections import OrderedDict
from dataclasses import dataclass, field
from http import HTTPStatus

from providers.gce.emulator.group import ManagedGroup
from providers.gce.emulator.instance import Instance
from providers.gce.emulator.wire import LINK, ApiError, Json, present
from providers.gce.emulator.world import HISTORY, World

_LIFETIME = 3600  # After it is DONE. The shortest time that Google promises.


@dataclass(slots=True)
class Operation:
    path: str
    id: str
    method: str
    mig: str
    target: str
    target_id: str
    request_id: str | None
    started: float
    done: float
    serial: int
    is_system_event: bool = False
    error: ApiError | None = None
    warnings: list[Json] = field(default_factory=list)


class Operations:
    def __init__(self, world: World) -> None:
        self._world = world
        self._serials = itertools.count()
        self._by_path: OrderedDict[str, Operation] = OrderedDict()
        self._by_request: dict[tuple[str, str | None], Operation] = {}

    def start(self, group: ManagedGroup, method: str, request_id: str | None) -> Operation:
        world, number = self._world, self._world.new_id()
        done = world.now + world.settings.operation_time
        path = f"projects/{group.project}/{group.scope}/operations/operation-{int(number):016x}"
        operation = Operation(
            path,
            number,
            method,
            group.spec.name,
            group.path,
            group.id,
            request_id,
            world.now,
            done,
            next(self._serials),
        )
        if request_id:
            self._by_request.setdefault((group.project, request_id), operation)
        self._keep(operation)
        return operation

    def record_event(self, group: ManagedGroup, member: Instance, method: str) -> None:
        """What Compute Engine does to a VM. It is in the VM's zone, and names no group."""
        now, number = self._world.now, self._world.new_id()
        zone = f"projects/{group.project}/zones/{member.zone}"
        path = f"{zone}/operations/systemevent-{int(number):016x}"
        vm = f"{zone}/instances/{member.name}", member.id or ""
        serial = next(self._serials)
        self._keep(Operation(path, number, method, "", *vm, None, now, now, serial, True))

    def _keep(self, operation: Operation) -> None:
        self._by_path[operation.path] = operation
        if len(self._by_path) > HISTORY:
            _, oldest = self._by_path.popitem(last=False)
            self._by_request.pop((oldest.path.split("/")[1], oldest.request_id), None)

    def record(self, group: ManagedGroup, method: str) -> None:
        """An outside change, which is done at once."""
        self.start(group, method, None).done = self._world.now

    def under(self, collection: str) -> list[Operation]:
        return [
            each
            for path, each in self._by_path.items()
            if path.startswith(f"{collection}/") and self.find(path)
        ]

    def find(self, path: str) -> Operation | None:
        operation = self._by_path.get(path)
        return operation if operation and self._world.now <= operation.done + _LIFETIME else None

    def started_by(self, project: str, request_id: str | None) -> Operation | None:
        return self._by_request.get((project, request_id))

    def render(self, operation: Operation) -> Json:
        world = self._world
        scope, _, name = operation.path.partition("/operations/")
        resource = "instances" if operation.is_system_event else "instanceGroupManagers"
        document = present(
            kind="compute#operation",
            id=operation.id,
            name=name,
            clientOperationId=operation.request_id,
            operationType=f"compute.{resource}.{operation.method}",
            user="system" if operation.is_system_event else None,
            targetLink=LINK + operation.target,
            targetId=operation.target_id,
            status="RUNNING",
            progress=0,
            insertTime=world.timestamp(operation.started),
            startTime=world.timestamp(operation.started),
            selfLink=LINK + operation.path,
        )
        document["zone" if scope.split("/")[2] == "zones" else "region"] = LINK + scope
        if world.now < operation.done:
            return document
        document |= {"status": "DONE", "progress": 100, "endTime": world.timestamp(operation.done)}
        document |= present(warnings=world.behaviour.array(operation.warnings))
        if error := operation.error:
            document |= {
                "error": {"errors": [{"code": error.code, "message": error.message}]},
                "httpErrorStatusCode": error.status,
                "httpErrorMessage": HTTPStatus(error.status).phrase.upper(),
            }
        return document
