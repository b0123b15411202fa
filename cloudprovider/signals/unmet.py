"""Warns of a group that stays below a signal's floor, since the autoscaler says nothing."""

import logging

from cloudprovider.limits import Source
from cloudprovider.status.logs import ProblemLog
from cloudprovider.status.snapshot import FleetStatus

log = logging.getLogger(__name__)

_WARN_AFTER = 120.0  # A guess: a dozen of the autoscaler's loops.


class UnmetFloors:
    def __init__(self) -> None:
        self._problems = ProblemLog(log)
        self._waiting: dict[str, tuple[int, float]] = {}
        """For each such group, its size and when it last grew or began to wait."""

    def check(self, fleet: FleetStatus, now: float) -> None:
        before, self._waiting = self._waiting, {}
        for group_id, status in fleet.groups.items():
            limits, floor = status.limits, status.limits.minimum_set_by
            if not floor or floor.source is not Source.SIGNAL or limits.size >= limits.minimum:
                continue
            size, since = before.get(group_id, (limits.size, now))
            since = now if limits.size > size else since
            self._waiting[group_id] = limits.size, since
            if now - since >= _WARN_AFTER:
                message = (
                    f"{status.group.name}: its size is still {limits.size}, below the minimum of "
                    f"{limits.minimum} held by {floor.reason}. Run cluster-autoscaler with "
                    "--enforce-node-group-min-size; if it has that flag, its log says what stops it"
                )
                self._problems.report(group_id, "", message, cause="unmet")
        for group_id in before.keys() - self._waiting.keys():
            self._problems.forget(group_id)
