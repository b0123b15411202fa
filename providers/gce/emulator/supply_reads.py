"""The calls that show quotas and reservations."""

import zlib

from providers.gce.emulator import machines, paging
from providers.gce.emulator.cloud import Cloud
from providers.gce.emulator.fleet import ReservationSpec
from providers.gce.emulator.needs import Metric
from providers.gce.emulator.supply import GLOBAL, Place, Quota
from providers.gce.emulator.values import GLOBAL_METRICS, LISTED_METRICS, region_of
from providers.gce.emulator.wire import LINK, ApiError, Json, Request, present

_UNLIMITED = 9.223372036854776e18


def region(cloud: Cloud, project: str, name: str) -> Json:
    home, shown = f"{LINK}projects/{project}", cloud.world.behaviour.region_quotas
    if shown == "error":
        raise ApiError(412, "conditionNotMet", "Quota information is currently unavailable.")
    warning = {"code": "QUOTA_INFO_UNAVAILABLE", "message": "Quota information is unavailable."}
    quotas = [Quota(project, name, Metric(metric)) for metric in LISTED_METRICS]
    return present(
        kind="compute#region",
        name=name,
        status="UP",
        zones=[f"{home}/zones/{zone}" for zone in cloud.zones_of(name)],
        quotas=_quotas(cloud, quotas) if shown == "listed" else None,
        quotaStatusWarning=warning if shown == "warning" else None,
        selfLink=f"{home}/regions/{name}",
    )


def project(cloud: Cloud, name: str) -> Json:
    quotas = [Quota(name, GLOBAL, Metric(metric)) for metric in GLOBAL_METRICS]
    listed = cloud.supply.quotas if cloud.world.behaviour.global_quotas_listed else ()
    networks = {"metric": "NETWORKS", "limit": 5, "usage": 1}
    return {
        "kind": "compute#project",
        "name": name,
        "quotas": [networks, *_quotas(cloud, [each for each in quotas if each in listed])],
        "selfLink": f"{LINK}projects/{name}",
    }


def reservations(cloud: Cloud, request: Request, project: str, zone: str | None) -> Json:
    """Those of a zone, or with none the aggregated list. A shared one shows only to its owner."""
    supply, behaviour = cloud.supply, cloud.world.behaviour
    taken = supply.shown().places

    def render(place: Place) -> Json:
        spec = supply.reservations[place]
        if behaviour.reservation_shows_platform and spec.machine_type.startswith("n2-"):
            spec = spec.updated(min_cpu_platform=spec.min_cpu_platform or "Intel Cascade Lake")
        return _reservation(place, spec, taken[place])

    places = [
        place
        for place in supply.reservations
        if place.project == project and zone in (None, place.zone)
        if place.zone not in cloud.unreachable
    ]
    served, token = paging.listing(request, places, "/".join, render, behaviour)
    if zone:
        items = behaviour.array([render(place) for place in served])
        return present(kind="compute#reservationList", items=items, nextPageToken=token)
    scopes: Json = {}
    for place in served:
        scope = scopes.setdefault(f"zones/{place.zone}", {"reservations": []})
        scope["reservations"].append(render(place))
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


def _quotas(cloud: Cloud, quotas: list[Quota]) -> list[Json]:
    use = cloud.supply.shown().quotas
    limits = {quota: cloud.supply.limit(quota) for quota in quotas}
    return [
        {
            "metric": quota.metric.name,
            "limit": _UNLIMITED if limit is None else limit,
            "usage": use[quota],
        }
        for quota, limit in limits.items()
    ]


def _reservation(place: Place, spec: ReservationSpec, in_use: int) -> Json:
    zone = f"{LINK}projects/{place.project}/zones/{place.zone}"
    gpu_type, gpus = spec.gpus
    ssd = {"diskSizeGb": str(machines.LOCAL_SSD_GIB), "interface": spec.local_ssd_interface}
    properties = present(
        machineType=spec.machine_type,
        minCpuPlatform=spec.min_cpu_platform,
        guestAccelerators=[{"acceleratorType": gpu_type, "acceleratorCount": gpus}]
        if gpus
        else None,
        localSsds=[ssd] * (spec.local_ssd_gib // machines.LOCAL_SSD_GIB) or None,
    )
    sharing: Json = {"shareType": "LOCAL"}
    if spec.shared_with:
        projects = {name: {"projectId": name} for name in spec.shared_with}
        sharing = {"shareType": "SPECIFIC_PROJECTS", "projectMap": projects}
    policies = f"{LINK}projects/{place.project}/regions/{region_of(place.zone)}/resourcePolicies"
    policy = spec.placement_policy and {"placement": f"{policies}/{spec.placement_policy}"}
    return present(
        kind="compute#reservation",
        id=str(zlib.crc32("/".join(place).encode())),
        name=place.name,
        zone=zone,
        status=spec.status,
        specificReservationRequired=spec.specific,
        specificReservation={
            "instanceProperties": properties,
            "count": str(spec.count),
            "inUseCount": str(in_use),
            "assuredCount": str(spec.usable),
        },
        resourcePolicies=policy,
        shareSettings=sharing,
        selfLink=f"{zone}/reservations/{place.name}",
    )
