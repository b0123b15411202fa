"""Finds nodes that would be better off in another group of their pool. No I/O.

A move goes to a higher priority, or else to the same capacity for clearly less. No two groups are
each better than the other by that rule, so nodes never swing between them.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from cloudprovider.kubernetes.resources import accelerators_in
from cloudprovider.model import NodeGroup
from cloudprovider.pools.placement import preference

_LEAST_SAVING = 0.1  # A guess at what makes evicting pods worthwhile.
_NEARLY = Decimal("0.95")  # A predicted node is a little smaller than a real one of its kind.
_MOST_LEAVING = 8


@dataclass(frozen=True, slots=True)
class Movable:
    """How many of one group's nodes may leave."""

    freely: int
    with_the_floor: int
    """Also those that the pool's floor holds, which follows them to a group that it prefers."""


@dataclass(frozen=True, slots=True)
class Move:
    source: NodeGroup
    leaving: int
    target: NodeGroup
    arriving: int


def possible_moves(
    groups: Sequence[NodeGroup], movable: Mapping[str, Movable], most_new: int
) -> list[Move]:
    """The best first. Each buys `most_new` nodes at most, or what one old node needs."""
    in_zone = Counter[tuple[tuple[int, float], str]]()
    for group in groups:
        in_zone[preference(group), group.zone] += group.target_size
    moves = [
        move
        for source in groups
        if movable[source.id].with_the_floor and _scales_by_node(source)
        for target in groups
        if _may_be_better(target, source) and _scales_by_node(target) and not target.supply.risk
        if (move := next(_moves(source, target, movable[source.id], most_new), None))
    ]
    return sorted(
        moves,
        key=lambda move: (
            -move.target.priority,
            move.source.priority,
            move.target.hourly_price * move.arriving - move.source.hourly_price * move.leaving,
            in_zone[preference(move.target), move.target.zone],
            move.target.id,
        ),
    )


def is_better(target: NodeGroup, source: NodeGroup) -> bool:
    """Whether any number of nodes could move this way."""
    if not _may_be_better(target, source) or (ratio := _nodes_for_one(source, target)) is None:
        return False
    return _pays(Move(source, 1000, target, math.ceil(1000 * ratio)))


def _may_be_better(target: NodeGroup, source: NodeGroup) -> bool:
    """A quick test, since most pairs of a large pool are one kind of group in two zones."""
    if target.priority != source.priority:
        return target.priority > source.priority
    sizes = target.template.allocatable, source.template.allocatable
    return target.hourly_price != source.hourly_price or sizes[0] != sizes[1]


def _moves(source: NodeGroup, target: NodeGroup, movable: Movable, most_new: int) -> Iterator[Move]:
    """The largest first."""
    if (ratio := _nodes_for_one(source, target)) is None:
        return
    room = min(target.max_size - target.target_size, max(most_new, math.ceil(ratio)))
    for leaving in range(min(movable.with_the_floor, _MOST_LEAVING), 0, -1):
        move = Move(source, leaving, target, math.ceil(leaving * ratio))
        floor_follows = preference(target) < preference(source) and move.arriving >= leaving
        if move.arriving <= room and _pays(move) and (leaving <= movable.freely or floor_follows):
            yield move


def _pays(move: Move) -> bool:
    source, target = move.source, move.target
    if target.priority != source.priority:
        return target.priority > source.priority
    before, after = source.hourly_price * move.leaving, target.hourly_price * move.arriving
    return 0 < after <= before * (1 - _LEAST_SAVING)


def _nodes_for_one(source: NodeGroup, target: NodeGroup) -> Decimal | None:
    """How many of the target's nodes hold what one of the source's does, if any number does."""
    old, new = source.template.allocatable, target.template.allocatable
    accelerators = accelerators_in(old).keys()
    names = ("cpu", "memory", *accelerators)
    if accelerators != accelerators_in(new).keys() or not all(
        n in old and new.get(n) for n in names
    ):
        return None
    return max(old[name] / new[name] for name in names) * _NEARLY or None


def _scales_by_node(group: NodeGroup) -> bool:
    return not (group.options.zero_or_max_node_scaling or group.template.unschedulable)
