"""The floors and ceilings that can be put on a group, and who puts them there."""

import enum
from dataclasses import dataclass


class Source(enum.StrEnum):
    """Who asks for a bound. Bounds apply in this order."""

    CONFIGURATION = "configuration"
    UNREMOVABLE = "unremovable"
    """Failed instances that cannot be deleted."""
    SUPPLY = "supply"
    """A quota or a reservation."""
    POOL_MAX = "pool_max"
    PROVIDER = "provider"
    POOL_MIN = "pool_min"
    SIGNAL = "signal"
    MOVE_BACK = "move_back"
    DRY_RUN = "dry_run"
    MEMBERSHIP = "membership"
    """The group is left alone. No other bound then applies."""


@dataclass(frozen=True, slots=True)
class Floor:
    """Raises the minimum, but never above the maximum."""

    size: int
    reason: str
    source: Source = Source.SIGNAL


@dataclass(frozen=True, slots=True)
class Ceiling:
    """Lowers the maximum, but never below the minimum."""

    size: int
    reason: str
    source: Source
    uncounted: int = 0
    """Instances that it also leaves out of the group's size."""


@dataclass(frozen=True, slots=True)
class Hold:
    """A floor at the group's own size, even where that is above the maximum.

    The autoscaler drains a node before it asks for the deletion. So a group that cannot shrink
    reports its size as its minimum, and no node is drained for nothing.
    """

    reason: str
    source: Source
    exempt: int = 0
    """Instances that may go all the same."""


Bound = Floor | Ceiling | Hold
