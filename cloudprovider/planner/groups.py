"""One group's plan: what the autoscaler is told of it, and why."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from cloudprovider.kubernetes.observation import Standing, Ties
from cloudprovider.model import GroupOptions, Instance, InstanceState, NodeGroup, NodeTemplate
from cloudprovider.planner.facts import Facts, GroupFacts
from cloudprovider.planner.health import Fault, Health
from cloudprovider.planner.limits import Bound, Ceiling, Floor, Hold, Limits, Source, decide
from cloudprovider.planner.prospects import Prospects
from cloudprovider.problems import Problem

REFUSALS = 3
"""The autoscaler asks once a loop. Fewer refusals may be a passing fault."""
LOOPS_HIDDEN = 60


class GroupPlan(NamedTuple):
    """The first three fields change at each stage, and are copied by position for speed."""

    limits: Limits
    prospects: Prospects
    share: int
    """The most usable nodes that any floor asks of it."""
    group: NodeGroup
    """As the cloud and the cluster show it, with its configured limits."""
    options: GroupOptions
    health: Health
    is_left_alone: bool
    """Its machines are not known to be this cluster's, so it neither grows nor shrinks."""
    set_aside: frozenset[str]
    """The names of the instances that are left out of its size and its list."""
    unusable: Mapping[str, Fault]
    expected: int
    """The usable machines that it has, or is about to have."""
    running: int
    """Of those."""
    trial: str = ""
    """What is said of a VM that is wanted or starting here, to learn its node."""
    assumed: NodeTemplate | None = None
    """What the autoscaler is given in place of the group's template, so that it buys that VM."""
    choice: str = ""
    """Why its machine is on offer for the waiting pods."""
    is_listed: bool = True
    is_drainable: bool = False
    """Its leaving nodes are on offer for draining."""
    pause: str = ""
    """What keeps it from growing and shrinking, if anything."""
    may_be_paused: bool = False
    """The pauses have not been read, so it only grows."""

    @property
    def ties(self) -> Ties:
        return self.health.facts.ties

    @property
    def leaving(self) -> Collection[str]:
        """The names of the machines that count in its size and limits, and are reported apart."""
        return _leaving(self.health.facts)

    @property
    def instances(self) -> tuple[Instance, ...]:
        """Those that are listed."""
        return tuple(each for each in self.group.instances if each.name not in self.set_aside)

    @property
    def notes(self) -> list[str]:
        """Why its limits differ from the configured ones, and any trouble."""
        return list(dict.fromkeys(text for _, text in self._notes()))

    @property
    def remarks(self) -> list[str]:
        """The notes that add something to the reasons for its minimum and its maximum."""
        in_force = {self.limits.minimum_set_by, self.limits.maximum_set_by} - {None}
        notes = (text for bound, text in self._notes() if bound not in in_force)
        return list(dict.fromkeys(filter(None, (*notes, self.prospects.risk))))

    @property
    def problems(self) -> Iterator[Problem]:
        if (surplus := self.group.target_size - self.limits.size) and not self.is_left_alone:
            text = (
                f"{surplus} of its instances have no machine and cannot be removed, so they are "
                "left out of its size and may be bought twice"
            )
            yield Problem(self.group.label, text, "The audit lines say why", code="unremovable")

    def bounded(self, bound: Bound, share: int = 0) -> "GroupPlan":
        limits = self.limits if self.is_left_alone or self.pause else self.limits.with_bound(bound)
        return GroupPlan(limits, self.prospects, max(self.share, share), *self[3:])

    def with_room(self, room: int, reason: str, source: Source) -> "GroupPlan":
        """It may grow by `room` at most."""
        if self.is_left_alone or self.pause or self.group.target_size + room >= self.group.max_size:
            return self
        # The autoscaler takes such a group straight to its maximum, and part of it is of no use.
        room = 0 if self.options.zero_or_max_node_scaling else room
        limits = self.limits.with_bound(Ceiling(self.limits.size + room, reason, source))
        return GroupPlan(limits, Prospects(_room(limits), *self.prospects[1:]), *self[2:])

    def _notes(self) -> Iterator[tuple[Bound | None, str]]:
        size, bounds = self.limits.size, self.limits.bounds
        others = [(n, each) for n, each in enumerate(bounds) if each.source != Source.CONFIGURATION]
        for index, floor in (pair for pair in others if isinstance(pair[1], Floor)):
            before, after = (decide(size, bounds[:end]).minimum for end in (index, index + 1))
            if after > before:
                yield floor, f"minimum {after} held by {floor.reason}"
        yield from ((None, text) for text in self.group.notes)
        if obstacle := self.prospects.obstacle:
            yield None, f"passed over for now: {obstacle.text}"
        yield from ((each, each.reason) for _, each in others if not isinstance(each, Floor))
        if self.trial:
            yield None, self.trial
        if withheld := self.ties.withheld:
            yield None, f"{len(withheld)} VMs are kept, and hidden from the autoscaler"


