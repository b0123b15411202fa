"""The Compute Engine REST API: which path is which call, and the calls that only read."""

import contextlib
import hashlib
import re
from collections.abc import Callable, Sequence
from operator import attrgetter, itemgetter
from typing import TypeVar

from providers.gce.emulator import machines, mutations, paging, render, resources
from providers.gce.emulator.cloud import Cloud
from providers.gce.emulator.group import ManagedGroup
from providers.gce.emulator.supply import GLOBAL, Metric, Place, Quota
from providers.gce.emulator.values import (
    GLOBAL_METRICS,
    GROUP_METRICS,
    LISTED_METRICS,
    REGION,
    ZONE,
)
from providers.gce.emulator.wire import (
    LINK,
    ApiError,
    Call,
    Json,
    Request,
    Sabotage,
    invalid,
    not_found,
    present,
)

_T = TypeVar("_T")

PREFIX = "/compute/v1/"
BETA_PREFIX = "/compute/beta/"

_SCOPE = r"(?P<scope>(?:zones|regions)/[^/]+)"
_ZONE = "(?P<scope>zones/[^/]+)"
_MIG = rf"{_SCOPE}/instanceGroupManagers/(?P<mig>[^/]+)"
_TEMPLATES = "global/instanceTemplates"
UPDATES = frozenset({"resize", "createInstances", "deleteInstances"})
_RESOURCE_CHANGES = {
    "insert": ("POST", f"{_ZONE}/instanceGroupManagers"),
    "delete": ("DELETE", _MIG),
    "instanceTemplates.insert": ("POST", _TEMPLATES),
    "instanceTemplates.delete": ("DELETE", f"{_TEMPLATES}/[^/]+"),
}
MUTATIONS = UPDATES.union(_RESOURCE_CHANGES)

_BETA_ONLY = frozenset({"testIamPermissions"})
_LONGEST_WAIT = 120
_UNLIMITED = 9.223372036854776e18

Target = dict[str, str]
"""The parts of a request's path: `path` and `project`, and where it has them `scope` and `mig`."""


def _pattern(path: str, action: str) -> re.Pattern[str]:
    return re.compile(rf"(?P<path>projects/(?P<project>[^/]+){'/' * bool(path)}{path}){action}")


_Read = Callable[["Compute", Request, Target], Json]
_ROUTES = {method: ("POST", _pattern(_MIG, f"/{method}")) for method in UPDATES}
_ROUTES |= {name: (verb, _pattern(path, "")) for name, (verb, path) in _RESOURCE_CHANGES.items()}
_READS: dict[str, _Read] = {}


def _serves(method: str, verb: str, path: str, action: str = "") -> Callable[[_Read], _Read]:
    _ROUTES[method] = verb, _pattern(path, action)
    return lambda read: _READS.setdefault(method, read)


