"""The three calls that change a group: resize, createInstances and deleteInstances.

Each is first checked and turned into a `_Plan`. Only then is anything touched, so a refused call
leaves no trace but, where the refusal comes late, a failed operation.
"""

import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field

from providers.gce.emulator.group import ManagedGroup, Schedule
from providers.gce.emulator.instance import Instance
from providers.gce.emulator.operations import Operation, Operations
from providers.gce.emulator.values import NAME, region_of
from providers.gce.emulator.wire import ApiError, Json, Request, Sabotage, invalid, not_ready
from providers.gce.emulator.world import Change

_MAX_INSTANCES = 1000
_INSTANCE_URL = re.compile(
    r"(?:(?:https://[^/]+/compute/\w+/)?projects/([^/]+)/)?zones/([^/]+)/instances/([^/]+)"
)


@dataclass(frozen=True)
class _Plan:
    apply: Callable[[Schedule], None]
    names: tuple[str, ...] = ()
    size: int | None = None
    warnings: list[Json] = field(default_factory=list)


def mutate(
    operations: Operations, group: ManagedGroup, method: str, request: Request, sabotage: Sabotage
) -> Operation:
    """Accept a change, or raise ApiError."""
    world = group.world
    request_id = request_id_of(request)
    if repeated := operations.repeat(group.project, request_id):
        return repeated
    group.require_ready()
    if world.behaviour.refuse_overlapping and world.now < group.busy_until:
        raise not_ready(group.path)

    plan = _PLANNERS[method](group, request, sabotage)
    outcome = sabotage.error or plan
    operation = operations.start(group, method, request_id)
    with group.change(operation.done) as when:
        if isinstance(outcome, ApiError):
            operation.error = outcome
        else:
            operation.warnings = outcome.warnings
            _apply(group, outcome, operation, when)
    return operation


def _apply(group: ManagedGroup, plan: _Plan, operation: Operation, when: Schedule) -> None:
    world = group.world
    before = group.active()
    running_before = sum(member.running for member in before)
    plan.apply(when)
    after = group.active()
    world.changes.append(
        Change(
            serial=world.changes[-1].serial + 1 if world.changes else 1,
            mig=group.spec.name,
            method=operation.method,
            request_id=operation.request_id,
            names=plan.names,
            size=plan.size,
            size_before=len(before),
            size_after=len(after),
            running_before=running_before,
            running_after=sum(member.running for member in after),
        )
    )
    if group.spec.autoscaler and operation.method != "deleteInstances":
        world.at(operation.done + world.behaviour.lag, lambda: _override(group, len(before)))


def _override(group: ManagedGroup, size: int) -> None:
    """GCE's own autoscaler puts the size back."""
    if group.spec.autoscaler and group.exists:
        with group.change() as when:
            group.resize(size, "outside", when)


def _resize(group: ManagedGroup, request: Request, _: Sabotage) -> _Plan | ApiError:
    if "size" not in request.query:
        raise ApiError(400, "required", "Required parameter 'size' is missing")
    size = request.number("size")
    _check_limit(group, size)
    if group.spec.autoscaler and (
        group.spec.region or not group.world.behaviour.autoscaler_overrides
    ):
        raise ApiError(412, "conditionNotMet", "A group with an autoscaler cannot be resized.")
    return _Plan(lambda when: group.resize(size, "resize", when), size=size)


def _create(group: ManagedGroup, request: Request, _: Sabotage) -> _Plan | ApiError:
    behaviour = group.world.behaviour
    names = []
    for entry in _instances(request):
        name = entry.get("name") if isinstance(entry, dict) else None
        if not isinstance(name, str) or not re.fullmatch(NAME, name):
            raise invalid("resource.instances.name", name, f"Must be a match of regex '{NAME}'")
        names.append(name)
    _check_limit(group, len(group.active()) + len(names))
    if obstacle := _obstacle_to_creating(group):
        error = ApiError(412, "conditionNotMet", f"Instances cannot be created by name {obstacle}.")
        return refuse(error, behaviour.precondition_error)
    seen = set()
    for name in names:
        if name in seen or (group.project, name) in group.world.vm_names:
            error = ApiError(409, "alreadyExists", f"The instance '{name}' already exists")
            return refuse(error, behaviour.duplicate_name_error)
        seen.add(name)
    return _Plan(lambda when: group.add([*names], when), tuple(names))


