"""Asks Compute Engine's lists for only the fields that `translate` reads.

Google defines the X-Goog-FieldMask header for all its APIs, but we have not seen Compute Engine
honour it. So nothing depends on it: a mask that is ignored is harmless, and one that is refused
or misread is given up.
"""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

from providers.gce.compute.errors import Cause, ComputeError

log = logging.getLogger(__name__)

_T = TypeVar("_T")

MIG = (
    "allInstancesConfig",
    "baseInstanceName",
    "distributionPolicy",
    "fingerprint",
    "instanceFlexibilityPolicy",
    "instanceLifecyclePolicy",
    "instanceTemplate",
    "name",
    "selfLink",
    "standbyPolicy",
    "status",
    "targetSize",
    "targetSizePolicy",
    "targetStoppedSize",
    "targetSuspendedSize",
    "updatePolicy",
    "versions",
)
MEMBER = (
    "currentAction",
    "id",
    "instance",
    "instanceStatus",
    "lastAttempt",
    "name",
    "propertiesFromFlexibilityPolicy",
    "scheduling",
    "targetStatus",
    "version",
)

# These are most of a MIG's text, and little of them is read.
_PARTS = {
    "instanceLifecyclePolicy": ("defaultActionOnFailure",),
    "standbyPolicy": ("mode",),
    "status": ("allInstancesConfig.effective", "autoscaler", "isStable"),
    "updatePolicy": ("instanceRedistributionType", "type"),
}


def _mask(items: str, fields: Sequence[str], *others: str) -> str:
    paths = [f"{items}.{field}" for field in fields if field not in _PARTS]
    paths += [f"{items}.{field}.{part}" for field in fields for part in _PARTS.get(field, ())]
    return ",".join((*paths, *others, "nextPageToken"))


ALL_MIGS = _mask(
    "items.*.instanceGroupManagers", MIG, "items.*.warning.code", "warning.code", "unreachables"
)
REGIONAL_MIGS = _mask("items", MIG)
MEMBERS = _mask("managedInstances", MEMBER)


class Masks:
    """Remembers which masks do not work. Any thread may use it."""

    def __init__(self) -> None:
        self._given_up: set[str] = set()

    def read(self, mask: str, send: Callable[[str], _T], is_suspect: Callable[[_T], bool]) -> _T:
        """`send(mask)`; or `send("")`, if that is refused or its reply is suspect."""
        if not mask or mask in self._given_up:
            return send("")
        try:
            reply = send(mask)
        except ComputeError as error:
            if error.cause is not Cause.REFUSED:
                raise
            reply = send("")  # If this fails too, the mask was not to blame.
        else:
            if not is_suspect(reply) or is_suspect(reply := send("")):
                return reply
        if mask not in self._given_up:
            self._given_up.add(mask)
            log.info("a field mask did not work, so that list is now read with all its fields")
        return reply
