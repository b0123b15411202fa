"""What a managed instance's action, status and errors mean for scaling."""

import re

from cloudprovider.model import CreationFailure, FailureCause, InstanceState
from providers.gce.model.resources import Member, MemberError, Mig

_CREATING = ("CREATING", "CREATING_WITHOUT_RETRIES")
_MAKING_VM = (*_CREATING, "RECREATING")
_STOPPED_OR_SUSPENDED = ("STOPPING", "STOPPED", "TERMINATED", "SUSPENDING", "SUSPENDED")
_DOWN = (*_STOPPED_OR_SUSPENDED, "DEPROVISIONING")
_NO_VM = ("", "PENDING")
_STOCK_OUTS = ("RESOURCE_POOL_EXHAUSTED", "INSUFFICIENT_CAPACITY")
# The code is CONDITION_NOT_MET, which has many other causes.
_RESERVATION_FULL = re.compile(r"reservation.* does not have available resources", re.IGNORECASE)
NO_RESERVATION = "Create that reservation, or name another in the instance template"
_CURES = {
    "IP_SPACE_EXHAUSTED": "Enlarge its subnet's range, or free some of its addresses",
    "PERMISSIONS_ERROR": "Grant the project's Google APIs service agent what the message names",
    "OPERATION_RATE_EXCEEDED": "Wait, or boot from an image in place of a snapshot or a disk",
    "reservation.* not exist": NO_RESERVATION,
    "reservation.* READY state": "Wait until the reservation is ready",
    "No available resources in specified reservations": "Make the template match its reservation",
    "constraints/": "Make the template comply with that organization policy, or get an exception",
}
"""By a pattern for an error's code and message."""
_QUOTA_NAME = re.compile(r"Quota '([A-Z0-9_]{1,80})'")
_LIMIT_NAME = re.compile(r"([A-Z0-9-]{1,80})-per-project.*")
_METRIC_NAME = re.compile(r"(?:.*/)?([a-z0-9_]{1,80})")
_QUOTA_OF_METRIC = {"ssd_total_storage": "SSD_TOTAL_GB", "disks_total_storage": "DISKS_TOTAL_GB"}
_QUOTA_LIMIT = re.compile(r"Limit: ([0-9]{1,15}(?:\.[0-9]+)?)\b(?!\.?[0-9E])")


def is_leaving(member: Member) -> bool:
    return member.action in ("DELETING", "ABANDONING") or member.target_status in (
        "DELETED",
        "ABANDONED",
    )


def is_standby(member: Member, mig: Mig) -> bool:
    """Stopped or suspended on purpose, and so outside the target size."""
    if member.target_status:
        return member.target_status in ("STOPPED", "SUSPENDED")
    if not mig.standby_size or member.action in ("STARTING", "RESUMING", "RECREATING"):
        return False
    return member.status in _STOPPED_OR_SUSPENDED or member.action in _STOPPED_OR_SUSPENDED


def is_outdated(member: Member, mig: Mig) -> bool:
    """During a canary, a new VM could be of either version."""
    return bool(mig.template) and member.template not in ("", mig.template, mig.canary)


def never_had_vm(member: Member) -> bool:
    return member.action in _CREATING and member.status in _NO_VM


def is_running(member: Member) -> bool:
    # One at rest with its status left out is assumed to have a VM to lose.
    return member.status == "RUNNING" or (member.action == "NONE" and not member.status)


def has_live_vm(member: Member) -> bool:
    """Its VM is up, or on its way up."""
    is_coming = member.status not in (*_NO_VM, *_DOWN) and failure_of(member) is None
    return is_running(member) or is_coming


def is_queued(member: Member) -> bool:
    return member.status == "PENDING" and not is_leaving(member)


def awaits_capacity(member: Member) -> bool:
    """It is queued, or has lost its VM and has not begun to get another."""
    is_between_vms = member.action == "RECREATING" and member.status in ("", "TERMINATED")
    return is_queued(member) or (is_between_vms and not is_leaving(member))


def is_down_unasked(member: Member, mig: Mig) -> bool:
    """Its VM has stopped or is being replaced, although the MIG wants it to run."""
    is_down = member.action == "RECREATING" or member.status in ("STOPPING", "TERMINATED")
    return is_down and not is_leaving(member) and not is_standby(member, mig)


def state_of(member: Member) -> InstanceState:
    if is_leaving(member):
        return InstanceState.DELETING
    if member.action in _MAKING_VM:
        return InstanceState.CREATING
    return InstanceState.RUNNING


def failure_of(member: Member) -> CreationFailure | None:
    """The autoscaler deletes whatever reports a failure, so stale and benign errors do not count.

    A queued member carries a stock-out while it waits, and one can linger on a VM that has booted.
    """
    if (
        not member.errors
        or state_of(member) is not InstanceState.CREATING
        or member.status in ("PENDING", "STAGING", "RUNNING", "STOPPING")
    ):
        return None
    failures = [failure_from(code, message) for code, message in member.errors]
    return next((each for each in failures if each.out_of_resources), failures[0])


def failure_in(error: MemberError) -> CreationFailure | None:
    """None unless it is about making a VM. Where no action is named, only a shortage must be."""
    failure = failure_from(error.code, error.message)
    counts = error.action in _MAKING_VM if error.action else failure.out_of_resources
    return failure if counts else None


def deletion_error(member: Member) -> str:
    """The code with which deleting its VM last failed. A stock-out is left from its creation."""
    if not is_leaving(member) or member.status in _NO_VM:
        return ""
    failures = (failure_from(code, message) for code, message in member.errors)
    return next((each.code for each in failures if not each.out_of_resources), "")


def failure_from(code: str, message: str) -> CreationFailure:
    cause = FailureCause.OTHER
    if "QUOTA" in code:
        cause = FailureCause.QUOTA
    elif _RESERVATION_FULL.search(message):
        cause = FailureCause.RESERVATION
    elif any(part in code for part in _STOCK_OUTS):
        cause = FailureCause.STOCK_OUT
    text = f"{code} {message[:1000]}"
    cure = next((each for pattern, each in _CURES.items() if re.search(pattern, text)), "")
    # The autoscaler ignores a failure that has no code.
    return CreationFailure(code or "UNKNOWN", message, cause, cure)


def quota_in(message: str) -> tuple[str, float | None]:
    """The metric and the limit that a quota error quotes, as far as it does."""
    name, limit = _QUOTA_NAME.search(message), _QUOTA_LIMIT.search(message)
    return name[1] if name else "", float(limit[1]) if limit else None


def quota_name(message: str, limit_name: str, metric_name: str) -> str:
    """The name under which a region lists the quota of an error, or empty.

    The metric comes last, since it is only sometimes that name in lower case.
    """
    if quoted := _QUOTA_NAME.search(message):
        return quoted[1]
    if limit := _LIMIT_NAME.fullmatch(limit_name):
        return limit[1].replace("-", "_")
    metric = _METRIC_NAME.fullmatch(metric_name)
    return _QUOTA_OF_METRIC.get(metric[1], metric[1].upper()) if metric else ""
