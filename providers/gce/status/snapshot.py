"""The provider's part of the status snapshot."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime

from providers.gce.capacity.report import CapacityReport
from providers.gce.groups.inventory import Inventory
from providers.gce.groups.state import GroupState


@dataclass(frozen=True, slots=True)
class GceStatus:
    taken_at: float
    """On `Clock.monotonic`."""
    inventory: Inventory
    calls: Mapping[tuple[str, str], int]
    """Attempts at calling Google, by method and result."""
    calls_delayed: int
    """By our own rate limit."""
    abandoned_deletions: int
    prices_date: date
    capacity: CapacityReport
    wall_time: datetime

    @property
    def groups(self) -> list[GroupState]:
        """In order, with those that cannot be offered to the autoscaler yet."""
        return sorted(self.inventory.groups, key=lambda group: group.ref)
