"""A pool's limits, which the autoscaler knows only as the maximums of the pool's groups.

Any one group may take all the room. But with balancing, the autoscaler splits one scale-up over
groups that look alike, up to the sum of their room, and those that it asks first would get it all.
So such groups are each offered a share. One that uses its share is offered more in the next loop.
"""

import bisect
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from cloudprovider.model import Unread
from cloudprovider.planner.facts import Pool
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.limits import Ceiling, Source
from cloudprovider.planner.room import (
    UNKNOWN_MACHINE,
    Room,
    after_minimums,
    counting,
    free_in,
    lacking,
    weight,
)


def under_limits(
    pool: Pool, plans: Sequence[GroupPlan], unread: Sequence[Unread]
) -> tuple[list[GroupPlan], Room]:
    """The groups under the pool's ceiling, and the pool's room."""
    groups = [each.group for each in plans]
    room = after_minimums(free_in(pool, groups, unread), groups)
    limits = {}
    for key, limit in pool.caps.items():
        unknown = counting(pool, key, groups, unread)
        source = Source.UNREAD if unknown else Source(f"pool_{key}")
        limits[key] = f"{key} of {limit:g}{unknown}", source
    held = []
    for each in plans:
        key, count = room.tightest(each.group)
        reason = f"pool {pool.name} has room for {count} more under its {limits[key][0]}"
        source = limits[key][1]
        if not count and weight(key, each.group) == math.inf:
            reason, source = UNKNOWN_MACHINE, Source.UNREAD
        held.append(each.with_room(count + lacking(each.group), reason, source))
    return held, room


def balanced(groups: Sequence[GroupPlan], room: Room) -> Iterator[GroupPlan]:
    """Those of a pool's groups that get only a share of its `room`, or of a quota's."""
    alike = defaultdict[Hashable, list[GroupPlan]](list)
    for each in groups:
        prospects, sold = each.prospects, each.group.offering
        is_divisible = not each.options.zero_or_max_node_scaling
        if sold and prospects.room and is_divisible and not prospects.has_failed:
            alike[prospects.preference, sold.machine_type, sold.is_spot].append(each)
    for some in (each for each in alike.values() if len(each) > 1):
        supply = some[0].group.supply
        is_shared = supply.budget and all(e.group.supply.budget == supply.budget for e in some)
        quota = supply.room if is_shared and supply.room is not None else math.inf
        most = min(room.of(some[0].group), quota)
        if most < math.inf and len({each.group.zone for each in some}) > 1:
            yield from _shared_out(some, int(most))


def _shared_out(groups: Sequence[GroupPlan], room: int) -> Iterator[GroupPlan]:
    shares = deal(room, [(e.limits.size, e.limits.size + e.prospects.room) for e in groups])
    growing = sum(bool(each.health.arriving) for each in groups)
    reason = f"its share of the room, as a scale-up may be split over {len(groups)} groups"
    for each, share in zip(groups, shares, strict=True):
        # The pods may fit just this one, so even the largest is offered some.
        share = max(share, room // len(groups), 1)
        is_needed_alone = growing == 1 and each.health.arriving >= share
        if share < each.prospects.room and not is_needed_alone:
            yield each.bounded(Ceiling(each.limits.size + share, reason, Source.BALANCING))


def deal(nodes: int, spans: Sequence[tuple[int, int]]) -> list[int]:
    """How many each gets, given what it has and the most that it may have.

    As if one at a time, to whichever has the fewest, and the first of those. So no count falls
    when `nodes` rises.
    """

    def up_to(level: int) -> list[int]:
        return [max(min(level, most) - has, 0) for has, most in spans]

    if sum(counts := [max(most - has, 0) for has, most in spans]) <= nodes:
        return counts
    starts, ends = zip(*spans, strict=True)
    levels = range(min(max(ends), max(starts) + nodes) + 1)
    level = bisect.bisect_right(levels, nodes, key=lambda each: sum(up_to(each))) - 1
    counts = up_to(level)
    next_in_turn = [index for index, (has, most) in enumerate(spans) if has <= level < most]
    for index in next_in_turn[: nodes - sum(counts)]:
        counts[index] += 1
    return counts
