"""Adds up the dollars spent. A group's rate holds from one of its changes to the next."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass

from cloudprovider.fleet import Fleet
from cloudprovider.runtime.clock import Clock

_SECONDS_AN_HOUR = 3600


@dataclass(slots=True)
class _Rate:
    pool: str
    hourly: Mapping[bool, float]
    """By whether the machines are spot."""
    counted_until: float


class Spending:
    """Any thread may call."""

    def __init__(self, fleet: Fleet, clock: Clock) -> None:
        self._fleet = fleet
        self._clock = clock
        self._lock = threading.Lock()
        self._rates: dict[str, _Rate] = {}
        # Only ever added to. A sum made afresh could round down, which Prometheus would take for
        # a restart, and so count the whole total again.
        self._totals: dict[tuple[str, bool], float] = {}
        fleet.watch(self._fleet_changed)

    def totals(self) -> Mapping[tuple[str, bool], float]:
        """USD so far, by pool and by whether it was for spot machines."""
        with self._lock:
            now = self._clock.monotonic()
            for rate in self._rates.values():
                self._count(rate, now)
            return dict(self._totals)

    def _fleet_changed(self, group_id: str | None) -> None:
        if group_id is None:
            return
        with self._lock:
            now = self._clock.monotonic()
            if before := self._rates.pop(group_id, None):
                self._count(before, now)
            if group := self._fleet.get(group_id):
                hourly = {False: 0.0, True: 0.0}
                for cost in group.costs.values():
                    hourly[cost.is_spot] += cost.hourly
                self._rates[group_id] = _Rate(group.pool, hourly, now)

    def _count(self, rate: _Rate, now: float) -> None:
        hours = (now - rate.counted_until) / _SECONDS_AN_HOUR
        rate.counted_until = now
        for is_spot, hourly in rate.hourly.items():
            key = rate.pool, is_spot
            self._totals[key] = self._totals.get(key, 0.0) + hourly * hours
