"""Finds nodes that would be better off in another group of their pool.

A move goes to a higher priority, or else to the same capacity for clearly less. No two groups are
each better than the other by that rule, so nodes never swing between them. Groups are compared by
kind, since most pairs of a large pool are one kind of group in two zones.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from cloudprovider.kubernetes.resources import accelerators_in
from cloudprovider.model import NodeGroup
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.room import Room

_LEAST_SAVING = 0.1  # A guess at what makes evicting pods worthwhile.
_NEARLY = 0.95  # A predicted node is a little smaller than a real one of its kind.
_MOST_LEAVING = 8


class Kind(NamedTuple):
    """All that makes one group better than another. A better one sorts first."""

    negated_priority: int
    price_per_cpu: float
    price: float
    accelerators: tuple[str, ...]
    amounts: tuple[float, ...]
    """Of CPU, memory and each accelerator."""

    @classmethod
    def of(cls, group: NodeGroup) -> "Kind":
        node, price = group.template.allocatable, group.hourly_price
        accelerators = tuple(sorted(accelerators_in(node)))
        amounts = tuple(float(node.get(name, 0)) for name in ("cpu", "memory", *accelerators))
        return cls(-group.priority, price / (amounts[0] or math.inf), price, accelerators, amounts)

    def nodes_for_one(self, old: "Kind") -> float:
        """How many of these nodes hold what one `old` node does. 0 if no number does."""
        if self.accelerators != old.accelerators or not all(self.amounts):
            return 0
        return max(a / b for a, b in zip(old.amounts, self.amounts, strict=True)) * _NEARLY

    def pays(self, arriving: float, old: "Kind", leaving: int) -> bool:
        if self.negated_priority != old.negated_priority:
            return self.negated_priority < old.negated_priority
        return 0 < self.price * arriving <= old.price * leaving * (1 - _LEAST_SAVING)

    def may_be_better(self, old: "Kind") -> bool:
        """A quick test that follows the order of kinds, so a search can stop where it fails."""
        return (self[0], self.price_per_cpu * _NEARLY / (1 - _LEAST_SAVING)) <= old[:2]

    def is_better(self, old: "Kind") -> bool:
        """Whether any number of nodes could move this way."""
        ratio = self.nodes_for_one(old)
        return bool(ratio) and self.pays(ratio, old, 1)


class Movable(NamedTuple):
    """How many of one group's nodes may leave."""

    freely: int
    with_the_floor: int
    """Also those that the pool's floor holds, which follows them to a group that it prefers."""


class Move(NamedTuple):
    source: str
    leaving: int
    target: str
    arriving: int


def worse_than(new: Kind, worst_first: Iterable[Kind]) -> Iterator[Kind]:
    return filter(new.is_better, itertools.takewhile(new.may_be_better, worst_first))


def better_than(old: Kind, best_first: Iterable[Kind]) -> Iterator[Kind]:
    likely = itertools.takewhile(lambda new: new.may_be_better(old), best_first)
    return (new for new in likely if new.is_better(old))


def can_receive(plan: GroupPlan) -> bool:
    """A group that cannot shrink would keep the machines of a try that fails."""
    return _scales_by_node(plan) and not plan.prospects.risk and not plan.group.hold


def best(
    groups: Mapping[str, GroupPlan],
    kinds: Mapping[str, Kind],
    movable: Mapping[str, Movable],
    failed_at: Mapping[str, float],
    most_new: int,
    room: Room,
) -> Move | None:
    """It buys `most_new` nodes at most, or what one old node needs. `room` is the pool's."""
    in_zone = Counter[tuple[Kind, str]]()
    sources: dict[Kind, dict[Movable, GroupPlan]] = {}
    for key, each in groups.items():
        in_zone[kinds[key], each.group.zone] += each.limits.size
        if key in movable and _scales_by_node(each):
            sources.setdefault(kinds[key], {}).setdefault(movable[key], each)

    def order(plan: GroupPlan) -> tuple[float, Kind, int]:
        kind = kinds[plan.group.id]
        return failed_at.get(plan.group.id, -math.inf), kind, in_zone[kind, plan.group.zone]

    targets = (e for e in groups.values() if sources and e.prospects.room and can_receive(e))
    worst_first, tried = sorted(sources, reverse=True), set[tuple[Kind, float]]()
    for target in sorted(targets, key=order):
        new, most = kinds[target.group.id], min(target.prospects.room, room.of(target.group))
        if (new, most) in tried:
            continue
        tried.add((new, most))
        for old in worse_than(new, worst_first):
            if move := _largest(sources[old], old, target, new, most, most_new):
                return move
    return None


def _largest(
    sources: Mapping[Movable, GroupPlan],
    old: Kind,
    target: GroupPlan,
    new: Kind,
    room: float,
    most_new: int,
) -> Move | None:
    ratio = new.nodes_for_one(old)
    room = min(room, max(most_new, math.ceil(ratio)))
    for leaving in range(_MOST_LEAVING, 0, -1):
        arriving = math.ceil(round(leaving * ratio, 9))
        if arriving > room or not new.pays(arriving, old, leaving):
            continue
        for movable, source in sources.items():
            is_preferred = target.prospects.preference < source.prospects.preference
            floor_follows = is_preferred and arriving >= leaving
            if leaving <= (movable.with_the_floor if floor_follows else movable.freely):
                return Move(source.group.id, leaving, target.group.id, arriving)
    return None


def _scales_by_node(plan: GroupPlan) -> bool:
    return not (plan.options.zero_or_max_node_scaling or plan.group.template.unschedulable)
