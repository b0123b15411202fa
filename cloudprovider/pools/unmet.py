"""Notices a group that stays below a pool's or a signal's floor, since the autoscaler is silent."""

import logging
from typing import NamedTuple

from cloudprovider.fleet import FleetStatus, GroupStatus
from cloudprovider.limits import Source
from cloudprovider.model import ObstacleKind
from cloudprovider.runtime.logs import ProblemLog

log = logging.getLogger(__name__)

_WARN_AFTER = 120.0  # A guess: a dozen of the autoscaler's loops.
_LEAST_LOOPS = 6  # With fewer, it is the autoscaler that has stopped, and not one group.


class _Wait(NamedTuple):
    """From when a group last grew, or began to wait."""

    size: int
    since: float
    loops: int


class UnmetFloors:
    def __init__(self) -> None:
        self._problems = ProblemLog(log)
        self._waiting: dict[str, _Wait] = {}

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def check(self, fleet: FleetStatus, now: float, loops: int) -> list[str]:
        """Warns of each such group. Returns the ids of those that the autoscaler passes over."""
        before, self._waiting = self._waiting, {}
        stalled = []
        for group_id, status in fleet.groups.items():
            limits, floor = status.limits, status.limits.minimum_set_by
            is_ours = floor and floor.source in (Source.SIGNAL, Source.POOL_MIN)
            if not is_ours or limits.size >= limits.minimum:
                continue
            wait = before.get(group_id)
            if wait is None or limits.size > wait.size:
                wait = _Wait(limits.size, now, loops)
            self._waiting[group_id] = wait._replace(size=limits.size)
            if now - wait.since >= _WARN_AFTER:
                self._problems.report(group_id, "", _warning(status), cause="unmet")
                if loops - wait.loops >= _LEAST_LOOPS and not status.group.obstacle:
                    stalled.append(group_id)
        for group_id in before.keys() - self._waiting.keys():
            self._problems.forget(group_id)
        return stalled


def _warning(status: GroupStatus) -> str:
    group, limits = status.group, status.limits
    assert limits.minimum_set_by
    cure = (
        "Run cluster-autoscaler with --enforce-node-group-min-size; if it has that flag, its log "
        "says what stops it"
    )
    if group.obstacle and group.obstacle.kind is not ObstacleKind.STALLED:
        cure = (
            f"The autoscaler waits to try again, since {group.obstacle.reason}. With a group in "
            "another zone or of another machine, the floor would move there"
        )
    return (
        f"{group.name}: its size is still {limits.size}, below the minimum of {limits.minimum} "
        f"held by {limits.minimum_set_by.reason}. {cure}"
    )
