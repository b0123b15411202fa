"""What says that migscaler made a MIG or an instance template. Neither has labels of its own.

The mark is JSON in the resource's description. It repeats the resource's name, so one that a person
copies to another resource does not count.
"""

import json
from dataclasses import dataclass

from providers.gce.model.names import MigRef

NAME_PREFIX = "migscaler-"
SELFTEST = "selftest"
"""Stands in a mark for the cluster, whose id is otherwise a UUID. Such a mark has no base."""
_VERSION = 1
_NOTE = "migscaler made this, and deletes it once it is idle."
CLEAN_COMMAND = "migscaler selftest --config FILE --clean --yes"
_SELFTEST_NOTE = f"If this is still here, run: {CLEAN_COMMAND}"


@dataclass(frozen=True, slots=True)
class Mark:
    """The default is for a version that this release cannot read. It is nobody's."""

    cluster: str = ""
    base: MigRef | None = None
    pool: str = ""
    reason: str = ""
    """Why its machine was first chosen."""

    def description(self, name: str) -> str:
        base, note = (self.base.id, _NOTE) if self.base else ("", _SELFTEST_NOTE)
        fields = {"cluster": self.cluster, "base": base, "pool": self.pool}
        return json.dumps(
            {"migscaler": _VERSION, "name": name, **fields, "reason": self.reason, "note": note}
        )


def mark_in(description: str, name: str) -> Mark | None:
    if not (name.startswith(NAME_PREFIX) and description.startswith('{"migscaler":')):
        return None
    try:
        fields = json.loads(description)
        if fields["migscaler"] != _VERSION:
            return Mark()
        cluster, pool, reason = (str(fields[key]) for key in ("cluster", "pool", "reason"))
        base = None if cluster == SELFTEST else MigRef.parse(str(fields["base"]))
        return Mark(cluster, base, pool, reason) if fields["name"] == name else None
    except (ValueError, KeyError, RecursionError):
        return Mark()
