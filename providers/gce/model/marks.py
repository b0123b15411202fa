"""What says that migscaler made a MIG or an instance template. Neither has labels of its own.

The mark is JSON in the resource's description. It repeats the resource's name, so one that a person
copies to another resource does not count.
"""

import json
from dataclasses import dataclass

from providers.gce.model.names import MigRef

NAME_PREFIX = "migscaler-"
_VERSION = 1
_NOTE = "migscaler made this, and deletes it once it is idle."


@dataclass(frozen=True, slots=True)
class Mark:
    """The default is for a version that this release cannot read. It is nobody's."""

    cluster: str = ""
    base: MigRef | None = None
    pool: str = ""
    reason: str = ""
    """Why its machine was first chosen."""

    def description(self, name: str) -> str:
        assert self.base
        fields = {"cluster": self.cluster, "base": self.base.id, "pool": self.pool}
        return json.dumps(
            {"migscaler": _VERSION, "name": name, **fields, "reason": self.reason, "note": _NOTE}
        )


def mark_in(description: str, name: str) -> Mark | None:
    if not (name.startswith(NAME_PREFIX) and description.startswith('{"migscaler":')):
        return None
    try:
        fields = json.loads(description)
        if fields["migscaler"] != _VERSION:
            return Mark()
        cluster, pool, reason = (str(fields[key]) for key in ("cluster", "pool", "reason"))
        mark = Mark(cluster, MigRef.parse(str(fields["base"])), pool, reason)
        return mark if fields["name"] == name else None
    except (ValueError, KeyError, RecursionError):
        return Mark()
