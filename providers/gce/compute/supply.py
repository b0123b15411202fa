"""Reads the replies about quotas and reservations.

These calls go without the library. It would load three more clients, it cannot ask for just the
quotas of a project whose metadata holds keys, and a preview of its dated API drops them altogether.
A reply of the wrong shape raises one of Python's own errors, which `retry` reports as broken.
"""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.compute.translate import last_part
from providers.gce.model.resources import Quota, Reservation, ReservationList, Shape

QUOTA_QUERY = {"fields": "quotas"}
RESERVATION_QUERY = {"returnPartialSuccess": "true"}


def quotas(reply: Any) -> dict[str, Quota]:
    found = {
        str(each["metric"]): Quota(float(each["limit"]), float(each.get("usage", 0)))
        for each in reply.get("quotas", ())
        if "limit" in each
    }
    if not found:
        raise ComputeError(Cause.MISSING, "the reply has no quotas")
    # A negative limit is how Google's other quota API writes that there is none.
    return {
        metric: quota
        for metric, quota in found.items()
        if 0 <= quota.limit < math.inf and 0 <= quota.usage < math.inf
    }


def reservations(project: str, page: Any) -> ReservationList:
    if "kind" not in page:  # Or `{}` from a broken proxy would say that there are none.
        raise ComputeError(Cause.BROKEN, "the API's reply was empty")
    scopes = page.get("items", {})
    silent = [
        key for key, each in scopes.items() if each.get("warning", {}).get("code") == "UNREACHABLE"
    ]
    return ReservationList(
        tuple(
            _reservation(project, last_part(key), each)
            for key, scope in scopes.items()
            for each in scope.get("reservations", ())
        ),
        frozenset(map(last_part, (*silent, *page.get("unreachables", ())))),
    )


def joined(pages: Iterable[ReservationList]) -> ReservationList:
    pages = list(pages)
    return ReservationList(
        tuple(each for page in pages for each in page.reservations),
        frozenset().union(*(page.unreachable for page in pages)),
    )


def _reservation(project: str, zone: str, resource: Any) -> Reservation:
    specific, status = resource.get("specificReservation", {}), str(resource.get("status", ""))
    count = int(specific.get("count", 0))
    return Reservation(
        project=project,
        zone=zone,
        name=str(resource["name"]),
        shape=_shape(resource) if "instanceProperties" in specific else None,
        places=min(count, int(specific.get("assuredCount", count))) if status == "READY" else 0,
        in_use=int(specific.get("inUseCount", 0)),
        status=status,
        must_be_named=bool(resource.get("specificReservationRequired")),
    )


def _shape(resource: Any) -> Shape:
    properties = resource["specificReservation"]["instanceProperties"]
    gpus = (
        (last_part(each["acceleratorType"]), int(each["acceleratorCount"]))
        for each in properties.get("guestAccelerators", ())
        if each.get("acceleratorCount")
    )
    ssds = Counter(str(each.get("interface", "SCSI")) for each in properties.get("localSsds", ()))
    return Shape(
        machine_type=last_part(properties["machineType"]),
        cpu_platform=str(properties.get("minCpuPlatform", "")),
        gpus=tuple(sorted(gpus)),
        local_ssds=tuple(sorted(ssds.items())),
        placement_policy=last_part(min(resource.get("resourcePolicies", {}).values(), default="")),
        location_hint=str(properties.get("locationHint", "")),
    )