class Compute:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._world = cloud.world
        self._operations = cloud.operations

    def route(self, request: Request) -> Call | None:
        for method, (verb, pattern) in _ROUTES.items():
            prefix = BETA_PREFIX if method in _BETA_ONLY else PREFIX
            if verb != request.verb or not request.path.startswith(prefix):
                continue
            if match := pattern.fullmatch(request.path, len(prefix)):
                return self._call(method, request, match.groupdict())
        return None

    def _call(self, method: str, request: Request, target: Target) -> Call:
        def run(sabotage: Sabotage) -> Json:
            self._check_scope(target)
            if method not in MUTATIONS:
                return _READS[method](self, request, target)
            if method in UPDATES:
                group = self._group(target, even_hidden=True)
                started = mutations.mutate(self._operations, group, method, request, sabotage)
            else:
                started = resources.change(self._cloud, method, target["path"], request, sabotage)
            return self._operations.render(started)

        if method.endswith("insert"):
            with contextlib.suppress(ApiError):
                return Call(method, run, [str(request.json().get("name"))])
        if template := self._cloud.templates.by_path.get(target["path"]):
            own = [template.document["name"]] if template.is_inserted else []
            return Call(method, run, template.users.union(own))
        if operation := self._operations.find(target["path"]):
            waits = method.endswith(".wait") and not self._world.behaviour.wait_returns_at_once
            until = min(operation.done, self._world.now + _LONGEST_WAIT)
            return Call(method, run, [operation.mig], until if waits else None)
        return Call(method, run, [target["mig"]] if "mig" in target else [])

    def _check_scope(self, target: Target) -> None:
        if "scope" not in target:
            return
        kind, _, name = target["scope"].partition("/")
        if not re.fullmatch(ZONE if kind == "zones" else REGION, name):
            raise invalid(kind[:-1], name, f"Unknown {kind[:-1]}.")
        if name in self._cloud.unreachable:
            raise ApiError(503, "backendError", f"The {kind[:-1]} '{name}' is unavailable.")

    def _group(self, target: Target, *, even_hidden: bool = False) -> ManagedGroup:
        group = self._cloud.groups_in(target["project"], target["scope"]).get(target["mig"])
        return _found(group if group and (even_hidden or group.is_shown) else None, target)

    @_serves("get", "GET", _MIG)
    def _get(self, _: Request, target: Target) -> Json:
        return render.group(self._group(target))

    @_serves("list", "GET", rf"{_SCOPE}/instanceGroupManagers")
    def _list(self, request: Request, target: Target) -> Json:
        _refuse_filter_with_order(request)
        groups = self._cloud.shown_in(target["project"], target["scope"])
        served, token = paging.listing(
            request, groups, attrgetter("path"), render.group, self._world.behaviour
        )
        regional = target["scope"].startswith("regions/")
        kind = "regionInstanceGroupManagerList" if regional else "instanceGroupManagerList"
        return _page(kind, target, self._world.behaviour.array([*map(render.group, served)]), token)

    @_serves("aggregatedList", "GET", "aggregated/instanceGroupManagers")
    def _aggregated_list(self, request: Request, target: Target) -> Json:
        cloud, behaviour, project = self._cloud, self._world.behaviour, target["project"]
        lost = sorted(
            f"{'zones' if re.fullmatch(ZONE, name) else 'regions'}/{name}"
            for name in cloud.unreachable
        )
        scopes = {*cloud.scopes(project), *lost, *(f"zones/{zone}" for zone in cloud.zones)}
        if not behaviour.regional_in_aggregated:
            scopes = {scope for scope in scopes if scope.startswith("zones/")}
        groups = [g for s in scopes.difference(lost) for g in cloud.shown_in(project, s)]
        served, token = paging.listing(request, groups, attrgetter("path"), render.group, behaviour)

        found: dict[str, list[Json]] = {}
        for group in served:
            found.setdefault(group.scope, []).append(render.group(group))
        warned = lost if behaviour.unreachable_signs in ("both", "warning") else []
        named = lost if behaviour.unreachable_signs in ("both", "unreachables") else []
        items = {
            scope: _empty_scope(scope, unreachable=scope in warned) for scope in sorted(scopes)
        }
        items |= {scope: {"instanceGroupManagers": each} for scope, each in found.items()}
        page = _page("instanceGroupManagerAggregatedList", target, items, token)
        return page | present(unreachables=behaviour.array(named))

    @_serves("listManagedInstances", "POST", _MIG, "/listManagedInstances")
    def _members(self, request: Request, target: Target) -> Json:
        group, behaviour = self._group(target), self._world.behaviour
        members: Sequence[Json] = render.members(group)
        token = None
        if group.spec.paginated:
            members, token = paging.listing(
                request, members, itemgetter("name"), lambda member: member, behaviour
            )
        elif text := request.query.get("filter"):
            members = list(filter(paging.parse(text), members))
        return present(managedInstances=behaviour.array(members), nextPageToken=token)

    @_serves("listErrors", "GET", _MIG, "/listErrors")
    def _errors(self, request: Request, target: Target) -> Json:
        def shuffled(error: Json) -> str:
            """No order is promised, and this one catches a client that assumes any."""
            return hashlib.sha256(repr(error).encode()).hexdigest()

        errors, behaviour = render.errors(self._group(target)), self._world.behaviour
        served, token = paging.listing(request, errors, shuffled, lambda each: each, behaviour)
        return present(items=behaviour.array(served), nextPageToken=token)

    @_serves("testIamPermissions", "POST", _MIG, "/testIamPermissions")
    def _held_permissions(self, request: Request, target: Target) -> Json:
        behaviour = self._world.behaviour
        if behaviour.permission_test == "absent":
            raise not_found(request.path)
        if behaviour.permission_test == "forbidden":
            raise ApiError(403, "forbidden", "The caller does not have permission")
        self._group(target)
        asked = request.json().get("permissions", [])
        if not isinstance(asked, list):
            raise invalid("permissions", asked, "Must be a list.")
        held = [each for each in asked if each not in self._world.settings.denied_permissions]
        return present(permissions=behaviour.array(held))

    @_serves("operations.list", "GET", rf"{_SCOPE}/operations")
    def _list_operations(self, request: Request, target: Target) -> Json:
        _refuse_filter_with_order(request)
        is_newest_first = request.query.get("orderBy") == "creationTimestamp desc"
        served, token = paging.listing(
            request,
            self._operations.under(target["path"]),
            lambda each: f"{2**63 - each.serial}" if is_newest_first else each.path,
            self._operations.render,
            self._world.behaviour,
        )
        items = self._world.behaviour.array([self._operations.render(each) for each in served])
        return _page("operationList", target, items, token)

    @_serves("operations.get", "GET", rf"{_SCOPE}/operations/[^/]+")
    @_serves("operations.wait", "POST", rf"{_SCOPE}/operations/[^/]+", "/wait")
    @_serves("globalOperations.get", "GET", "global/operations/[^/]+")
    @_serves("globalOperations.wait", "POST", "global/operations/[^/]+", "/wait")
    def _operation(self, _: Request, target: Target) -> Json:
        return self._operations.render(_found(self._operations.find(target["path"]), target))

    @_serves("instances.get", "GET", f"{_ZONE}/instances/[^/]+")
    def _instance(self, _: Request, target: Target) -> Json:
        found = self._cloud.instance(target["project"], target["path"].rpartition("/")[2])
        if found is None or f"zones/{found.zone}" != target["scope"]:
            raise not_found(target["path"])
        return render.instance(found, target["project"], self._world)

    @_serves("instanceTemplates.get", "GET", "(?:global|regions/[^/]+)/instanceTemplates/[^/]+")
    def _template(self, _: Request, target: Target) -> Json:
        return _found(self._cloud.templates.shown(target["path"]), target)

    @_serves("instanceTemplates.list", "GET", _TEMPLATES)
    def _list_templates(self, request: Request, target: Target) -> Json:
        _refuse_filter_with_order(request)
        templates = self._cloud.templates
        paths = (path for path in templates.by_path if path.startswith(f"{target['path']}/"))
        shown = [*filter(None, map(templates.shown, paths))]
        return self._named_page("instanceTemplateList", request, target, shown)

    def _named_page(self, kind: str, request: Request, target: Target, of: Sequence[Json]) -> Json:
        behaviour = self._world.behaviour
        served, token = paging.listing(request, of, itemgetter("name"), lambda e: e, behaviour)
        return _page(kind, target, behaviour.array(served), token)

    @_serves("images.get", "GET", "global/images/(?:family/)?[^/]+")
    def _image(self, _: Request, target: Target) -> Json:
        return _found(self._cloud.templates.images.get(target["path"]), target)

    @_serves("machineTypes.get", "GET", f"{_ZONE}/machineTypes/[^/]+")
    def _machine_type(self, _: Request, target: Target) -> Json:
        zone_path, _sep, name = target["path"].partition("/machineTypes/")
        is_offered = self._cloud.fleet.offers(target["scope"].removeprefix("zones/"), name)
        machine = _found(machines.find(name) if is_offered else None, target)
        return render.machine_type(machine, zone_path, self._world)

    @_serves("machineTypes.list", "GET", f"{_ZONE}/machineTypes")
    def _list_machine_types(self, request: Request, target: Target) -> Json:
        _refuse_filter_with_order(request)
        zone_path = target["path"].removesuffix("/machineTypes")
        offered = [
            render.machine_type(machine, zone_path, self._world)
            for name, machine in machines.predefined().items()
            if self._cloud.fleet.offers(target["scope"].removeprefix("zones/"), name)
        ]
        return self._named_page("machineTypeList", request, target, offered)

    @_serves("backendServices.aggregatedList", "GET", "aggregated/backendServices")
    def _backend_services(self, request: Request, target: Target) -> Json:
        cloud, behaviour = self._cloud, self._world.behaviour
        backends: dict[str, list[ManagedGroup]] = {}
        for group in cloud.groups():
            if group.project == target["project"] and group.backend_service:
                backends.setdefault(group.backend_service, []).append(group)

        def document(path: str) -> Json:
            return render.backend_service(path, backends[path])

        scopes = {path: "/".join(path.split("/")[2:-2]) for path in backends}
        lost = sorted(f"regions/{n}" for n in cloud.unreachable if re.fullmatch(REGION, n))
        paths = [path for path, scope in scopes.items() if scope not in lost]
        served, token = paging.listing(request, paths, str, document, behaviour)
        found: dict[str, list[Json]] = {}
        for path in served:
            found.setdefault(scopes[path], []).append(document(path))
        warned = lost if behaviour.unreachable_signs in ("both", "warning") else []
        named = lost if behaviour.unreachable_signs in ("both", "unreachables") else []
        items = {
            scope: _empty_scope(scope, unreachable=scope in warned)
            for scope in (GLOBAL, *scopes.values(), *lost)
        }
        items |= {scope: {"backendServices": each} for scope, each in found.items()}
        page = _page("backendServiceAggregatedList", target, items, token)
        return page | present(unreachables=behaviour.array(named))

    @_serves("regions.get", "GET", "(?P<scope>regions/[^/]+)")
    def _region(self, _: Request, target: Target) -> Json:
        cloud, project, name = self._cloud, target["project"], target["scope"].split("/")[1]
        home, shown = f"{LINK}projects/{project}", cloud.world.behaviour.region_quotas
        if shown == "error":
            raise ApiError(412, "conditionNotMet", "Quota information is currently unavailable.")
        warning = {"code": "QUOTA_INFO_UNAVAILABLE", "message": "Quota information is unavailable."}
        quotas = [Quota(project, name, Metric(metric)) for metric in LISTED_METRICS]
        of_groups = (Quota(project, name, Metric(metric)) for metric in GROUP_METRICS)
        quotas += [quota for quota in of_groups if quota in cloud.supply.quotas]
        return present(
            kind="compute#region",
            name=name,
            status="UP",
            zones=[f"{home}/zones/{zone}" for zone in cloud.zones_of(name)],
            quotas=_quotas(cloud, quotas) if shown == "listed" else None,
            quotaStatusWarning=warning if shown == "warning" else None,
            selfLink=f"{home}/regions/{name}",
        )

    @_serves("projects.get", "GET", "")
    def _project(self, _: Request, target: Target) -> Json:
        cloud, name = self._cloud, target["project"]
        quotas = [Quota(name, GLOBAL, Metric(metric)) for metric in GLOBAL_METRICS]
        listed = cloud.supply.quotas if cloud.world.behaviour.global_quotas_listed else ()
        networks = {"metric": "NETWORKS", "limit": 5, "usage": 1}
        items = [{"key": key, "value": e} for key, e in cloud.fleet.project_metadata.items()]
        return {
            "kind": "compute#project",
            "name": name,
            "commonInstanceMetadata": present(items=cloud.world.behaviour.array(items)),
            "quotas": [networks, *_quotas(cloud, [each for each in quotas if each in listed])],
            "selfLink": f"{LINK}projects/{name}",
        }

    @_serves("reservations.list", "GET", f"{_ZONE}/reservations")
    @_serves("reservations.aggregatedList", "GET", "aggregated/reservations")
    def _reservations(self, request: Request, target: Target) -> Json:
        """Those of a zone, or the aggregated list. A shared one shows only to its owner."""
        cloud, project = self._cloud, target["project"]
        zone = target.get("scope", "").removeprefix("zones/") or None
        supply, behaviour = cloud.supply, cloud.world.behaviour
        taken = supply.shown().places

        def document(place: Place) -> Json:
            spec = supply.reservations[place]
            if behaviour.reservation_shows_platform and spec.machine_type.startswith("n2-"):
                spec = spec.updated(min_cpu_platform=spec.min_cpu_platform or "Intel Cascade Lake")
            return render.reservation(place, spec, taken[place])

        places = [
            place
            for place in supply.reservations
            if place.project == project and zone in (None, place.zone)
            if place.zone not in cloud.unreachable
        ]
        served, token = paging.listing(request, places, "/".join, document, behaviour)
        if zone:
            items = behaviour.array([document(place) for place in served])
            return present(kind="compute#reservationList", items=items, nextPageToken=token)
        scopes: Json = {}
        for place in served:
            scope = scopes.setdefault(f"zones/{place.zone}", {"reservations": []})
            scope["reservations"].append(document(place))
        is_named = behaviour.unreachable_signs in ("both", "unreachables")
        lost = [f"zones/{name}" for name in sorted(cloud.unreachable & cloud.zones)]
        if behaviour.unreachable_signs in ("both", "warning"):
            scopes |= {scope: {"warning": {"code": "UNREACHABLE"}} for scope in lost}
        return present(
            kind="compute#reservationAggregatedList",
            items=scopes,
            nextPageToken=token,
            unreachables=behaviour.array(lost if is_named else []),
        )


