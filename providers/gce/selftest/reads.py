"""The checks that only read."""

from collections.abc import Callable, Mapping
from itertools import chain

from providers.gce.compute import fields
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.model.names import region_of
from providers.gce.selftest.checks import Gap, Value
from providers.gce.selftest.plan import MACHINE_TYPE
from providers.gce.selftest.scratch import Scratch

_Read = Callable[[Scratch], Value | Gap]
_WITH_GPUS = ("g2-standard-4", "a2-highgpu-1g")
_GAPS = {Cause.FORBIDDEN: Gap.FORBIDDEN, Cause.MISSING: Gap.ABSENT}


def look(scratch: Scratch, reads: Mapping[str, _Read]) -> None:
    """One that fails does not end the run."""
    for name, read in reads.items():
        scratch.heed()
        try:
            scratch.report.note(name, read(scratch))
        except ComputeError as error:
            scratch.report.note(name, _GAPS.get(error.cause, Gap.UNCLEAR))


def _is_listed_whole(scratch: Scratch) -> bool:
    pages = scratch.compute.list_migs(scratch.ref.project)
    return scratch.compute.get_mig(scratch.ref) in chain.from_iterable(e.migs for e in pages)


def _field_mask(scratch: Scratch) -> Value | Gap:
    path = f"projects/{scratch.ref.project}/aggregated/instanceGroupManagers"
    try:
        page = scratch.compute.read_raw("GET", path, fields.ALL_MIGS)
    except ComputeError as error:
        if error.cause is not Cause.REFUSED:
            raise
        return "refuse"
    if "kind" in page:  # The mask does not ask for it.
        return False
    has_migs = any("instanceGroupManagers" in each for each in page.get("items", {}).values())
    return has_migs or "nextPageToken" in page or Gap.UNCLEAR


def _lists_regional(scratch: Scratch) -> Value | Gap:
    project, region = scratch.ref.project, region_of(scratch.ref.location)
    if any(mig.ref.regional for page in scratch.compute.list_migs(project) for mig in page.migs):
        return True
    has_any = any(page.migs for page in scratch.compute.list_regional_migs(project, region))
    return False if has_any else Gap.ABSENT


def _region_quotas(scratch: Scratch) -> str:
    path = f"projects/{scratch.ref.project}/regions/{region_of(scratch.ref.location)}"
    try:
        region = scratch.compute.read_raw("GET", path)
    except ComputeError as error:
        if error.cause is not Cause.REFUSED:
            raise
        return "error"
    if region.get("quotas"):
        return "listed"
    return "warning" if "quotaStatusWarning" in region else "absent"


def _reservations(scratch: Scratch) -> Value | Gap:
    return not scratch.compute.list_reservations(scratch.ref.project).unreachable or Gap.UNCLEAR


def _permission_test(scratch: Scratch) -> str | Gap:
    try:
        held = scratch.compute.held_permissions(
            scratch.ref, ["compute.instanceGroupManagers.update"]
        )
    except ComputeError as error:
        if error.cause not in (Cause.FORBIDDEN, Cause.MISSING):
            raise
        return "forbidden" if error.cause is Cause.FORBIDDEN else "absent"
    return "answered" if held else Gap.UNCLEAR


def _omits_empty_arrays(scratch: Scratch) -> bool:
    path = f"{scratch.mig.path}/listManagedInstances"
    return "managedInstances" not in scratch.compute.read_raw("POST", path)


def _omits_architecture(scratch: Scratch) -> bool:
    ref = scratch.ref
    return not scratch.compute.get_machine_type(
        ref.project, ref.location, MACHINE_TYPE
    ).architecture


def _omits_accelerators(scratch: Scratch) -> Value | Gap:
    ref = scratch.ref
    for name in _WITH_GPUS:
        try:
            return not scratch.compute.get_machine_type(
                ref.project, ref.location, name
            ).accelerators
        except ComputeError as error:
            if error.cause is not Cause.MISSING:
                raise
    return Gap.ABSENT


OF_THE_PROJECT: Mapping[str, _Read] = {
    "region_quotas": _region_quotas,
    "project_quotas": lambda scratch: (
        scratch.compute.get_quotas(scratch.ref.project, None) is not None
    ),
    "reservations": _reservations,
    "regional_in_aggregated": _lists_regional,
    "omit_architecture": _omits_architecture,
    "omit_accelerators": _omits_accelerators,
}
OF_AN_EMPTY_MIG: Mapping[str, _Read] = {"omit_empty_arrays": _omits_empty_arrays}
OF_A_MIG_AT_REST: Mapping[str, _Read] = {
    "list": _is_listed_whole,
    "field_mask_header": _field_mask,
    "permission_test": _permission_test,
}