def _obstacle_to_creating(group: ManagedGroup) -> str | None:
    spec, strict = group.spec, group.world.behaviour.create_precondition == "strict"
    if spec.update_type == "PROACTIVE" and (strict or spec.replacement_method == "SUBSTITUTE"):
        return "while the update policy is PROACTIVE"
    if strict and spec.autoscaler:
        return "while an autoscaler is attached"
    if strict and spec.redistributes:
        return "while instance redistribution is PROACTIVE"
    return None


def _delete(group: ManagedGroup, request: Request, sabotage: Sabotage) -> _Plan | ApiError:
    may_skip = request.json().get("skipInstancesOnValidationError") is True
    form = group.world.behaviour.invalid_member_error
    doomed: dict[str, Instance] = {}
    warnings = []
    for zone, name in [_locate(group, url) for url in _instances(request)]:
        path = f"projects/{group.project}/zones/{zone}/instances/{name}"
        member = _member_at(group, zone, name)
        if member and not member.deleting:
            if sabotage.skip_deletions:
                warnings.append(_skipped(path, "validation_error", "could not be validated"))
            else:
                doomed[name] = member
            continue
        why = "is already being deleted" if member else f"is not a member of {group.spec.name}"
        if not may_skip:
            status, reason = (409, "conflict") if form == "conflict" else (400, "invalid")
            return refuse(ApiError(status, reason, f"The instance '{path}' {why}."), form)
        warnings.append(_skipped(path, "validation_outcome" if member else "validation_error", why))

    def apply(when: Schedule) -> None:
        group.delete_members([*doomed.values()], "named", when)
        if warnings and group.world.behaviour.skipping_lowers_size:
            group.resize(max(len(group.active()) - len(warnings), 0), "resize", when)

    return _Plan(apply, tuple(doomed), warnings=warnings)


def _locate(group: ManagedGroup, url: object) -> tuple[str, str]:
    """The zone and name in an instance's URL, which must lie in the group's zone or region."""
    match = _INSTANCE_URL.fullmatch(url) if isinstance(url, str) else None
    if match is None:
        raise invalid("resource.instances", url, "The URL is malformed.")
    project, zone, name = match.groups()
    scope = f"regions/{region_of(zone)}" if group.spec.region else f"zones/{zone}"
    if scope != group.scope or project not in (None, group.project):
        raise invalid("resource.instances", url, f"The instance must be in {group.scope}.")
    return zone, name


def _member_at(group: ManagedGroup, zone: str, name: str) -> Instance | None:
    member = group.members.get(name)
    if member is None:
        return None
    if group.has_url(member):
        return member if member.zone == zone else None
    return member if group.world.behaviour.delete_without_url else None


def _skipped(path: str, key: str, why: str) -> Json:
    return {
        "code": "NOT_CRITICAL_ERROR",
        "message": f"The instance '{path}' was skipped: it {why}.",
        "data": [{"key": "instance", "value": path}, {"key": key, "value": f"The instance {why}."}],
    }


def _instances(request: Request) -> list[object]:
    instances = request.json().get("instances")
    if not isinstance(instances, list) or not instances:
        raise ApiError(400, "required", "Required field 'resource.instances' not specified")
    if len(instances) > _MAX_INSTANCES:
        raise invalid("resource.instances", len(instances), f"At most {_MAX_INSTANCES} at a time.")
    return instances


def request_id_of(request: Request) -> str | None:
    text = request.query.get("requestId")
    try:
        if text is None or (str(parsed := uuid.UUID(text)) == text.lower() and parsed.int):
            return text
    except ValueError:
        pass
    raise invalid("requestId", text, "Must be a UUID other than all zeros.")


def _check_limit(group: ManagedGroup, size: int) -> None:
    if size > group.spec.size_limit:
        limit = f"Exceeded limit 'MAX_INSTANCES_IN_INSTANCE_GROUP' on resource '{group.spec.name}'"
        raise ApiError(400, "limitExceeded", f"{limit}. Limit: {group.spec.size_limit}")


def refuse(error: ApiError, form: str) -> ApiError:
    """Raise the error, or return it if it is to fail the operation rather than the call."""
    if form != "operation":
        raise error
    return error


_PLANNERS = {"resize": _resize, "createInstances": _create, "deleteInstances": _delete}
