"""Logs a deletion that failed after someone else, or this server before a restart, had sent it.

Its node has been drained and its VM is still billed, and whoever sent it may no longer be there to
say so. It is not tried again, since an operation does not name the VMs. The autoscaler asks again
once it finds the node unneeded.
"""

import logging
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.workers import Workers
from providers.gce.groups.changes import Kind
from providers.gce.groups.group import Group
from providers.gce.groups.operation_lister import OperationLister
from providers.gce.groups.state import GroupState
from providers.gce.model.members import is_leaving
from providers.gce.model.resources import Operation

log = logging.getLogger(__name__)

_LOOK_EVERY = 5.0  # As often as MIGs are listed.
_LIST_EVERY = 30.0


@dataclass(slots=True)
class _Location:
    is_wanted: bool = True
    """At the start, and whenever one of its MIGs has been changing. An idle one costs no call."""
    listed_at: float = -math.inf
    logged: set[str] = field(default_factory=set)


class ForeignDeletions:
    def __init__(self, lister: OperationLister, workers: Workers, clock: Clock) -> None:
        self._lister = lister
        self._workers = workers
        self._clock = clock
        self._looked_at = -math.inf
        self._locations: dict[tuple[str, str], _Location] = {}

    def step(self, groups: Iterable[Group]) -> None:
        now = self._clock.monotonic()
        if now < self._looked_at + _LOOK_EVERY:
            return
        self._looked_at = now
        by_location: dict[tuple[str, str], list[Group]] = {}
        for group in groups:
            ref = group.state.ref
            by_location.setdefault((ref.project, ref.location), []).append(group)
        self._locations = {key: self._locations.get(key) or _Location() for key in by_location}
        for key, location in self._locations.items():
            location.is_wanted |= not all(e.state.ledger.mig.stable for e in by_location[key])
            if location.is_wanted and now >= location.listed_at + _LIST_EVERY:
                location.listed_at, location.is_wanted = now, False
                job = partial(self._check, location, by_location[key])
                self._workers.submit(("operations", key), job)

    def _check(self, location: _Location, groups: list[Group]) -> None:
        operations = self._lister.near(groups[0].state.ref)
        if operations is None:
            location.is_wanted = True
            return
        states = {group.state.ref.name: group.state for group in groups}
        location.logged &= {each.name for each in operations}
        for each in operations:
            if each.mig not in states or each.method != Kind.DELETE.value:
                continue
            state = states[each.mig]
            if each.request_id in state.ledger.accepted or each.name in location.logged:
                continue
            if why := _failure(each, state):
                location.logged.add(each.name)
                log.error(
                    "%s: a deletion from elsewhere, or from before a restart, failed after it was "
                    "accepted (%s), so a drained VM may still run. See: "
                    "gcloud compute operations describe %s %s",
                    state.ref,
                    why,
                    each.name,
                    state.ref.gcloud_place,
                )


def _failure(operation: Operation, state: GroupState) -> str:
    if operation.error:
        return ": ".join(operation.error)
    # Passing over a member that had already gone is no failure.
    members = state.ledger.members
    staying = sorted(n for n in operation.skipped if n in members and not is_leaving(members[n]))
    return f"it passed over {', '.join(staying)}" if staying else ""
