"""The groups that could get a replacement's new nodes, and what those nodes would be."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

from cloudprovider.kubernetes.hosts import less
from cloudprovider.kubernetes.labels import ZONE_LABEL
from cloudprovider.model import Certainty, NodeGroup, NodeTemplate
from cloudprovider.planner.machines.options import Option, Options
from cloudprovider.planner.machines.stage import variants_of
from cloudprovider.planner.replacing.landing import Place
from cloudprovider.planner.replacing.reasons import is_better, may_be_better, merit_of
from cloudprovider.planner.replacing.scope import Member, Scope
from cloudprovider.problems import Problem

_SAME_MEMORY = Decimal("0.05")  # Wider than a prediction's error.
NEEDS_ROOM = "needs_room"


class Targets:
    """`setback` gives any reason of the replacements' own not to buy in a group."""

    def __init__(
        self,
        scope: Scope,
        setback: Callable[[NodeGroup, Scope], Problem | None],
        first_backoff: float,
    ) -> None:
        self._scope, self._setback = scope, setback
        plans, name = scope.groups, scope.pool.name
        variants = {
            key: variants_of(plan, scope.facts)
            for key, plan in plans.items()
            if not (plan.group.base or plan.is_left_alone)
        }
        pools, rooms, now = {name: scope.pool}, {name: scope.room}, scope.now.time
        self._options = Options.of(
            plans, variants, pools, rooms, scope.backoffs, first_backoff, now
        )

    @cached_property
    def all(self) -> Mapping[str, Option]:
        """By id. Also those that cannot grow now."""
        return {each.group.id: _at_its_dearest(each) for each in self._options.all}

    @cached_property
    def sound(self) -> list[Option]:
        """Those that are likely to give a node that stays, if there is room for it."""
        return [
            each
            for each in self.all.values()
            if not (each.tier.is_risky or each.tier.is_like_a_failure or each.tier.is_suspect_copy)
            if each.group.hourly_price and not self.obstacle(each.group)
            if not (each.group.offering and each.group.offering.stock == "flex-start")
        ]

    def better_than(self, old: NodeGroup) -> Iterator[Option]:
        """The sound ones that beat it, the highest priority first."""
        likely = itertools.takewhile(lambda each: may_be_better(each.group, old), self._best_first)
        return (each for each in likely if is_better(each.group, old))

    @cached_property
    def _best_first(self) -> list[Option]:
        return sorted(self.sound, key=lambda each: merit_of(each.group))

    def own(self, member: Member) -> Option | None:
        """Its group or, if that is an outdated copy, the one that takes that group's place."""
        group = member.plan.group
        family = (e for e in self.all.values() if (e.group.base or e.group.id) == group.base)
        alike = (each for each in family if each.group.offering == group.offering)
        return self.all.get(group.id) or next(alike, None)

    def obstacle(self, group: NodeGroup) -> Problem | None:
        """Why it is not to be grown now, whatever its room."""
        if problem := self._setback(group, self._scope):
            return problem
        if pause := self._scope.facts.pause_of(group):
            return Problem(group.label, f"a group that is {pause}", "End that", code="paused")
        if self._options.has_failed(group):
            backoffs = self._scope.backoffs
            cause = (backoffs.get(group.offering) or backoffs[group.id]).problem
            return Problem(group.label, f"a wait, since {cause.text}", cause.cure, code=cause.code)
        if group.hold or group.options.zero_or_max_node_scaling or group.template.unschedulable:
            text = "a group that cannot take new nodes one by one"
            return Problem(group.label, text, "`migscaler check` says more", code="held")
        return None

    def shortage(self, machines: Mapping[str, int]) -> Problem | None:
        """Unless every limit leaves room for so many machines in these groups, by id."""
        room, in_family = self._scope.room, Counter[str]()
        shared = self._options.shared_rooms
        for key, count in machines.items():
            group = self.all[key].group
            in_family[base := group.base or key] += count
            if count > room.of(group):
                limit = f"the {room.tightest(group)[0]} of pool {group.pool}"
            elif group.supply.room is not None and count > group.supply.room:
                limit = f"what {group.name} can get, since {group.supply.shortage}"
            elif count > self._options.room_for(group) or in_family[base] > shared[base]:
                limit = f"the max of {self.all[base].group.name}"
            else:
                room = room.less(group, count)
                continue
            cure = "New nodes come first, so raise that limit"
            return Problem(group.label, f"a lack of room under {limit}", cure, code=NEEDS_ROOM)
        return None

    def place(self, option: Option, old: Sequence[Member], number: int = 0) -> Place:
        """A new node of this group, for the pods of these."""
        node = _like_real(option.group, old)
        if (zone := node.labels.get(ZONE_LABEL, option.group.zone)) != option.group.zone:
            # The cloud picks among its zones, so a pod that needs one cannot count on it.
            node = replace(node, labels={k: v for k, v in node.labels.items() if v != zone})
        names = {name for each in old for name in each.host.own}
        own = {name: max(e.host.own.get(name, Decimal(0)) for e in old) for name in names}
        return Place(f"{option.group.id} {number}", node, less(node.allocatable, own))

    def places(self, machines: Mapping[str, int], old: Sequence[Member]) -> list[Place]:
        return [
            self.place(self.all[k], old, n) for k, count in machines.items() for n in range(count)
        ]


def _at_its_dearest(option: Option) -> Option:
    """Or, where the cloud picks the machine, a group could beat its own nodes without end."""
    if not (dearest := option.group.dearest) or dearest.hourly <= option.group.hourly_price:
        return option
    return option._replace(group=replace(option.group, hourly_price=dearest.hourly))


def _like_real(group: NodeGroup, old: Sequence[Member]) -> NodeTemplate:
    """A prediction errs on the low side, by which a full node's pods would not fit its equal."""
    node = group.template
    if node.certainty is Certainty.LEARNED:
        return node
    for member in old:
        real, source = member.host.node, member.plan.group
        if (source.base or source.id) == (group.base or group.id) and (
            real.labels.get(ZONE_LABEL, group.zone) == group.zone
        ):
            node = replace(node, labels={**real.labels, **node.labels})
        gaps, memory = less(real.capacity, node.capacity), real.capacity.get("memory", Decimal(0))
        if not gaps.get("cpu") and abs(gaps.get("memory", memory)) <= memory * _SAME_MEMORY:
            sizes = {
                n: max(size, real.allocatable.get(n, size)) for n, size in node.allocatable.items()
            }
            return replace(node, allocatable=sizes)
    return node
