"""A pool's max, which the autoscaler knows only as the maximums of the pool's groups.

Any one group may take all the room. But with balancing, the autoscaler splits one scale-up over
groups that look alike, up to the sum of their room, and those that it asks first would get it all.
So such groups are each offered a share. One that uses its share is offered more in the next loop.
"""

import bisect
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from cloudprovider.model import NodeGroup, Unread
from cloudprovider.planner.facts import Pool
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.limits import Ceiling, Source


def free_in(pool: Pool, groups: Iterable[NodeGroup], unread: Sequence[Unread]) -> int:
    """How far the pool is below its max, at the least. What cannot be read counts against it."""
    assert pool.max is not None
    unknown = (pool.max if e.most is None else e.most for e in unread if e.pool == pool.name)
    return pool.max - sum(unknown) - sum(each.target_size + each.unshown for each in groups)


def room_in(pool: Pool, groups: Sequence[NodeGroup], unread: Sequence[Unread]) -> int:
    """How many nodes any one of its groups may add. Their own minimums are served first."""
    return max(free_in(pool, groups, unread) - sum(map(lacking, groups)), 0)


def lacking(group: NodeGroup) -> int:
    return max(group.min_size - group.target_size, 0)


def counting(pool: Pool, unread: Sequence[Unread]) -> str:
    """Words to follow the pool's max."""
    names = [each.name for each in unread if each.pool == pool.name]
    more = f" and {len(names) - 1} more" if len(names) > 1 else ""
    return f", counting {names[0]}{more}, which cannot be read" if names else ""


def under_max(
    pool: Pool, groups: Sequence[GroupPlan], unread: Sequence[Unread]
) -> tuple[list[GroupPlan], int]:
    """The groups under the pool's ceiling, and the pool's room."""
    room = room_in(pool, [each.group for each in groups], unread)
    reason = f"pool {pool.name} has room for {room} more under its max of {pool.max}"
    reason += (unknown := counting(pool, unread))
    source = Source.UNREAD if unknown else Source.POOL_MAX
    return [e.with_room(room + lacking(e.group), reason, source) for e in groups], room


def balanced(groups: Sequence[GroupPlan], room: int | None) -> Iterator[GroupPlan]:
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
        rooms = [each for each in (room, supply.room if is_shared else None) if each is not None]
        if rooms and len({each.group.zone for each in some}) > 1:
            yield from _shared_out(some, min(rooms))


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
