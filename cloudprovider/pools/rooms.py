"""What each limit that a group shares with others leaves for one increase. No I/O."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from cloudprovider.errors import FailedPreconditionError, UnavailableError
from cloudprovider.model import NodeGroup, Supply
from cloudprovider.planner.facts import Facts, Pool
from cloudprovider.planner.room import (
    ROUNDING,
    UNKNOWN_MACHINE,
    Room,
    after_minimums,
    by_base,
    counting,
    free_in,
    free_under,
    lacking,
    weight,
)


class Increase(NamedTuple):
    group: NodeGroup
    nodes: int
    growing: Counter[str]
    """By group id, the machines of other increases that are with the provider."""
    unshown: int
    """How many machines its pool may have beyond its groups' sizes."""


class Leftover(NamedTuple):
    subject: str
    most: int
    offered: int
    """As a listing would have it now."""
    sure: int
    """Whatever becomes of the changes that are under way or in doubt."""
    refusal: str


def in_pool(increase: Increase, pool: Pool, facts: Facts) -> Iterator[Leftover]:
    group, count, growing, unshown = increase
    groups = [each.group for each in facts.groups.values() if each.provided.pool == pool.name]
    for key, left in free_in(pool, groups, facts.unread).free.items():
        free = sure = Room({key: left})
        for each in groups:
            sure = sure.less(each, growing[each.id])
        # Nothing says in which group the machines are that have not shown yet.
        sure = sure.less(max([group, *groups], key=partial(weight, key)), unshown)
        limit, unknown = pool.caps[key], counting(pool, key, groups, facts.unread)
        if weight(key, group) == math.inf:
            unknown = f", since {UNKNOWN_MACHINE}"
        total = limit - left + count * weight(key, group)
        passes = f"would make {total:g}, above" if total < math.inf else "may pass"
        cure = (
            "`migscaler check` says why" if unknown else f"ask for fewer, or raise {key} in pools"
        )
        most = int(free.of(group))
        yield Leftover(
            subject=f"pool {pool.name}",
            most=most,
            offered=min(most, int(after_minimums(free, groups).of(group)) + lacking(group)),
            sure=int(sure.of(group)),
            refusal=f"{count} more {passes} its {key} of {limit:g}{unknown}; {cure}",
        )
    if pool.machines and (base := facts.groups.get(group.base or group.id)):
        family = by_base(groups).get(base.group.id, ())
        most = free_under(base.group, family)
        yield Leftover(
            subject=base.group.label,
            most=most,
            offered=most,
            sure=most - unshown - sum(growing[each.id] for each in family),
            refusal=f"it and its copies have room for {max(most, 0)} more under its max of "
            f"{base.group.max_size}; ask for fewer, or raise max in node_groups",
        )


def in_supply(increase: Increase, now: Supply, later: Supply) -> Leftover:
    """`later` is what the other increases would leave."""
    group, count = increase.group, increase.nodes
    # The group's own supply may be less, to steer the autoscaler.
    steered = count if group.supply.room is None else group.supply.room
    most, sure = (count if each.room is None else each.room for each in (now, later))
    return Leftover(
        subject=group.label,
        most=most,
        offered=min(most, max(steered, lacking(group))),
        sure=sure,
        refusal=f"has room for {most} more and not {count}, since "
        f"{now.shortage}; ask for fewer, or have that limit raised",
    )


def require_within(group: NodeGroup, pool: Pool, facts: Facts) -> None:
    """For machines that the group's size has already. Raises ProviderError."""
    groups = [each for each in facts.provided if each.pool == pool.name]
    for key, free in free_in(pool, groups, facts.unread).free.items():
        if free < -ROUNDING:
            limit = f"{key} of {pool.caps[key]:g}{counting(pool, key, groups, facts.unread)}"
            kind = UnavailableError if free == -math.inf else FailedPreconditionError
            raise kind(f"pool {pool.name}: has no room left under its {limit}")
    base = facts.groups.get(group.base)
    if base and free_under(base.provided, by_base(groups).get(group.base, ())) < 0:
        raise FailedPreconditionError(f"{base.provided.label}: has no room left under its max")
