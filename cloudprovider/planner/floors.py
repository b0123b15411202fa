"""Shares floors out among groups, since the autoscaler knows only the groups' minimums.

The obvious way, an even split over the best groups, buys machines that a pool already has: one that
fell back to on-demand would get its whole floor again on spot. So a pool's floor first covers the
usable nodes that exist, wherever they are, and only the rest goes to the best groups that can grow.

The shares add up to the floor and no more. Letting each group keep just what the others lack would
hold fewer idle nodes, but the autoscaler could then shrink them all in one loop.

While a group lacks usable nodes, its minimum is its share plus its unusable ones. Then it is the
share again, so that the autoscaler can remove those. If it removes a usable node in their place,
they are kept from then on, or the same node would be bought and removed without end. For the same
reason, cordoned nodes stand in for what cannot be bought.
"""

import enum
import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from cloudprovider.model import UNREADY_TIME, GroupOptions
from cloudprovider.planner.budgets import deal
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.health import Fault
from cloudprovider.planner.limits import Floor, Source
from cloudprovider.planner.room import Room

_HEAD_START = 600.0  # Seconds. A guess at how much later the unready node may be found unneeded.


class _Stage(enum.IntEnum):
    """The nodes that a pool's floor covers, in order."""

    KEPT_ANYWAY = enum.auto()
    RUNNING = enum.auto()
    ON_THEIR_WAY = enum.auto()
    NEW = enum.auto()


class Slot(NamedTuple):
    """Slots are filled in the order of their ranks, and equal ones evenly."""

    rank: tuple[float, ...]
    plan: GroupPlan
    most: int
    """What the group's share may become at this rank."""
    zone: str = ""


def pool_slots(groups: Iterable[GroupPlan], nodes: int, spare: Collection[str]) -> Iterator[Slot]:
    """`spare` has the machines that a replacement has bought in vain. They are to go again."""
    for plan in groups:
        prospects, zone, has = plan.prospects, plan.group.zone, plan.expected
        most, preference = _most(plan, nodes), prospects.preference
        own = plan.limits.minimum_without(Source.POOL_MIN) - len(plan.unusable)
        unwanted = sum(each.name in spare for each in plan.group.instances) if spare else 0
        stages = (
            (_Stage.KEPT_ANYWAY, min(own, has) if prospects.obstacle else own),
            (_Stage.RUNNING, plan.running - unwanted),
            (_Stage.ON_THEIR_WAY, has),
        )
        covered = 0
        for stage, count in stages:
            if count > covered:
                covered = count
                yield Slot((stage, *preference), plan, min(count, most), zone)
        if most > covered and not (plan.options.zero_or_max_node_scaling or plan.group.base):
            rank = _Stage.NEW, *prospects.doubts, preference[0]
            if prospects.reserved and prospects.price:
                yield Slot((*rank, 0), plan, min(has + prospects.reserved, most), zone)
            yield Slot((*rank, prospects.price), plan, most, zone)


def entry_slots(
    groups: Sequence[GroupPlan], nodes: int, passed_over: Collection[str]
) -> tuple[list[Slot], frozenset[str]]:
    """An even split, except that a group which cannot grow passes the rest of its share on.

    It does not take that back while the others hold the nodes, which would buy them twice. So this
    also returns the ids that are passed over now.
    """
    mosts = [_most(each, nodes) for each in groups]
    has = [min(each.expected, most) for each, most in zip(groups, mosts, strict=True)]
    even, is_met = deal(nodes, [(0, most) for most in mosts]), sum(has) >= nodes
    slots, still = [], set()
    for plan, most, own, share in zip(groups, mosts, has, even, strict=True):
        if plan.prospects.obstacle or (is_met and own < share and plan.group.id in passed_over):
            still.add(plan.group.id)
            slots += [Slot((0,), plan, own), Slot((1,), plan, most)]
        else:
            slots.append(Slot((0,), plan, most))
    return slots, frozenset(still)


