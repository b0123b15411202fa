"""Turns the floors and ceilings on a group into its minimum and its maximum.

The result names the bound that set each, so it also answers "why is this group's minimum 5?".
"""

import enum
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_UNBOUNDED = 2**31 - 1


class Source(enum.StrEnum):
    """Who asks for a bound. Bounds apply in this order."""

    PAUSE = "pause"
    CONFIGURATION = "configuration"
    UNREMOVABLE = "unremovable"
    """Failed instances that cannot be deleted."""
    OUTDATED = "outdated"
    """A made group whose base has changed."""
    COPIES = "copies"
    """A base's max, which its copies share."""
    SUPPLY = "supply"
    """A quota or a reservation."""
    POOL_MAX = "pool_max"
    POOL_MAX_CPUS = "pool_max_cpus"
    POOL_MAX_COST = "pool_max_cost"
    UNREAD = "unread"
    """What cannot be read: something that counts against a pool's limit, or the pauses."""
    PROVIDER = "provider"
    SIGNAL = "signal"
    POOL_MIN = "pool_min"
    REPLACING = "replacing"
    TRIAL = "trial"
    MACHINES = "machines"
    BALANCING = "balancing"
    DRY_RUN = "dry_run"
    MEMBERSHIP = "membership"
    """The group is left alone. No other bound then applies."""


STEERING = (Source.OUTDATED, Source.MACHINES)
_ORDER = {source: position for position, source in enumerate(Source)}


class Bound(NamedTuple):
    size: int
    reason: str
    source: Source


class Floor(Bound):
    """Raises the minimum, but never above the maximum."""


class Ceiling(Bound):
    """Lowers the maximum, but never below the minimum."""


class Hold(Bound):
    """A floor at or near the group's own size, even where that is above the maximum.

    The autoscaler drains a node before it asks for the deletion. So a group that cannot shrink
    reports its size as its minimum, and no node is drained for nothing.
    """


class Limits(NamedTuple):
    size: int
    minimum: int = 0
    maximum: int = _UNBOUNDED
    minimum_set_by: Bound | None = None
    """None for a minimum of zero."""
    maximum_set_by: Bound | None = None
    bounds: tuple[Bound, ...] = ()
    """In order, with those that changed nothing."""

    def minimum_without(self, *sources: Source) -> int:
        if not self.minimum_set_by or self.minimum_set_by.source not in sources:
            return self.minimum
        return _apply(
            Limits(self.size), [e for e in self.bounds if e.source not in sources]
        ).minimum

    @property
    def allowed(self) -> int:
        """The maximum, but for the ceilings that only say which group is to grow next."""
        if not self.maximum_set_by or self.maximum_set_by.source not in STEERING:
            return self.maximum
        return decide(self.size, (e for e in self.bounds if e.source not in STEERING)).maximum

    def with_bound(self, bound: Bound) -> "Limits":
        if self.bounds and _precedence(bound) < _precedence(self.bounds[-1]):
            return decide(self.size, (*self.bounds, bound))
        return _apply(self, (bound,))


def decide(size: int, bounds: Iterable[Bound]) -> Limits:
    """Apply the bounds to a group of this size, in the order of their sources.

    The minimum never passes the maximum, since the autoscaler grows a group to its minimum without
    looking at its maximum. So where a floor and a ceiling conflict, the earlier one wins.
    """
    return _apply(Limits(size), sorted(bounds, key=_precedence))


def _apply(limits: Limits, bounds: Sequence[Bound]) -> Limits:
    size, minimum, maximum, minimum_set_by, maximum_set_by, earlier = limits
    for bound in bounds:
        if isinstance(bound, Ceiling):
            if (lowered := max(bound.size, minimum)) < maximum:
                maximum, maximum_set_by = lowered, bound
            continue
        if isinstance(bound, Hold) and size > maximum:
            maximum, maximum_set_by = size, bound
        if (raised := min(bound.size, maximum)) > minimum:
            minimum, minimum_set_by = raised, bound
    return Limits(size, minimum, maximum, minimum_set_by, maximum_set_by, (*earlier, *bounds))


def _precedence(bound: Bound) -> tuple[int, int]:
    # Of one source's floors the highest goes first, so that it is the one named as the reason.
    return _ORDER[bound.source], -bound.size if isinstance(bound, Floor) else 1
