"""Operations: the record of each change, by which a client learns when and how it ended."""

import itertools
from collections import OrderedDict
from dataclasses import dataclass, field
from http import HTTPStatus

from providers.gce.emulator.group import ManagedGroup
from providers.gce.emulator.instance import Instance
from providers.gce.emulator.wire import LINK, ApiError, Json, present
from providers.gce.emulator.world import HISTORY, World

_LIFETIME = 3600  # After it is DONE. The shortest time that Google promises.
_TEMPLATE_TYPES = {  # As recorded, although only one has the prefix.
    "instanceTemplates.insert": "compute.instanceTemplates.insert",
    "instanceTemplates.delete": "delete",
}


@dataclass(slots=True)
class Operation:
    path: str
    id: str
    method: str
    started: float
    done: float
    serial: int
    mig: str = ""
    """The name of the group or template. Empty for a system event, whose target is a VM."""
    target: str = ""
    target_id: str = ""
    request_id: str | None = None
    error: ApiError | None = None
    warnings: list[Json] = field(default_factory=list)


class Operations:
    """Operations, and the memory of which request started each."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._serials = itertools.count()
        self._by_path: OrderedDict[str, Operation] = OrderedDict()
        self._by_request: dict[tuple[str, str | None], Operation] = {}

    def start(self, group: ManagedGroup, method: str, request_id: str | None) -> Operation:
        seconds = self._world.settings.operation_time
        return self.begin(group.path, group.id, method, request_id, seconds)

    def begin(
        self, target: str, target_id: str, method: str, request_id: str | None, seconds: float
    ) -> Operation:
        scope, _, name = target.rsplit("/", 2)
        operation = self._add(scope, "operation", method)
        operation.mig, operation.target, operation.target_id = name, target, target_id
        operation.done += seconds
        operation.request_id = request_id
        if request_id and not self._world.behaviour.forgets_request_ids:
            self._by_request.setdefault((scope.split("/")[1], request_id), operation)
        return operation

    def repeat(self, project: str, request_id: str | None) -> Operation | None:
        """The answer to a request that has been seen before, which may be an ApiError."""
        first = self._by_request.get((project, request_id))
        if first is None or self._world.behaviour.repeated_request == "first":
            return first
        if self._world.behaviour.repeated_request == "conflict":
            raise ApiError(409, "alreadyExists", f"The request '{request_id}' already exists")
        seconds = self._world.settings.operation_time
        return self.begin(first.target, first.target_id, first.method, request_id, seconds)

    def record_event(self, group: ManagedGroup, member: Instance, method: str) -> None:
        """What Compute Engine does to a VM. It is in the VM's zone, and names no group."""
        zone = f"projects/{group.project}/zones/{member.zone}"
        event = self._add(zone, "systemevent", method)
        event.target, event.target_id = f"{zone}/instances/{member.name}", member.id or ""

    def _add(self, scope: str, prefix: str, method: str) -> Operation:
        now, number = self._world.now, self._world.new_id()
        path = f"{scope}/operations/{prefix}-{int(number):016x}"
        self._by_path[path] = Operation(path, number, method, now, now, next(self._serials))
        if len(self._by_path) > HISTORY:
            _, oldest = self._by_path.popitem(last=False)
            self._by_request.pop((oldest.path.split("/")[1], oldest.request_id), None)
        return self._by_path[path]

    def record(self, group: ManagedGroup, method: str) -> None:
        """An outside change, which is done at once."""
        self.start(group, method, None).done = self._world.now

    def under(self, collection: str) -> list[Operation]:
        hides = self._world.behaviour.hides_running_operations
        return [
            each
            for path, each in self._by_path.items()
            if path.startswith(f"{collection}/") and self.find(path)
            if not (hides and self._world.is_before(each.done))
        ]

    def find(self, path: str) -> Operation | None:
        operation = self._by_path.get(path)
        return operation if operation and self._world.now <= operation.done + _LIFETIME else None

    def render(self, operation: Operation) -> Json:
        world, method = self._world, operation.method
        scope, _, name = operation.path.partition("/operations/")
        resource = "instanceGroupManagers" if operation.mig else "instances"
        document = present(
            kind="compute#operation",
            id=operation.id,
            name=name,
            clientOperationId=operation.request_id,
            operationType=_TEMPLATE_TYPES.get(method, f"compute.{resource}.{method}"),
            user=None if operation.mig else "system",
            targetLink=LINK + operation.target,
            targetId=operation.target_id,
            status="RUNNING",
            progress=0,
            insertTime=world.timestamp(operation.started),
            startTime=world.timestamp(operation.started),
            selfLink=LINK + operation.path,
        )
        if (kind := scope.split("/")[2]) != "global":
            document[kind.removesuffix("s")] = LINK + scope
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