def plan_alone(health: Health, obstacle: Problem | None, facts: Facts) -> GroupPlan:
    """With the bounds that owe nothing to another group."""
    own, group, pause = health.facts, health.facts.group, facts.pause_of(health.facts.provided)
    if is_left_alone := own.ties.standing is not Standing.OURS:
        limits, set_aside = _left_alone(group, is_shown=own.ties.standing is not Standing.FOREIGN)
    else:
        limits, set_aside = _own_limits(health, pause, facts)
    unusable = {} if is_left_alone else health.unusable
    working = [name for name in _leaving(own) if name not in unusable]
    unusable = {**unusable, **dict.fromkeys(working, Fault.LEAVING)} if working else unusable
    expected = max(limits.size - max(health.failed - len(set_aside), 0) - len(unusable), 0)
    supply = group.supply
    prospects = Prospects(
        _room(limits), group.hourly_price, supply.reserved, group.priority, obstacle, supply.risk
    )
    plan = GroupPlan(
        limits=limits,
        prospects=prospects,
        share=0,
        group=group,
        options=group.options,
        health=health,
        is_left_alone=is_left_alone,
        set_aside=set_aside,
        unusable=unusable,
        expected=expected,
        running=max(min(health.running - len(working), expected), 0),
        pause=pause,
        may_be_paused=facts.pauses is None,
    )
    if supply.room is None:
        return plan
    return plan.with_room(max(supply.room, 0), supply.shortage, Source.SUPPLY)


def _leaving(facts: GroupFacts) -> Collection[str]:
    if not (ids := facts.ties.leaving):
        return ()
    instances = facts.provided.instances
    return [e.name for e in instances if e.id in ids and e.state is not InstanceState.DELETING]


def _own_limits(health: Health, pause: str, facts: Facts) -> tuple[Limits, frozenset[str]]:
    group = health.facts.group
    least = group.min_size and min(group.min_size + len(_leaving(health.facts)), group.max_size)
    bounds: list[Bound] = [
        Floor(max(least, group.min_size), "the configured min", Source.CONFIGURATION),
        Ceiling(group.max_size, "the configured max", Source.CONFIGURATION),
    ]
    set_aside, surplus = _unremovable(health.facts, facts.loops)
    size = group.target_size - surplus
    if surplus:
        reason = f"{surplus} more are not counted, since they cannot be removed"
        bounds.append(Ceiling(group.max_size - surplus, reason, Source.UNREMOVABLE))
    # Failed instances are about to be deleted, and must not be bought back for a minimum.
    held = size - health.failed + len(set_aside)
    if pause:
        bounds = [Hold(held, pause, Source.PAUSE), Ceiling(size, pause, Source.PAUSE)]
    elif facts.pauses is None:
        bounds.append(Hold(held, "the pauses have not been read yet", Source.UNREAD))
    if group.hold:
        bounds.append(Hold(held, group.hold, Source.PROVIDER))
    if facts.dry_run:
        bounds.append(Hold(size, "dry run: its size is its minimum", Source.DRY_RUN))
    return decide(size, bounds), set_aside


def _unremovable(facts: GroupFacts, loops: int) -> tuple[frozenset[str], int]:
    """The failed instances to leave out of the list, and how many to leave out of the size.

    The autoscaler deletes an instance that reports a failure. If that is refused, it goes on
    waiting for the node and tries no other group. After its provision time it asks to decrease the
    size instead, and then abandons every loop: if that is refused too, and also if it is answered
    OK and the size stays. A zone's outage or one group's settings can cause that for hours.

    So after a few refusals the group is reported without what cannot be removed, which is what the
    autoscaler asked for. Now and then it is shown again, and the autoscaler tries once more.
    """
    refusals, instances = facts.refusals, facts.group.instances
    if refusals.times < REFUSALS or loops - refusals.loop >= LOOPS_HIDDEN:
        return frozenset(), 0
    # One that has got its machine since is no longer failed, and so shows at once.
    names = refusals.names.intersection(each.name for each in instances if each.failure)
    shown = sum(e.name not in names and e.state is not InstanceState.DELETING for e in instances)
    # This also covers any part of the size that no instance stands for.
    surplus = facts.group.target_size - shown
    return (names, surplus) if surplus > 0 else (frozenset(), 0)


def _left_alone(group: NodeGroup, *, is_shown: bool) -> tuple[Limits, frozenset[str]]:
    """Unless `is_shown`, the group is reported as empty.

    The autoscaler takes a machine without a node for one that is on its way, and leaves pods
    waiting for it. That is right only while the machine may still be booting.
    """
    reason = "left alone, since its VMs are not known to be this cluster's"
    size = group.target_size if is_shown else 0
    bounds = Ceiling(size, reason, Source.MEMBERSHIP), Hold(size, reason, Source.MEMBERSHIP)
    return decide(size, bounds), frozenset(e.name for e in group.instances if not is_shown)


def _room(limits: Limits) -> int:
    return max(limits.maximum - limits.size, 0)
