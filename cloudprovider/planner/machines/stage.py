"""The planner's stage for pools with `machines`: it puts this package's parts in order."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from cloudprovider.model import NodeGroup
from cloudprovider.planner.facts import Facts
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.limits import Source
from cloudprovider.planner.machines import listing
from cloudprovider.planner.machines.offers import Choosing, Offers, Step
from cloudprovider.planner.machines.options import Options, shared_rooms
from cloudprovider.planner.prospects import Backoffs
from cloudprovider.planner.room import Room, lacking


@dataclass(frozen=True, slots=True)
class Choices:
    options: Options = field(default_factory=lambda: Options({}, {}, {}, {}, {}, frozenset()))
    choosing: Choosing = field(default_factory=Choosing)
    uses: Mapping[str, listing.Use] = field(default_factory=dict)
    unused: frozenset[str] = frozenset()
    """The ids of the made groups that may be removed."""
    firm: Mapping[str, int] = field(default_factory=dict)
    """By id, the last loop in which each was on offer for fresh pods. Only the latest are kept."""

    @property
    def is_timed(self) -> bool:
        return bool(self.choosing.queue.pods)

    def was_offered(self, group_id: str, loops: int) -> str:
        """Why, if the autoscaler may be acting on a listing in which it was."""
        use = self.uses.get(group_id)
        return use.reason if use and use.is_recent(loops) else ""


def under_their_bases(
    plans: Mapping[str, GroupPlan], made: Collection[str], facts: Facts
) -> Iterator[GroupPlan]:
    """A base's max holds for it and its copies together, and an outdated copy does not grow."""
    rooms = shared_rooms(plans, {plans[key].group.base for key in made})
    for plan in (plans[key] for key in (*made, *rooms)):
        group = plan.group
        if group.base and not facts.is_variant(group):
            yield plan.with_room(0, listing.OUTDATED, Source.OUTDATED)
        elif (key := group.base or group.id) in rooms:
            room, base = rooms[key] + lacking(group), plans[key].group
            reason = f"{base.name} and its copies have room for {room} more under its max"
            yield plan.with_room(room, reason, Source.COPIES)


def options_in(
    plans: Mapping[str, GroupPlan],
    rooms: Mapping[str, Room],
    backoffs: Backoffs,
    before: Choices,
    facts: Facts,
    now: float,
) -> Options:
    """The last ones, if they still hold."""
    variants = {
        key: some
        for key, base in plans.items()
        if key in facts.variants and (some := variants_of(base, facts))
    }
    options = Options.of(plans, variants, facts.pools, rooms, backoffs, facts.first_backoff, now)
    return before.options if options == before.options else options


def step(
    plans: Mapping[str, GroupPlan],
    last_plans: Mapping[str, GroupPlan],
    options: Options,
    before: Choices,
    facts: Facts,
    now: float,
) -> tuple[list[GroupPlan], Choices]:
    """The plans that change or are new, and what to remember."""
    unknown = {
        key: plan
        for key, plan in plans.items()
        if _chooses(plan, facts) and not plan.group.base and key not in facts.variants
    }
    offers, choosing = Offers(), Choosing()
    if facts.waiting:
        sizes = {key: plan.limits.size for key, plan in last_plans.items()}
        grown = [key for key, plan in plans.items() if plan.limits.size > sizes.get(key, 0)]
        choice = Step(plans, options, before.choosing, facts, now)
        offers = choice.run(facts.waiting, grown, is_known=not unknown)
        choosing = choice.choosing
    changed = {key: plan for key, plan in plans.items() if plan.group.base}
    changed |= listing.with_offers({**options.plans, **unknown}, offers, options, facts, now)
    uses = listing.uses_of(changed.values(), before.uses, facts, now)
    made = [plan for key, plan in changed.items() if plan.group.base and key in plans]
    for plan in made:
        is_listed = uses[plan.group.id].is_recent(facts.loops)
        changed[plan.group.id] = plan._replace(is_listed=is_listed)
    unused = frozenset(listing.unused(made, uses, facts, now))
    firm = {key: loop for key, loop in before.firm.items() if facts.loops <= loop + 1}
    firm = {key: loop for key, loop in firm.items() if key not in offers.orders}
    firm |= dict.fromkeys(offers.orders if offers.is_firm else (), facts.loops)
    return list(changed.values()), Choices(options, choosing, uses, unused, firm)


def variants_of(base: GroupPlan, facts: Facts) -> Mapping[str, NodeGroup]:
    some = facts.variants.get(base.group.id, {}) if _chooses(base, facts) else {}
    # They follow a moment after it has changed its pool.
    return some if some and next(iter(some.values())).pool == base.group.pool else {}


def _chooses(plan: GroupPlan, facts: Facts) -> bool:
    pool = facts.pools.get(plan.group.pool)
    return bool(pool and pool.machines) and not (plan.is_left_alone or plan.pause)
