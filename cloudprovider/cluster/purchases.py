"""How the ConfigMap records the machines that we have bought, until they join. No I/O.

Nothing in the cloud says who added a machine. Without this record, one that never joins would look
like another cluster's after a restart, or to the other replica, and be kept for ever.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cloudprovider.model import NodeGroup
from cloudprovider.runtime.clock import Clock

Purchases = Mapping[tuple[str, str], float]
"""By the id of a group and the name of a machine: when it was ordered, on `Clock.monotonic`."""

_EPOCH = datetime.fromtimestamp(0, UTC)
_PREFIX = "bought."
_MOST_BYTES = 100_000  # What the learned nodes leave of the ConfigMap.
# In seconds, and both guesses: until another replica's machine shows here, or its group does.
_MEMBER_SHOWS = 600.0
_GROUP_SHOWS = 86_400.0


class _Record(BaseModel):
    """The value of one key. A release that knows only version 1 leaves it alone."""

    model_config = ConfigDict(defer_build=True)

    version: Literal[2] = 2
    group: str
    bought: dict[str, Annotated[int, Field(ge=0, lt=2**40)]]
    """By name, in seconds since 1970."""


def read(data: Mapping[str, str], clock: Clock) -> dict[tuple[str, str], float]:
    epoch = clock.instant(_EPOCH)
    records = filter(None, (_parse(key, text) for key, text in data.items()))
    return {(e.group, name): epoch + time for e in records for name, time in e.bought.items()}


def settled(
    stored: Purchases, unjoined: Purchases, groups: Collection[NodeGroup], now: float
) -> set[tuple[str, str]]:
    """Those of the stored ones that have joined, or are gone."""
    ids = {group_id for group_id, _ in stored}
    names = {group.id: {e.name for e in group.instances} for group in groups if group.id in ids}
    return {
        (group_id, name)
        for (group_id, name), ordered_at in stored.items()
        if (group_id, name) not in unjoined
        and (
            name in names.get(group_id, ())
            or now - ordered_at > (_MEMBER_SHOWS if group_id in names else _GROUP_SHOWS)
        )
    }


def patch(data: Mapping[str, str], wanted: Purchases, clock: Clock) -> dict[str, str | None]:
    """What makes the data hold these purchases, as far as there is room. None removes a key."""
    records = {key: each for key, text in data.items() if (each := _parse(key, text))}
    times = {(e.group, name): time for e in records.values() for name, time in e.bought.items()}
    by_group: defaultdict[str, dict[str, int]] = defaultdict(dict)
    size = 0
    for (group_id, name), ordered_at in sorted(wanted.items()):
        size += len(name) + 15 + (0 if group_id in by_group else len(group_id) + 60)
        if size <= _MOST_BYTES:
            time = times.get((group_id, name), int(ordered_at - clock.instant(_EPOCH)))
            by_group[group_id][name] = time
    new = {_key(group): _Record(group=group, bought=bought) for group, bought in by_group.items()}
    changed = {key: each.model_dump_json() for key, each in new.items() if each != records.get(key)}
    return dict.fromkeys(records.keys() - new.keys()) | changed


def _parse(key: str, text: str) -> _Record | None:
    try:
        return _Record.model_validate_json(text) if key.startswith(_PREFIX) else None
    except ValidationError:
        return None


def _key(group_id: str) -> str:
    return _PREFIX + hashlib.sha256(group_id.encode()).hexdigest()[:16]
