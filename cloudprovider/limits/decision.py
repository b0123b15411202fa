"""The one function that turns bounds into limits."""

from collections.abc import Iterable
from dataclasses import dataclass

from cloudprovider.limits.bounds import Bound, Ceiling, Floor, Hold, Source

_ORDER = {source: position for position, source in enumerate(Source)}
_UNBOUNDED = 2**31 - 1


@dataclass(frozen=True, slots=True)
class Step:
    """One bound, and the limits once it had been applied."""

    bound: Bound
    minimum: int
    maximum: int
    raised_minimum: bool


@dataclass(frozen=True, slots=True)
class Limits:
    size: int
    minimum: int = 0
    maximum: int = _UNBOUNDED
    minimum_set_by: Bound | None = None
    """None for a minimum of zero."""
    maximum_set_by: Bound | None = None
    steps: tuple[Step, ...] = ()
    """Every bound that was handed in, also those that changed nothing."""

    def minimum_without(self, *sources: Source) -> int:
        bounds = [step.bound for step in self.steps if step.bound.source not in sources]
        uncounted = sum(each.uncounted for each in bounds if isinstance(each, Ceiling))
        return decide(self.size + uncounted, bounds).minimum


def decide(size: int, bounds: Iterable[Bound]) -> Limits:
    """Apply the bounds to a group of this size, in the order of their sources.

    The minimum never passes the maximum, since the autoscaler grows a group to its minimum without
    looking at its maximum. So where a floor and a ceiling conflict, the earlier one wins.
    """
    limits = Limits(size)
    for bound in sorted(bounds, key=_precedence):
        size, minimum, maximum = _apply(bound, limits)
        limits = Limits(
            size=size,
            minimum=minimum,
            maximum=maximum,
            minimum_set_by=bound if minimum != limits.minimum else limits.minimum_set_by,
            maximum_set_by=bound if maximum != limits.maximum else limits.maximum_set_by,
            steps=(*limits.steps, Step(bound, minimum, maximum, minimum > limits.minimum)),
        )
    return limits


def _precedence(bound: Bound) -> tuple[int, int]:
    # Of one source's floors the highest goes first, so that it is the one named as the reason.
    return _ORDER[bound.source], -bound.size if isinstance(bound, Floor) else 0


def _apply(bound: Bound, limits: Limits) -> tuple[int, int, int]:
    size, minimum, maximum = limits.size, limits.minimum, limits.maximum
    match bound:
        case Floor():
            return size, max(minimum, min(bound.size, maximum)), maximum
        case Ceiling():
            return size - bound.uncounted, minimum, min(maximum, max(bound.size, minimum))
        case Hold():
            return size, max(minimum, size - bound.exempt), max(maximum, size)


def keeps_listed_size(*, listed_size: int, listed_minimum: int, size: int, minimum: int) -> bool:
    """Whether a group's size must stay as NodeGroups last listed it, until the loop ends.

    The autoscaler keeps each minimum for a whole loop, and grows a group that is below it. Under a
    hold the minimum follows the size. If someone shrinks such a group in mid-loop, the new size
    beside the old minimum would make the autoscaler buy the machines back.
    """
    return max(size, minimum) < listed_minimum <= listed_size
