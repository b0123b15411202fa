"""The groups that could get a replacement's new nodes, and what those nodes would be."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

from cloudprovider.kubernetes.hosts import less
from cloudprovider.kubernetes.labels import ZONE_LABEL
from cloudprovider.model import Certainty, NodeGroup, NodeTemplate
from cloudprovider.planner.machines.options import Option, Options
from cloudprovider.planner.machines.stage import variants_of
from cloudprovider.planner.replacing.landing import Place
from cloudprovider.planner.replacing.scope import Member, Scope
from cloudprovider.problems import Problem

_SAME_MEMORY = Decimal("0.05")  # Wider than a prediction's error.
NEEDS_ROOM, HALTED = "needs_room", "halted"


class Targets:
    """`halted` has the contents of the templates whose nodes do not start."""

    def __init__(self, scope: Scope, halted: Collection[str], first_backoff: float) -> None:
        self._scope, self._halted = scope, halted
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
        return {each.group.id: each for each in self._options.all}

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

    def own(self, member: Member) -> Option | None:
        """Its group or, if that is an outdated copy, the one that takes that group's place."""
        group = member.plan.group
        family = (e for e in self.all.values() if (e.group.base or e.group.id) == group.base)
        alike = (each for each in family if each.group.offering == group.offering)
        return self.all.get(group.id) or next(alike, None)

    def obstacle(self, group: NodeGroup) -> Problem | None:
        """Why it is not to be grown now, whatever its room."""
        if content_of(group, self._scope) in self._halted:
            text = "an instance template whose new nodes do not become Ready"
            cure = "Read a new VM's serial console, and give the group a template that works"
            return Problem(group.label, text, cure, code=HALTED)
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
        for key, count in machines.items():
            group = self.all[key].group
            in_family[base := group.base or key] += count
            if count > room.of(group):
                limit = f"the {room.tightest(group)[0]} of pool {group.pool}"
            elif group.supply.room is not None and count > group.supply.room:
                limit = f"what {group.name} can get, since {group.supply.shortage}"
            elif count > self._options.room_for(group) or in_family[base] > self._shared(base):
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
        names = {name for each in old for name in each.host.own}
        own = {name: max(e.host.own.get(name, Decimal(0)) for e in old) for name in names}
        return Place(f"{option.group.id} {number}", node, less(node.allocatable, own))

    def places(self, machines: Mapping[str, int], old: Sequence[Member]) -> list[Place]:
        return [
            self.place(self.all[k], old, n) for k, count in machines.items() for n in range(count)
        ]

    def _shared(self, base: str) -> int:
        return self._options.shared_rooms[base]


def content_of(group: NodeGroup, scope: Scope) -> str:
    """Equal for groups whose nodes boot alike: those of one template, and their copies."""
    base = scope.groups[group.base].group if group.base in scope.groups else group
    return base.declaration.content if base.declaration else base.id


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