METHODS = frozenset(_ROUTES)


def _quotas(cloud: Cloud, quotas: list[Quota]) -> list[Json]:
    use = cloud.quota_use()
    limits = {quota: cloud.supply.limit(quota) for quota in quotas}
    return [
        {
            "metric": quota.metric.name,
            "limit": _UNLIMITED if limit is None else limit,
            "usage": use[quota],
        }
        for quota, limit in limits.items()
    ]


def _refuse_filter_with_order(request: Request) -> None:
    if request.query.get("filter") and request.query.get("orderBy"):
        raise invalid("orderBy", request.query["orderBy"], "Cannot be used with a filter.")


def _found(resource: _T | None, target: Target) -> _T:
    if resource is None:
        raise not_found(target["path"])
    return resource


def _page(kind: str, target: Target, items: object, token: str | None) -> Json:
    about = {"kind": f"compute#{kind}", "id": target["path"], "selfLink": LINK + target["path"]}
    return about | present(items=items, nextPageToken=token)


def _empty_scope(scope: str, *, unreachable: bool) -> Json:
    code, message = "NO_RESULTS_ON_PAGE", f"There are no results for scope '{scope}' on this page."
    if unreachable:
        code, message = "UNREACHABLE", f"The scope '{scope}' could not be reached."
    data = [{"key": "scope", "value": scope}]
    return {"warning": {"code": code, "message": message, "data": data}}
