"""Adds up the dollars spent. A group's rate holds from one of its changes to the next."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass

from cloudprovider.model import NodeGroup
from cloudprovider.runtime.clock import Clock

_SECONDS_AN_HOUR = 3600


@dataclass(slots=True)
class _Rate:
    pool: str
    hourly: Mapping[bool, float]
    """By whether the machines are spot."""
    counted_until: float


class Spending:
    """A `Watcher` of the fleet. Any thread may call."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._rates: dict[str, _Rate] = {}
        # Only ever added to. A sum made afresh could round down, which Prometheus would take for
        # a restart, and so count the whole total again.
        self._totals: dict[tuple[str, bool], float] = {}

    def totals(self) -> Mapping[tuple[str, bool], float]:
        """USD so far, by pool and by whether it was for spot machines."""
        with self._lock:
            now = self._clock.monotonic()
            for rate in self._rates.values():
                self._count(rate, now)
            return dict(self._totals)

    def group_changed(self, group: NodeGroup) -> None:
        hourly = {False: 0.0, True: 0.0}
        for cost in group.costs.values():
            hourly[cost.is_spot] += cost.hourly
        with self._lock:
            now = self._clock.monotonic()
            if before := self._rates.get(group.id):
                self._count(before, now)
            self._rates[group.id] = _Rate(group.pool, hourly, now)

    def group_removed(self, group_id: str) -> None:
        with self._lock:
            if before := self._rates.pop(group_id, None):
                self._count(before, self._clock.monotonic())

    def fleet_ready(self) -> None:
        pass

    def _count(self, rate: _Rate, now: float) -> None:
        hours = (now - rate.counted_until) / _SECONDS_AN_HOUR
        rate.counted_until = now
        for is_spot, hourly in rate.hourly.items():
            key = rate.pool, is_spot
            self._totals[key] = self._totals.get(key, 0.0) + hourly * hours