def place(nodes: int, slots: Iterable[Slot], room: Room) -> defaultdict[str, int]:
    """Each group's share, by id. The machines that they add fit into `room`."""
    shares, in_zone = defaultdict[str, int](int), defaultdict[str, int](int)
    in_order = sorted(slots, key=lambda slot: slot.rank)
    for _, same_rank in itertools.groupby(in_order, key=lambda slot: slot.rank):
        if not nodes:
            break
        equals = list(same_rank)
        has = [shares[each.plan.group.id] for each in equals]
        added = [max(each.most - start, 0) for each, start in zip(equals, has, strict=True)]
        if sum(added) > nodes:
            added = _spread(nodes, equals, shares, in_zone)
        # Of those, each group's last few may take room.
        spans = [
            (max(start, _paid_for(each.plan)), start + count)
            for each, start, count in zip(equals, has, added, strict=True)
        ]
        buyers = (
            e.plan.group for e, (paid, wanted) in zip(equals, spans, strict=True) if wanted > paid
        )
        bought = deal(int(min([nodes, *map(room.of, buyers)])), spans)
        for slot, (paid, wanted), more in zip(equals, spans, bought, strict=True):
            count = min(wanted, paid + more) - shares[slot.plan.group.id]
            room = room.less(slot.plan.group, more)
            shares[slot.plan.group.id] += count
            in_zone[slot.zone] += count
            nodes -= count
    return shares


def with_shares(
    groups: Iterable[GroupPlan],
    shares: Mapping[str, int],
    floor: Floor,
    kept: Mapping[str, Collection[str]],
) -> Iterator[tuple[GroupPlan, GroupPlan]]:
    """Each group that gets a part of the floor, before and after."""
    short = floor.size - sum(shares.values())
    for before in groups:
        plan, share, extra = before, shares.get(before.group.id, 0), 0
        if faults := [*plan.unusable.values()]:
            held = len({*kept.get(plan.group.id, ()), *plan.leaving}) if share else 0
            stand_ins = min(faults.count(Fault.CORDONED), short)
            extra = len(faults) if share > plan.expected else max(held, stand_ins)
            short -= stand_ins
            if share and Fault.NOT_READY in faults:
                plan = plan._replace(options=_unready_first(plan.options))
        if share + extra:
            reason = floor.reason + (f", with {extra} that cannot be used" if extra else "")
            yield before, plan.bounded(Floor(share + extra, reason, floor.source), share)


def claimed(plan: GroupPlan) -> int:
    """How much of its pool's room a group takes by growing to its floors."""
    return max(plan.limits.minimum - max(plan.limits.size, plan.group.min_size), 0)


def to_keep(plan: GroupPlan, before: GroupPlan | None, kept: frozenset[str]) -> frozenset[str]:
    """The unusable nodes that the group's minimum must go on holding."""
    # The autoscaler removes a machine without a Node by itself, and never another in its place.
    registered = frozenset(
        name for name, fault in plan.unusable.items() if fault is not Fault.NO_NODE
    )
    if before and plan.limits.size < before.limits.size:
        has_lost_one = plan.expected < before.share <= before.expected
        kept = kept.union(before.unusable) if has_lost_one else kept
    return kept & registered


def _most(plan: GroupPlan, floor: int) -> int:
    """Whatever spoils nodes must not grow a group without end, but to twice the floor at most."""
    most = plan.limits.maximum
    if (room := plan.group.supply.room) is not None:  # Its own min may lift the maximum past that.
        most = min(most, plan.limits.size + room)
    most -= len(plan.unusable)
    return min(most, plan.expected) if len(plan.unusable) > floor else most


def _unready_first(options: GroupOptions) -> GroupOptions:
    """By default the autoscaler removes an idle node sooner than an unready one."""
    later = (options.scale_down_unready_time or UNREADY_TIME) + _HEAD_START
    return replace(
        options, scale_down_unneeded_time=max(options.scale_down_unneeded_time or 0, later)
    )


def _paid_for(plan: GroupPlan) -> int:
    """The largest share that takes none of the pool's room."""
    return max(plan.limits.size, plan.limits.minimum) - len(plan.unusable)


def _spread(
    nodes: int, slots: Sequence[Slot], shares: defaultdict[str, int], in_zone: defaultdict[str, int]
) -> list[int]:
    """How many each slot gets: evenly over zones, and then over the groups of each."""
    spans = [(shares[each.plan.group.id], each.most) for each in slots]
    by_zone = defaultdict[str, list[int]](list)
    for index, slot in enumerate(slots):
        by_zone[slot.zone].append(index)
    zones = [
        (in_zone[zone], in_zone[zone] + sum(max(spans[i][1] - spans[i][0], 0) for i in some))
        for zone, some in by_zone.items()
    ]
    added = [0] * len(slots)
    for some, count in zip(by_zone.values(), deal(nodes, zones), strict=True):
        for index, own in zip(some, deal(count, [spans[i] for i in some]), strict=True):
            added[index] = own
    return added
