"""What says that a Node is to be replaced: a person's annotation, our mark, and our taint.

A node that is *leaving* is in a group of its own for the autoscaler. The mark alone decides that,
and the autoscaler's calls carry it. So every replica gives the same answer, at any moment.
"""

import contextlib
import enum
import json
from collections.abc import Mapping
from typing import NamedTuple

from cloudprovider.kubernetes.labels import PREFIX
from cloudprovider.model import Taint

REQUEST = f"{PREFIX}replace"
MARK = f"{PREFIX}replacement"
AVOID = Taint(f"{PREFIX}replacing", "", "PreferNoSchedule")
"""Keeps moved pods off the nodes that are next. Unlike a cordon, it leaves no pod waiting."""

_VERSION = 1
_LONGEST = 10_000
_LEAVING = "/leaving"


class Reason(enum.StrEnum):
    """The most urgent first."""

    BY_HAND = "by_hand"
    OUTDATED = "outdated"
    OLDER_THAN = "older_than"
    MOVE_BACK = "move_back"
    CHEAPER = "cheaper"


class Mark(NamedTuple):
    reason: Reason | None
    """None for a mark that this release can read no more of. It is left as it is."""
    is_leaving: bool = False

    def text(self) -> str:
        return json.dumps({"version": _VERSION, "reason": self.reason, "leaving": self.is_leaving})


def mark_in(annotations: Mapping[str, str]) -> Mark | None:
    if MARK not in annotations:
        return None
    mark = Mark(None)
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        fields = json.loads(annotations[MARK][:_LONGEST])
        mark = Mark(None, fields["leaving"] is True)  # Every version must keep this field.
        mark = mark._replace(
            reason=Reason(fields["reason"]) if fields["version"] == _VERSION else None
        )
    return mark


def is_leaving(annotations: Mapping[str, str]) -> bool:
    mark = mark_in(annotations)
    return bool(mark and mark.is_leaving)


def is_requested(annotations: Mapping[str, str]) -> bool:
    return annotations.get(REQUEST, "").lower() == "true"


def leaving_id(group_id: str) -> str:
    """The id under which the autoscaler knows the group's leaving nodes."""
    return group_id + _LEAVING


def origin_id(group_id: str) -> str:
    """The real group's, for either."""
    return group_id.removesuffix(_LEAVING)
