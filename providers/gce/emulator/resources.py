"""The calls that insert and delete whole resources: global templates, and groups.

As with a group's own changes, a call is checked before anything is touched. A resource holds its
name and its quota from the moment its insert is accepted until its deletion is DONE, and while
either is under way it is not ready for anything else.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from providers.gce.emulator import flaws, mutations
from providers.gce.emulator.bodies import MigBody, Properties, TemplateBody
from providers.gce.emulator.cloud import Cloud
from providers.gce.emulator.fleet import MigSpec
from providers.gce.emulator.group import ManagedGroup, Schedule
from providers.gce.emulator.instance import Instance
from providers.gce.emulator.operations import Operation
from providers.gce.emulator.supply import GLOBAL, Failure, Metric, Quota, quota_exceeded
from providers.gce.emulator.templates import Template
from providers.gce.emulator.values import GROUP_METRICS, TEMPLATE_METRIC, region_of
from providers.gce.emulator.wire import ApiError, Request, Sabotage, invalid, not_found, not_ready
from providers.gce.emulator.world import Change, World

_TEMPLATE_URL = re.compile(
    r"(?:(?:https://[^/]+/compute/\w+/)?projects/([^/]+)/)?"
    r"((?:global|regions/([^/]+))/instanceTemplates/[^/]+)"
)


@dataclass(frozen=True)
class _Plan:
    target: str
    target_id: str
    seconds: float
    apply: Callable[[Operation], None]
    error: ApiError | None = None
    """Fails the operation, and nothing is applied."""


def change(cloud: Cloud, method: str, path: str, request: Request, sabotage: Sabotage) -> Operation:
    """Accept a call on the collection or resource at `path`, or raise ApiError."""
    operations, request_id = cloud.operations, mutations.request_id_of(request)
    if repeated := operations.repeat(path.split("/")[1], request_id):
        return repeated
    plan = _PLANNERS[method](cloud, path, request)
    operation = operations.begin(plan.target, plan.target_id, method, request_id, plan.seconds)
    operation.error = sabotage.error or plan.error
    if operation.error is None:
        plan.apply(operation)
    return operation


def _insert_template(cloud: Cloud, home: str, request: Request) -> _Plan:
    world, raw, project = cloud.world, request.json(), home.split("/")[1]
    body = TemplateBody.read(raw)
    path = f"{home}/{body.name}"
    _require_free(world, cloud.templates.by_path.get(path))
    spec = body.properties.spec(cloud.templates.images.get(body.properties.image_path(project)))
    error = _over_quota(cloud, project, GLOBAL, TEMPLATE_METRIC)
    if "/" in body.properties.machine_type:
        error = ApiError(503, "INTERNAL_ERROR", "Internal error. Please try again.")

    def apply(operation: Operation) -> None:
        template = cloud.templates.insert(path, operation.target_id, raw, spec)
        template.ready_at, template.shown_at = operation.done, _shown_at(world, operation)
        _record(world, operation)

    return _Plan(path, world.new_id(), world.settings.template_time, apply, error)


def _delete_template(cloud: Cloud, path: str, _: Request) -> _Plan:
    world, templates = cloud.world, cloud.templates.by_path
    template = _ready_template(cloud, path)
    users = (
        g.path for g in cloud.groups() if path in (g.template.path, g.canary and g.canary.path)
    )
    error = _in_use(world, "instance_template", path, next(users, None))

    def remove() -> None:
        if templates.get(path) is template:
            del templates[path]

    def apply(operation: Operation) -> None:
        template.ready_at = math.inf
        world.at(operation.done, remove)
        _record(world, operation)

    return _Plan(path, template.document["id"], world.settings.template_time, apply, error)


def _insert_group(cloud: Cloud, home: str, request: Request) -> _Plan:
    world, body = cloud.world, MigBody.read(request.json())
    _, project, _, zone, _ = home.split("/")
    _require_free(world, cloud.groups_in(project, f"zones/{zone}").get(body.name))
    template = _ready_template(cloud, _template_path(body.template_url, project, zone))
    spec = MigSpec.model_validate(body.spec_keys() | {"zone": zone})
    # The path's project need not be one that a fleet file could name.
    spec = spec.model_copy(update={"project": project, "template": template.document["name"]})
    if template.spec.flex_start and spec.repairs:
        field = "resource.instanceLifecyclePolicy.defaultActionOnFailure"
        raise invalid(field, "REPAIR", "Must be DO_NOTHING for flex-start VMs.")
    refusal, flaw = _judge(cloud, template, zone)
    error = (
        _lacks_act_as(world, template)
        or refusal
        or _over_quota(cloud, project, region_of(zone), *GROUP_METRICS)
    )

    def apply(operation: Operation) -> None:
        group = cloud.insert(spec, template)
        group.id, group.echoed, group.flaw = operation.target_id, body.echoed(), flaw
        group.ready_at, group.shown_at = operation.done, _shown_at(world, operation)
        with group.change(operation.done) as when:
            group.add([None] * body.target_size, Schedule(operation.done, when.listed))
        _record(world, operation, size=body.target_size)

    return _Plan(
        f"{home}/{body.name}", world.new_id(), world.settings.mig_insert_time, apply, error
    )


def _delete_group(cloud: Cloud, path: str, _: Request) -> _Plan:
    world, (_projects, project, kind, place, _groups, name) = cloud.world, path.split("/")
    group = cloud.groups_in(project, f"{kind}/{place}").get(name)
    if group is None:
        raise not_found(path)
    group.require_ready()
    error = _in_use(world, "instance_group", group.instance_group, group.backend_service)
    seconds = world.settings.mig_delete_time
    if any(member.has_vm for member in group.members.values()):
        seconds = max(seconds, world.settings.delete_time)

    def apply(operation: Operation) -> None:
        members = tuple(group.members.values())
        _record(world, operation, taken=members)
        group.ready_at = math.inf
        with group.change(operation.done) as when:
            for member in members:
                if not member.deleting:
                    group.remove(member, "group", Schedule(world.now, when.listed))
        world.at(operation.done, lambda: cloud.delete(group) if group.exists else None)

    # A refusal does not take as long as the work would have.
    return _Plan(path, group.id, world.settings.operation_time if error else seconds, apply, error)


def _template_path(url: str, project: str, zone: str) -> str:
    match = _TEMPLATE_URL.fullmatch(url)
    if match is None:
        raise invalid("resource.instanceTemplate", url, "The URL is malformed.")
    if match[3] not in (None, region_of(zone)):
        raise invalid("resource.instanceTemplate", url, "The template is in another region.")
    return f"projects/{match[1] or project}/{match[2]}"


def _ready_template(cloud: Cloud, path: str) -> Template:
    template = cloud.templates.by_path.get(path)
    if template is None:
        raise not_found(path)
    if cloud.world.is_before(template.ready_at):
        raise not_ready(path)
    return template


def _require_free(world: World, holder: Template | ManagedGroup | None) -> None:
    if holder is None:
        return
    if world.is_before(holder.ready_at) and world.behaviour.busy_name_error == "not_ready":
        raise not_ready(holder.path)
    raise ApiError(409, "alreadyExists", f"The resource '{holder.path}' already exists")


def _judge(cloud: Cloud, template: Template, zone: str) -> tuple[ApiError | None, Failure | None]:
    """What fails the operation, and what fails each member."""
    if not template.is_inserted:
        return None, None
    properties = Properties.read(template.document["properties"])
    image = cloud.templates.image_of(template)
    if image is None:
        raise not_found(properties.boot_disk.initialize_params.source_image)
    forced = cloud.world.behaviour.bad_template_error
    refusal = failure = None
    for flaw in flaws.find(properties, image, zone, cloud.fleet):
        stage = flaw.stage if flaw.is_stage_known or forced == "mixed" else forced
        if stage == "operation":
            refusal = refusal or ApiError(400, flaw.code, flaw.message)
        else:
            failure = failure or Failure(flaw.code, flaw.message)
    return refusal, failure


def _lacks_act_as(world: World, template: Template) -> ApiError | None:
    accounts = template.document["properties"].get("serviceAccounts")
    if not accounts or "iam.serviceAccounts.actAs" not in world.settings.denied_permissions:
        return None
    why = f"The user does not have access to service account '{accounts[0].get('email')}'."
    return ApiError(400, "SERVICE_ACCOUNT_ACCESS_DENIED", why)


def _in_use(world: World, kind: str, path: str, user: str | None) -> ApiError | None:
    if user is None:
        return None
    why = f"The {kind} resource '{path}' is already being used by '{user}'"
    error = ApiError(400, "resourceInUseByAnotherResource", why)
    return mutations.refuse(error, world.behaviour.in_use_error)


def _over_quota(cloud: Cloud, project: str, region: str, *metrics: str) -> ApiError | None:
    use = cloud.quota_use()
    for quota in (Quota(project, region, Metric(metric)) for metric in metrics):
        if (limit := cloud.supply.limit(quota)) is not None and use[quota] >= limit:
            error = ApiError(403, "quotaExceeded", quota_exceeded(quota, limit).message)
            return mutations.refuse(error, cloud.world.behaviour.insert_quota_error)
    return None


def _shown_at(world: World, operation: Operation) -> float:
    after = operation.done + world.behaviour.lag
    times = {"accepted": world.now, "done": operation.done, "after": after}
    return times[world.behaviour.visibility]


def _record(
    world: World, operation: Operation, size: int | None = None, taken: tuple[Instance, ...] = ()
) -> None:
    world.changes.append(
        Change(
            serial=world.changes[-1].serial + 1 if world.changes else 1,
            mig=operation.mig,
            method=operation.method,
            request_id=operation.request_id,
            names=tuple(member.name for member in taken),
            size=size,
            size_before=len(taken),
            size_after=size or 0,
            running_before=sum(member.running for member in taken),
            running_after=0,
        )
    )


_PLANNERS = {
    "instanceTemplates.insert": _insert_template,
    "instanceTemplates.delete": _delete_template,
    "insert": _insert_group,
    "delete": _delete_group,
}
