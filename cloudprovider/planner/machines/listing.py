"""Which groups of a pool with `machines` the autoscaler is told of, and which may be removed.

Each listed group costs it several calls in every loop. So a made group is listed only while it has
a machine or is on offer, and one that does not exist yet only while it is on offer.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from cloudprovider.model import NodeGroup
from cloudprovider.planner.facts import Facts, GroupFacts
from cloudprovider.planner.groups import GroupPlan, plan_alone
from cloudprovider.planner.health import assess
from cloudprovider.planner.limits import Source
from cloudprovider.planner.machines.offers import Offers
from cloudprovider.planner.machines.options import Options

_LOOPS_IN_USE = 2  # A loop that has listed a group may have begun already, unheard of here.
_REMOVED_FOR_ROOM = 3
_CLOSED = "it grows only when its machine is chosen for waiting pods"
_OFFERED = "it is offered for just the machines that were chosen"
OUTDATED = "it is not a copy that its pool would make now, so it only shrinks"


class Use(NamedTuple):
    """The last time that a group was needed."""

    time: float
    loop: int
    reason: str = ""
    """Why it was on offer, if it was."""

    def is_recent(self, loops: int) -> bool:
        return loops < self.loop + _LOOPS_IN_USE


def plan_unmade(copy: NodeGroup, facts: Facts, now: float) -> GroupPlan:
    health = assess(GroupFacts(copy), None, facts.provision_time, now, is_called=True)
    return plan_alone(health, None, facts)


def with_offers(
    existing: Mapping[str, GroupPlan], offers: Offers, options: Options, facts: Facts, now: float
) -> dict[str, GroupPlan]:
    """By id, the plans of the bases and their made groups, and of the groups to be made."""
    plans = dict(existing)
    for key in sorted(offers.orders.keys() - existing.keys()):
        plans[key] = plan_unmade(offers.orders[key].group, facts, now)
    for key, plan in plans.items():
        group, order = plan.group, offers.orders.get(key)
        if key in existing and group.base:
            plan = plan._replace(group=replace(group, template=options.node_of(group)))
        if group.base or not (offers.are_bases_open or plan.trial):
            room = min(order.nodes, options.room_for(group)) if order else 0
            plan = plan.with_room(room, _OFFERED if order else _CLOSED, Source.MACHINES)
        plans[key] = plan._replace(choice=order.reason) if order else plan
    return plans


def uses_of(
    plans: Iterable[GroupPlan], before: Mapping[str, Use], facts: Facts, now: float
) -> dict[str, Use]:
    """By id. `plans` has those of the bases and of all the copies, made or not."""
    uses = {key: each for key, each in before.items() if each.is_recent(facts.loops)}
    for plan in plans:
        key, limits = plan.group.id, plan.limits
        last = before.get(key, Use(now, facts.loops - _LOOPS_IN_USE))
        is_in_use = plan.group.base and (limits.maximum or plan.group.instances)
        if is_in_use or plan.choice:
            last = Use(now, facts.loops, plan.choice or last.reason)
        uses[key] = last
    return uses


def unused(
    made: Iterable[GroupPlan], uses: Mapping[str, Use], facts: Facts, now: float
) -> set[str]:
    """The ids of the made groups that may be removed."""
    hidden = (each for each in made if not uses[each.group.id].is_recent(facts.loops))
    groups = sorted((each.group for each in hidden), key=lambda each: uses[each.id].time)
    found = {each.id for each in groups[:_REMOVED_FOR_ROOM] if facts.is_crowded}
    for group in groups:
        machines = pool.machines if (pool := facts.pools.get(group.pool)) else None
        is_outdated = group.base in facts.variants and not facts.is_variant(group)
        idle = machines.idle if machines and not is_outdated else -math.inf
        if now >= uses[group.id].time + idle:
            found.add(group.id)
    return found
