"""Remembers which groups have just failed to get a machine. No I/O.

The autoscaler backs such a group off, and does not say so. The times here follow its defaults, so
that a floor does not return to a group which it still refuses to grow. It backs off by group id
alone, so it learns of one stock-out once for each group. Here a stock-out holds for every group
with the same offering.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from cloudprovider.model import (
    CreationFailure,
    FailureCause,
    InstanceState,
    NodeGroup,
    Obstacle,
    ObstacleKind,
)

FIRST_BACKOFF = 300.0
_LONGEST = 6  # Times the first.
_FORGOTTEN_AFTER = 36  # Likewise.


@dataclass(slots=True)
class _Backoff:
    obstacle: Obstacle
    failed_at: float
    factor: int
    machines: frozenset[str] | None = None
    """The names of those that had been asked for by then."""


class Backoffs:
    """Not thread-safe."""

    def __init__(self) -> None:
        self.first = FIRST_BACKOFF
        """Seconds. It doubles with each failure that follows a backoff."""
        self._backoffs: dict[Hashable, _Backoff] = {}

    def creation_failed(self, group: NodeGroup, failure: CreationFailure, now: float) -> None:
        if failure.cause is FailureCause.STOCK_OUT and (offering := group.offering):
            reason = f"{offering} is out of stock"
            self._begin(offering, Obstacle(ObstacleKind.STOCK_OUT, reason), now)
        else:
            reason = f"its last new machine failed with {failure.code}"
            self._begin(group.id, Obstacle(ObstacleKind.FAILURE, reason), now)

    def increase_failed(self, group_id: str, now: float) -> None:
        self._begin(group_id, Obstacle(ObstacleKind.FAILURE, "its last increase failed"), now)

    def stalled(self, group_id: str, now: float) -> None:
        reason = "the autoscaler does not grow it to its minimum"
        self._begin(group_id, Obstacle(ObstacleKind.STALLED, reason), now)

    def obstacles(self, groups: Sequence[NodeGroup], now: float) -> dict[str, Obstacle]:
        """By group id. A backoff ends early once a machine that was asked for later is running."""
        found: dict[str, Obstacle] = {}
        by_key = defaultdict[Hashable, list[NodeGroup]](list)
        for group in groups if self._backoffs else ():
            by_key[group.id].append(group)
            by_key[group.offering].append(group)
        for key, backoff in list(self._backoffs.items()):
            if now >= backoff.failed_at + self.first * _FORGOTTEN_AFTER:
                del self._backoffs[key]
                continue
            affected = by_key[key]
            instances = [each for group in affected for each in group.instances]
            if backoff.machines is None:
                backoff.machines = frozenset(each.name for each in instances)
            if any(
                each.state is InstanceState.RUNNING and each.name not in backoff.machines
                for each in instances
            ):
                del self._backoffs[key]
            elif self._is_active(backoff, now):
                for group in affected:
                    if group.id not in found or found[group.id].kind is ObstacleKind.STALLED:
                        found[group.id] = backoff.obstacle
        return found

    def _begin(self, key: Hashable, obstacle: Obstacle, now: float) -> None:
        factor = 1
        if last := self._backoffs.get(key):
            factor = last.factor if self._is_active(last, now) else min(2 * last.factor, _LONGEST)
        self._backoffs[key] = _Backoff(obstacle, now, factor)

    def _is_active(self, backoff: _Backoff, now: float) -> bool:
        return now < backoff.failed_at + self.first * backoff.factor
