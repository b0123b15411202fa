"""The groups that could grow or be made for a waiting pod, each in a tier of preference.

The sizes of a series tend to run out together, and so do its zones. Trying them all would take a
failed MIG for each. So one failure puts its series last in that zone, and two do so everywhere.
"""

import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from cloudprovider.kubernetes.resources import accelerators_in
from cloudprovider.model import Certainty, NodeGroup, NodeTemplate, Offering
from cloudprovider.planner.facts import Pool, Variants
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.machines import nodes
from cloudprovider.planner.prospects import Backoffs, Obstacle
from cloudprovider.planner.room import Room, by_base, free_under, lacking

FAILURES_OF_A_SERIES = 2
_FAILURES_OF_A_PROVISIONING = 4  # A guess at when spot has run out as a whole.
_FAULTS_REMEMBERED = 3600.0  # A VM that never joins takes a quarter of that to show it.


class Tier(NamedTuple):
    """Price counts only within one. Lower is better, and each field outweighs all that follow."""

    has_accelerators: bool
    """So a pod that asks for none gets none, unless nothing else holds it."""
    is_suspect_copy: bool
    """Copies of its base keep failing, and not for want of stock. The base itself may work."""
    is_like_a_failure: bool
    is_risky: bool
    negated_priority: int
    is_unreserved: bool
    provisioning: int


class Option(NamedTuple):
    group: NodeGroup
    """With the best prediction of its node."""
    room: int
    tier: Tier
    exists: bool


@dataclass(frozen=True)
class Options:
    """Nothing is worked out until it is asked for."""

    plans: Mapping[str, GroupPlan]
    """Of the bases that have variants, and of their made groups."""
    variants: Variants
    pools: Mapping[str, Pool]
    rooms: Mapping[str, Room]
    shared_rooms: Mapping[str, int]
    """By base, what its max leaves for it and its copies together."""
    failed: frozenset[Hashable]
    """The groups' ids and the offerings that are backed off."""
    faulty: frozenset[Hashable] = frozenset()
    """The ids of the groups that have lately failed, and not for want of stock."""

    @classmethod
    def of(
        cls,
        plans: Mapping[str, GroupPlan],
        variants: Variants,
        pools: Mapping[str, Pool],
        rooms: Mapping[str, Room],
        backoffs: Backoffs,
        first_backoff: float,
        now: float,
    ) -> "Options":
        """`variants` has each base that is to be an option."""
        own = {
            key: plan
            for key, plan in plans.items()
            if key in variants or key in variants.get(plan.group.base, ())
        }
        failed = frozenset(key for key, e in backoffs.items() if e.is_active(first_backoff, now))
        faulty = frozenset(
            key
            for key, each in backoffs.items()
            if each.problem.code == Obstacle.FAILURE and now < each.failed_at + _FAULTS_REMEMBERED
        )
        return cls(own, variants, pools, rooms, shared_rooms(plans, variants), failed, faulty)

    def room_for(self, group: NodeGroup) -> int:
        """How many machines the limits let it add. Zero unless it is one of these options."""
        base = self.plans.get(group.base or group.id)
        if not base or base.group.pool != group.pool:
            return 0
        own, supply = self.plans.get(group.id), group.supply.room
        most = own.prospects.room if own else group.max_size if supply is None else supply
        shared = self.shared_rooms[base.group.id] + (0 if group.base else lacking(group))
        return int(max(min(most, group.max_size, shared, self.rooms[group.pool].of(group)), 0))

    def has_failed(self, group: NodeGroup) -> bool:
        return group.id in self.failed or group.offering in self.failed

    def most_nodes(self, groups: Iterable[NodeGroup]) -> float:
        """How many machines these may add together, at the most."""
        bases = {each.base or each.id: each.pool for each in groups}
        pools = sum(self.rooms[each].free.get("max", math.inf) for each in set(bases.values()))
        return max(min(pools, sum(self.shared_rooms[each] for each in bases)), 1)

    @cached_property
    def all(self) -> list[Option]:
        """Also those with no room."""
        return [self._option(each) for each in self._groups()]

    @cached_property
    def failures(self) -> list[Offering]:
        keys = self.failed | self.faulty
        copies = (each for some in self.variants.values() for each in some.values())
        groups = chain(copies, (plan.group for plan in self.plans.values()))
        failed = (each.offering for each in groups if each.id in keys or each.offering in keys)
        return sorted(set(filter(None, failed)), key=str)

    def node_of(self, copy: NodeGroup) -> NodeTemplate:
        """Its own nodes' word is the last."""
        if copy.template.certainty is Certainty.LEARNED or copy.base not in self.variants:
            return copy.template
        return nodes.predict(copy, _relative(self.plans[copy.base]), self._learned[copy.base])

    @cached_property
    def _learned(self) -> dict[str, list[nodes.Relative]]:
        learned: dict[str, list[nodes.Relative]] = {base: [] for base in self.variants}
        for key, plan in self.plans.items():
            if plan.group.template.certainty is Certainty.LEARNED:
                learned[plan.group.base or key].append(_relative(plan))
        return learned

    @cached_property
    def _failures_by_kind(self) -> Counter[Hashable]:
        return Counter(kind for each in self.failures for kind in _kinds(each))

    @cached_property
    def _suspects(self) -> set[str]:
        """The ids of the bases whose copies keep failing."""
        copies = self.variants.items() if self.faulty else ()
        counts = {key: len(self.faulty.intersection(some)) for key, some in copies}
        return {key for key, count in counts.items() if count >= FAILURES_OF_A_SERIES}

    def _groups(self) -> Iterator[NodeGroup]:
        for base, variants in self.variants.items():
            yield self.plans[base].group
            for each in variants.values():
                group = self.plans[each.id].group if each.id in self.plans else each
                yield replace(group, template=self.node_of(group))

    def _option(self, group: NodeGroup) -> Option:
        plan, sold, supply = self.plans.get(group.id), group.offering, group.supply
        room = self.room_for(group) if group.hourly_price and not self.has_failed(group) else 0
        counts = [self._failures_by_kind[kind] for kind in _kinds(sold)] if sold else [0, 0, 0]
        machines = self.pools[group.pool].machines
        order = machines.provisioning if machines else ()
        way = "spot" if sold and sold.is_spot else "on-demand"
        tier = Tier(
            has_accelerators=bool(accelerators_in(group.template.capacity)),
            is_suspect_copy=group.base in self._suspects and not (plan and plan.running),
            is_like_a_failure=counts[0] > 0
            or counts[1] >= FAILURES_OF_A_SERIES
            or counts[2] >= _FAILURES_OF_A_PROVISIONING,
            is_risky=bool(supply.risk),
            negated_priority=-group.priority,
            is_unreserved=not supply.reserved,
            provisioning=order.index(way) if way in order else len(order),
        )
        return Option(group, min(room, supply.reserved or room), tier, bool(plan))


def shared_rooms(plans: Mapping[str, GroupPlan], bases: Collection[str]) -> dict[str, int]:
    families = by_base(each.group for each in plans.values()) if bases else {}
    return {
        key: max(free_under(plans[key].group, families[key]) - lacking(plans[key].group), 0)
        for key in sorted(bases)
        if key in plans
    }


def _relative(plan: GroupPlan) -> nodes.Relative:
    return nodes.Relative(plan.health.facts.provided, plan.group.template)


def _kinds(sold: Offering) -> tuple[Hashable, Hashable, Hashable]:
    """From the narrowest to the widest."""
    return (sold.is_spot, sold.series, sold.zone), (sold.is_spot, sold.series), sold.is_spot
