"""The planner's stage for pools with `machines`: it puts this package's parts in order."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from cloudprovider.planner.facts import Facts
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.limits import Source
from cloudprovider.planner.machines import listing
from cloudprovider.planner.machines.offers import Choosing, Offers, Step
from cloudprovider.planner.machines.options import Options
from cloudprovider.planner.room import Room


@dataclass(frozen=True, slots=True)
class Choices:
    options: Options = field(default_factory=lambda: Options({}, {}, {}, {}, frozenset()))
    choosing: Choosing = field(default_factory=Choosing)
    uses: Mapping[str, listing.Use] = field(default_factory=dict)
    unused: frozenset[str] = frozenset()
    """The ids of the made groups that may be removed."""

    @property
    def is_timed(self) -> bool:
        return bool(self.choosing.queue.pods)

    def was_offered(self, group_id: str, loops: int) -> str:
        """Why, if the autoscaler may be acting on a listing in which it was."""
        use = self.uses.get(group_id)
        return use.reason if use and use.is_recent(loops) else ""


def outdated(made: Iterable[GroupPlan], facts: Facts) -> Iterator[GroupPlan]:
    """The made groups that nothing may grow."""
    for plan in made:
        if not facts.is_variant(plan.group):
            yield plan.with_room(0, listing.OUTDATED, Source.OUTDATED)


def options_in(
    plans: Mapping[str, GroupPlan],
    rooms: Mapping[str, Room],
    failed: frozenset[Hashable],
    before: Choices,
    facts: Facts,
) -> Options:
    """The last ones, if they still hold."""
    variants = {
        key: some
        for key, some in facts.variants.items()
        if some and (base := plans.get(key)) and _chooses(base, facts)
    }
    own = {
        key: plan
        for key, plan in plans.items()
        if key in variants or (plan.group.base in variants and facts.is_variant(plan.group))
    }
    options = Options(own, variants, facts.pools, rooms, failed)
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
    offers, choosing = Offers({}, are_bases_open=True), Choosing()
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
    return list(changed.values()), Choices(options, choosing, uses, unused)


def _chooses(plan: GroupPlan, facts: Facts) -> bool:
    pool = facts.pools.get(plan.group.pool)
    return bool(pool and pool.machines) and not plan.is_left_alone
