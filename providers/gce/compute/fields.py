"""Makes lists cheap: asks only for the fields that `translate` reads, and parses only what changed.

Google defines the X-Goog-FieldMask header for all its APIs, but we have not seen Compute Engine
honour it. So nothing depends on it: a mask that is ignored is harmless, and one that is refused
or misread is given up.

The library turns JSON into messages in pure Python, at half a millisecond a MIG. For 1,500 MIGs
every 5 s that is a seventh of a core, nearly all of it spent on MIGs that are as they were. So the
MIGs are taken out of each reply before the library sees it, and looked up by a digest.
"""

import hashlib
import json
import logging
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from google.protobuf import json_format

from providers.gce.compute import library, translate
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.model.resources import Mig, MigPage

log = logging.getLogger(__name__)


_T = TypeVar("_T")

_INCOMPLETE = ("PARTIAL_SUCCESS", "LIST_OVERHEAD_QUOTA_EXCEED", "UNREACHABLE")
MIG = (
    "allInstancesConfig",
    "autoHealingPolicies",
    "baseInstanceName",
    "description",
    "distributionPolicy",
    "fingerprint",
    "id",
    "instanceFlexibilityPolicy",
    "instanceLifecyclePolicy",
    "instanceTemplate",
    "name",
    "resourcePolicies",
    "selfLink",
    "standbyPolicy",
    "statefulPolicy",
    "status",
    "targetPools",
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
    "status": (
        "allInstancesConfig.effective",
        "autoscaler",
        "isStable",
        "stateful.hasStatefulConfig",
    ),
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


class MigList:
    """One pass over a project's MIGs, or a region's. `last` is the pass before it."""

    def __init__(self, project: str, region: str | None, last: "MigList | None") -> None:
        self._project = project
        self._region = region
        self._known: dict[bytes, Mig] = last.parsed if last else {}
        self.parsed: dict[bytes, Mig] = {}
        self._taken: list[Mig] = []
        self.was_empty = last is not None and not self._known
        """The last pass found no MIG."""

    def take_migs(self, page: Any) -> None:
        """Remove the MIGs from a page's JSON, and keep them for `read`."""
        if self._region:
            lists = {self._region: page.pop("items", None)}
        else:
            lists = {
                translate.last_part(key): scope.pop("instanceGroupManagers", None)
                for key, scope in sorted((page.get("items") or {}).items())
            }
        self._taken = [self._mig(each, place) for place in lists for each in lists[place] or ()]

    def read(self, rest: Any) -> MigPage:
        """`rest` is what `take_migs` left of the page, as the library's message."""
        migs, self._taken = tuple(self._taken), []
        if self._region:
            return MigPage(migs)
        warnings = {key: scope.warning.code for key, scope in rest.items.items()}
        silent = [key for key, code in warnings.items() if code == "UNREACHABLE"]
        unreachable = frozenset(map(translate.last_part, (*rest.unreachables, *silent)))
        codes = {rest.warning.code, *warnings.values()}
        return MigPage(migs, unreachable, not unreachable and not codes.isdisjoint(_INCOMPLETE))

    def _mig(self, resource: Any, location: str) -> Mig:
        used = {field: resource[field] for field in MIG if field in resource}
        # A digest, because the text may hold instance metadata, which is large and secret.
        digest = hashlib.sha256(json.dumps([location, used]).encode()).digest()
        if not (mig := self._known.get(digest)):
            message = json_format.ParseDict(used, library.MIG(), ignore_unknown_fields=True)
            mig = translate.mig(message, self._project, location)
        self.parsed[digest] = mig
        return mig
