"""Faults: which calls go wrong, and how."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Literal

import pydantic

from providers.gce.emulator import compute
from providers.gce.emulator.values import Count, Positive, Seconds, one_of
from providers.gce.emulator.wire import ApiError, Call

_METHODS = compute.METHODS | {"skus.list", "token", "metadata"}
_REASONS = {
    400: "invalid",
    401: "authError",
    403: "forbidden",
    404: "notFound",
    409: "alreadyExists",
    412: "conditionNotMet",
    429: "rateLimitExceeded",
    500: "internalError",
    502: "backendError",
    503: "backendError",
    504: "backendError",
}
_MESSAGES = {
    "authError": "Request had invalid authentication credentials.",
    "forbidden": "Required '{permission}' permission for '{path}'",
    "insufficientPermissions": "Request had insufficient authentication scopes.",
    "notFound": "The resource '{path}' was not found",
    "rateLimitExceeded": "Quota exceeded for quota metric 'Queries' and limit 'Queries per minute'",
    "resourceNotReady": "The resource '{path}' is not ready",
}
_PERMISSIONS = {
    "get": "instanceGroupManagers.get",
    **dict.fromkeys(
        ("list", "aggregatedList", "listManagedInstances", "listErrors"),
        "instanceGroupManagers.list",
    ),
    **dict.fromkeys(compute.UPDATES, "instanceGroupManagers.update"),
    "insert": "instanceGroupManagers.create",
    "delete": "instanceGroupManagers.delete",
    "instanceTemplates.insert": "instanceTemplates.create",
    "globalOperations.wait": "globalOperations.get",
    "backendServices.aggregatedList": "backendServices.list",
    **dict.fromkeys(("operations.get", "operations.wait"), "zoneOperations.get"),
    "operations.list": "zoneOperations.list",
    "reservations.aggregatedList": "reservations.list",
}
_FURTHER_PERMISSIONS = {
    "insert": ("instanceTemplates.useReadOnly", "instanceGroups.create", "instances.create"),
    "delete": ("instanceGroups.delete",),
}


def permission_for(method: str, path: str) -> str:
    name = f"compute.{_PERMISSIONS.get(method, method)}"
    return name.replace("zoneOperations", "regionOperations") if "/regions/" in path else name


def check_permissions(method: str, path: str, denied: Collection[str]) -> None:
    further = (f"compute.{name}" for name in _FURTHER_PERMISSIONS.get(method, ()))
    for permission in (permission_for(method, path), *further):
        if permission in denied:
            message = _MESSAGES["forbidden"].format(permission=permission, path=path)
            raise ApiError(403, "forbidden", message)


def _known_status(status: int) -> int:
    if status not in _REASONS:
        raise ValueError(f"must be one of {', '.join(map(str, _REASONS))}")
    return status


@pydantic.dataclasses.dataclass(frozen=True, config=pydantic.ConfigDict(extra="forbid"))
class Fault:
    """A rule that spoils calls. docs/emulator.md describes each kind."""

    kind: Literal[
        "status",
        "hang",
        "drop",
        "truncate",
        "garbage",
        "empty",
        "operation_error",
        "skip",
        "trickle",
        "trickle_headers",
        "oversize",
        "repeat_page",
    ]
    method: Annotated[str, one_of("method", _METHODS)] | None = None
    """The API's short name for the call. None stands for every call to Compute Engine."""
    mig: str | None = None
    """Only calls about the group of this name, its templates and its operations."""
    times: Positive | None = None
    """How many calls to spoil. None means until the faults are cleared."""
    skip: Count = 0
    """How many matching calls to let through first."""
    applied: bool | Literal["after"] = False
    """Whether the call takes effect although its reply is spoiled: before a hang, or after it."""
    status: Annotated[int, pydantic.AfterValidator(_known_status)] = 503
    reason: str | None = None
    """The reason of an HTTP error or the code of an operation's. By default it fits the status."""
    message: str | None = None
    seconds: Seconds = 60.0
    """How long a hang or a trickle lasts, in real time."""
    mib: Annotated[int, pydantic.Field(ge=1, le=4096)] = 400
    """The size of an oversize reply, once it is decompressed."""

    def matches(self, call: Call) -> bool:
        if self.kind == "operation_error" and call.method not in compute.MUTATIONS:
            return False
        if self.kind == "skip" and call.method != "deleteInstances":
            return False
        if self.kind == "repeat_page" and not call.is_list:
            return False
        methods = compute.METHODS if self.method is None else (self.method,)
        return call.method in methods and (self.mig is None or self.mig in call.migs)

    def error(self, method: str, path: str) -> ApiError:
        reason = self.reason or _REASONS[self.status]
        wording = _MESSAGES.get(reason, "The request failed ({reason}).")
        message = wording.format(permission=permission_for(method, path), path=path, reason=reason)
        return ApiError(self.status, reason, self.message or message)


@dataclass
class Armed:
    """A fault in force."""

    fault: Fault
    matched: int = 0


def take_fault(in_force: list[Armed], call: Call) -> Fault | None:
    """Of those that match the call, the oldest one that is due strikes. A spent one is removed."""
    for index, armed in enumerate(in_force):
        fault = armed.fault
        if not fault.matches(call):
            continue
        armed.matched += 1
        if armed.matched <= fault.skip:
            continue
        if fault.times is not None and armed.matched == fault.skip + fault.times:
            del in_force[index]
        return fault
    return None
