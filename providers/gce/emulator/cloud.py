"""All the groups there are, and how they are found, added, edited and deleted."""

import itertools
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from http import HTTPStatus
from typing import Any

from providers.gce.emulator.fleet import Fleet, MigSpec, TemplateSpec
from providers.gce.emulator.group import ManagedGroup, Schedule
from providers.gce.emulator.instance import Instance, Vm
from providers.gce.emulator.supply import Supply
from providers.gce.emulator.templates import Template, Templates
from providers.gce.emulator.values import region_of
from providers.gce.emulator.wire import LINK, ApiError, Json, present
from providers.gce.emulator.world import HISTORY, World

_LIFETIME = 3600  # After it is DONE. The shortest time that Google promises.
_FIXED_KEYS = {"name", "project", "zone", "region", "zones", "size", "stopped", "suspended"}


@dataclass(slots=True)
class Operation:
    path: str
    id: str
    method: str
    started: float
    done: float
    serial: int
    mig: str = ""
    """Empty for a system event, whose target is a VM."""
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
        operation = self._add(f"projects/{group.project}/{group.scope}", "operation", method)
        operation.mig, operation.target, operation.target_id = group.spec.name, group.path, group.id
        operation.done += self._world.settings.operation_time
        if request_id:
            operation.request_id = request_id
            self._by_request.setdefault((group.project, request_id), operation)
        return operation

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
        resource = "instanceGroupManagers" if operation.mig else "instances"
        document = present(
            kind="compute#operation",
            id=operation.id,
            name=name,
            clientOperationId=operation.request_id,
            operationType=f"compute.{resource}.{operation.method}",
            user=None if operation.mig else "system",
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


class Cloud:
    """Not safe for threads; the emulator holds one lock around every use."""

    def __init__(self, fleet: Fleet, clock: Callable[[], float], started: datetime) -> None:
        self.fleet = fleet
        self.world = World(fleet, clock, started)
        self.operations = Operations(self.world)
        self.templates = Templates(self.world)
        self.supply = Supply(self.world, fleet)
        self.unreachable: frozenset[str] = frozenset()
        self.zones = {fleet.zone}
        """Every zone that a group has used."""
        self._scopes: dict[tuple[str, str], dict[str, ManagedGroup]] = {}
        self._by_name: dict[str, list[ManagedGroup]] = {}
        self.abandoned: dict[tuple[str, str], Instance] = {}
        """By project and name."""
        for spec in fleet.migs:
            self.add(spec)

    def groups(self) -> list[ManagedGroup]:
        return [group for groups in self._by_name.values() for group in groups]

    def scopes(self, project: str) -> list[str]:
        return [scope for owner, scope in self._scopes if owner == project]

    def groups_in(self, project: str, scope: str) -> dict[str, ManagedGroup]:
        return self._scopes.get((project, scope), {})

    def zones_of(self, region: str) -> list[str]:
        used = {zone for zone in self.zones if region_of(zone) == region}
        return sorted(used.union(_usual_zones(region)))

    def named(self, name: str) -> ManagedGroup:
        """The group `NAME`, or where that is ambiguous `[PROJECT/]LOCATION/NAME`."""
        *place, bare = name.split("/")
        found = [
            group
            for group in self._by_name.get(bare, ())
            if set(place) <= {group.project, group.scope.partition("/")[2]}
        ]
        if not found:
            raise LookupError(f"there is no group {name}")
        if len(found) > 1:
            raise ValueError(f"several groups are called {name}; write [PROJECT/]LOCATION/{bare}")
        return found[0]

    def add(self, spec: MigSpec) -> None:
        project, scope = spec.place(self.fleet)
        if spec.name in self.groups_in(project, scope):
            raise ValueError(f"there is already a group {spec.name} in {scope}")
        zones: tuple[str, ...] = (spec.zone or self.fleet.zone,)
        if spec.region:
            zones = spec.zones or _usual_zones(spec.region)
        # A template that no group uses any more can be made again under its name.
        shape, path = spec.template_keys(), f"{spec.template_home(self.fleet)}/{spec.template}"
        is_free = path in self.templates.by_path and all(
            e.template.path != path for e in self.groups()
        )
        template = self._template(spec, TemplateSpec(**shape), redefine=bool(shape) and is_free)
        canary = self._canary(spec, template)
        group = ManagedGroup(self.world, self.supply, spec, project, scope, zones, template, canary)
        self.zones.update(zones)
        self._scopes.setdefault((project, scope), {})[spec.name] = group
        self._by_name.setdefault(spec.name, []).append(group)

    def delete(self, group: ManagedGroup) -> None:
        """The group goes at once, and its VMs with it."""
        for member in group.members.values():
            if not member.deleting:
                group.remove(member, "outside", Schedule(self.world.now, self.world.now))
        group.exists = False
        del self._scopes[group.project, group.scope][group.spec.name]
        self._by_name[group.spec.name].remove(group)
        group.touch()

    def update(self, group: ManagedGroup, changes: dict[str, Any]) -> None:
        """Edit a group. Existing members keep the template and the Node they were made with."""
        if fixed := sorted(changes.keys() & _FIXED_KEYS):
            raise ValueError(f"{', '.join(fixed)} cannot be updated; resize or replace the group")
        shape = {key: changes[key] for key in changes.keys() & TemplateSpec.model_fields.keys()}
        # Unless it is told a name, a new template gets its own and leaves a shared one alone.
        spec = group.spec.updated(**({"template": None} if shape else {}) | changes)
        previous = group.template
        if shape or changes.keys() & {"template", "regional_template"}:
            wanted = previous.spec.updated(**shape)
            group.template = self._template(spec, wanted, redefine=bool(shape))
        if "canary" in changes or group.template is not previous:
            group.canary = self._canary(spec, group.template)
        group.spec = spec
        group.edits += 1
        if changes.keys() & {"creation_error", "failing_zones", "queued"}:
            group.retry()
        group.touch()

    def vms(self) -> list[Vm]:
        return [
            each.vm(project)
            for project, each in self._instances()
            if each.status in ("STAGING", "RUNNING")
        ]

    def instance(self, project: str, name: str) -> Instance | None:
        """The VM of this name, in a group or not, and powered on or not."""
        found = (each for owner, each in self._instances() if (owner, each.name) == (project, name))
        return next((each for each in found if each.has_vm), None)

    def _instances(self) -> Iterator[tuple[str, Instance]]:
        """Each with its project."""
        for group in self.groups():
            for member in group.members.values():
                yield group.project, member
        for (project, _), abandoned in self.abandoned.items():
            yield project, abandoned

    def _template(self, spec: MigSpec, shape: TemplateSpec, *, redefine: bool) -> Template:
        home = spec.template_home(self.fleet)
        name = spec.template or self.templates.unused_name(home, spec.name)
        template = self.templates.by_path.get(f"{home}/{name}")
        if template is None or redefine:
            users = template.users if template else set()
            template = self.templates.add(home, name, shape)
            template.users.update(users)
        template.users.add(spec.name)
        return template

    def _canary(self, spec: MigSpec, main: Template) -> Template | None:
        if spec.canary is None:
            return None
        home = spec.template_home(self.fleet)
        name = self.templates.unused_name(home, f"{spec.name[:48]}-canary")
        template = self.templates.add(home, name, main.spec.updated(**spec.canary.template_keys()))
        template.users.add(spec.name)
        return template


def _usual_zones(region: str) -> tuple[str, ...]:
    return tuple(f"{region}-{letter}" for letter in "abc")
