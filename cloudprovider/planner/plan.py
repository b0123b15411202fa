"""The one function that decides what the autoscaler is told of every group."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from cloudprovider.history import Notice
from cloudprovider.planner import budgets, floors, preview, trials, unmet
from cloudprovider.planner.facts import Facts, FloorRequest, Pool, pool_key
from cloudprovider.planner.groups import GroupPlan, plan_alone
from cloudprovider.planner.health import assess
from cloudprovider.planner.limits import Floor, Source
from cloudprovider.planner.machines import stage as machines
from cloudprovider.planner.preview import Preview
from cloudprovider.planner.prospects import STALLED, Backoffs, back_off
from cloudprovider.planner.replacing.scope import Moment, Scope
from cloudprovider.planner.replacing.stage import Replacing, Step
from cloudprovider.planner.room import Room
from cloudprovider.problems import Problem

_MOST_PASSES = 3
_NONE = frozenset[str]()


@dataclass(frozen=True, slots=True)
class Memory:
    """What one step hands to the next, by group id unless it says otherwise. It may be lost."""

    groups: Mapping[str, GroupPlan] = field(default_factory=dict)
    alone: Mapping[str, GroupPlan] = field(default_factory=dict)
    """Each group's plan before pools and floors, so that one which is unchanged costs little."""
    backoffs: Backoffs = field(default_factory=dict)
    waits: Mapping[str, unmet.Wait] = field(default_factory=dict)
    stalled: Mapping[str, int] = field(default_factory=dict)
    kept: Mapping[str, frozenset[str]] = field(default_factory=dict)
    passed_over: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """By entry."""
    replacing: Mapping[str, Replacing] = field(default_factory=dict)
    """By pool. The empty name stands for the groups that are in none."""
    trying: trials.Trying = field(default_factory=trials.Trying)
    choices: machines.Choices = field(default_factory=machines.Choices)
    preview: Preview = field(default_factory=Preview)

    @property
    def spare(self) -> set[str]:
        return {name for each in self.replacing.values() for name in each.setbacks.spare}


@dataclass(frozen=True, slots=True)
class Plan:
    facts: Facts = field(default_factory=Facts)
    memory: Memory = field(default_factory=Memory)
    problems: Mapping[str, Sequence[Problem]] = field(default_factory=dict)
    """By group id."""
    lines: Sequence[tuple[int, str]] = ()
    """What has just happened, for the log. Each has its level."""
    is_timed: bool = False
    """It may change although the facts do not."""
    notices: Sequence[Notice] = ()
    """What has just happened to nodes that are being replaced."""

    @property
    def groups(self) -> Mapping[str, GroupPlan]:
        """By id, in order."""
        return self.memory.groups


def plan(facts: Facts, memory: Memory, now: float) -> Plan:
    """The same arguments give the same plan, and its memory fed back changes nothing."""
    lines, notices = list[tuple[int, str]](), list[Notice]()
    # Floors depend on two things that are known only after them. Those seldom change.
    for _ in range(_MOST_PASSES):
        result = _Pass(facts, memory, now).run(lines, notices)
        before, memory = memory, result.memory
        if (memory.stalled, memory.spare) == (before.stalled, before.spare):
            break
    return result


class _Pass:
    """Each stage replaces the plans of the groups that it has a say in."""

    def __init__(self, facts: Facts, memory: Memory, now: float) -> None:
        self._facts, self._before, self._now = facts, memory, now
        self._groups: dict[str, GroupPlan] = {}
        self._members = defaultdict[str, list[str]](list)
        """By the key of their entry or pool."""
        self._room = defaultdict[str, Room](Room)
        """By pool, what its limits leave."""
        self._floored: set[str] = set()
        self._made: list[str] = []

    def run(self, lines: list[tuple[int, str]], notices: list[Notice]) -> Plan:
        facts, before, now = self._facts, self._before, self._now
        backoffs = self._prospects()
        alone = dict(self._groups)
        self._update(machines.under_their_bases(alone, self._made, facts))
        rooms = self._budgets()
        kept = {
            key: names
            for key, each in alone.items()
            if each.health.unusable
            if (names := floors.to_keep(each, before.groups.get(key), before.kept.get(key, _NONE)))
        }
        # Until all the groups are known, the first to appear would get the others' shares.
        passed_over = self._floors(kept) if facts.is_ready else {}
        replacing = self._replacements(backoffs, notices) if facts.is_ready else {}
        trying = self._trials(lines)
        choices = self._machines(backoffs)
        for name in facts.pools:
            self._update(budgets.balanced(self._of(pool_key(name)), rooms.get(name, Room())))

        floored = {key: self._groups[key] for key in sorted(self._floored)}
        waits = unmet.waits_of(floored, before.waits, now, facts.loops)
        stalled = unmet.stalled_of(floored, waits, before.stalled, now, facts.loops)
        problems = {k: [*e.problems] for k, e in alone.items() if e.health.facts.refusals.times}
        for key, each in floored.items():
            if key in waits or each.unusable:
                problems.setdefault(key, []).extend(unmet.problems_of(each, waits.get(key), now))
        memory = Memory(
            self._groups,
            alone,
            backoffs,
            waits,
            stalled,
            kept,
            passed_over,
            replacing,
            trying,
            choices,
            self._preview(backoffs, lines),
        )
        is_timed = bool(
            waits or facts.hosts is not None or facts.trials or choices.is_timed
        ) or any(each.prospects.obstacle or each.health.due < math.inf for each in alone.values())
        return Plan(facts, memory, problems, lines, is_timed, notices)

    def _prospects(self) -> Backoffs:
        facts, before, now = self._facts, self._before, self._now
        is_called, healths, changed = facts.is_called(now), {}, []
        for key, own in facts.groups.items():
            old = last.health if (last := before.alone.get(key)) else None
            time = own.provided.options.max_node_provision_time or facts.provision_time
            healths[key] = health = assess(own, old, time, now, is_called=is_called)
            if health is not old:
                changed.append((health, old))
        backoffs, obstacles = back_off(
            before.backoffs, list(healths.values()), changed, facts.first_backoff, now
        )
        obstacles = dict.fromkeys(before.stalled, STALLED) | obstacles
        for key, health in healths.items():
            last, obstacle = before.alone.get(key), obstacles.get(key)
            is_same = last and last.health is health and last.prospects.obstacle == obstacle
            pause = facts.pause_of(health.facts.provided), facts.pauses is None
            is_same = is_same and last and (last.pause, last.may_be_paused) == pause
            if not (last and is_same) or health.facts.refusals.times:
                last = plan_alone(health, obstacle, facts)
            self._groups[key] = last
            if last.group.base:
                self._made.append(key)
            elif facts.requests:
                self._members[last.group.entry].append(key)
            if last.group.pool in facts.pools:
                self._members[pool_key(last.group.pool)].append(key)
        return backoffs

    def _budgets(self) -> dict[str, Room]:
        rooms = {}
        for name, pool in self._facts.pools.items():
            if pool.caps:
                groups, room = budgets.under_limits(
                    pool, self._of(pool_key(name)), self._facts.unread
                )
                self._update(groups)
                rooms[name] = self._room[name] = room
        return rooms

    def _floors(self, kept: Mapping[str, frozenset[str]]) -> dict[str, frozenset[str]]:
        """Each is placed by itself, and a group's highest share counts."""
        passed_over: dict[str, frozenset[str]] = {}
        pools = {pool_key(name): pool for name, pool in self._facts.pools.items()}
        for request in self._requests():
            nodes, owner = request.nodes, request.owner
            if request.group_id:
                groups = [each for each in [self._groups.get(request.group_id)] if each]
            else:
                groups = self._of(owner)
            if not groups:
                continue
            if pool := pools.get(owner):
                slots = list(floors.pool_slots(groups, nodes, self._before.spare))
                nodes = pool.capped(nodes)
            else:
                slots, ids = floors.entry_slots(
                    groups, nodes, self._before.passed_over.get(owner, _NONE)
                )
                passed_over[owner] = passed_over.get(owner, _NONE) | ids
            floor = Floor(nodes, request.reason, Source.POOL_MIN if pool else Source.SIGNAL)
            shares = floors.place(nodes, slots, self._room[groups[0].group.pool])
            self._floored.update(each.group.id for each in groups)
            for before, after in floors.with_shares(groups, shares, floor, kept):
                group, claimed = after.group, floors.claimed(after) - floors.claimed(before)
                self._room[group.pool] = self._room[group.pool].less(group, claimed)
                self._groups[after.group.id] = after
        return passed_over

    def _requests(self) -> Iterator[FloorRequest]:
        """Entries' come first, since a pool's floor can be met by the nodes that those hold."""
        keys = {pool_key(name) for name in self._facts.pools}
        yield from (each for each in self._facts.requests if each.owner not in keys)
        for name, pool in self._facts.pools.items():
            if pool.min:
                reason = f"pool {name}: its share of the min of {pool.min}"
                yield FloorRequest(pool_key(name), pool.min, reason)
        yield from (each for each in self._facts.requests if each.owner in keys)

    def _replacements(self, backoffs: Backoffs, notices: list[Notice]) -> dict[str, Replacing]:
        facts, before, after = self._facts, self._before.replacing, {}
        if facts.hosts is None and not any(each.job for each in before.values()):
            return {name: each.at_rest() for name, each in before.items()}
        scopes = defaultdict[str, list[str]](list)
        for key, each in self._groups.items():
            scopes[each.group.pool].append(key)
        for name, keys in scopes.items():
            pool, now = facts.pools.get(name, Pool(name)), Moment(self._now, facts.loops)
            groups = {key: self._groups[key] for key in keys}
            scope = Scope(pool, groups, self._groups, self._room[name], backoffs, facts, now)
            step = Step(scope, before.get(name) or Replacing())
            for plan in step.run():
                last = self._groups.get(plan.group.id)
                claimed = floors.claimed(plan) - (floors.claimed(last) if last else 0)
                self._room[plan.group.pool] = self._room[plan.group.pool].less(plan.group, claimed)
                self._groups[plan.group.id] = plan
            after[name] = step.replacing
            notices += step.notices
        return after

    def _preview(self, backoffs: Backoffs, lines: list[tuple[int, str]]) -> Preview:
        facts, groups = self._facts, self._groups
        if not (facts.dry_run and facts.is_ready) or facts.hosts is None:
            return Preview(told=self._before.preview.told)
        now = Moment(self._now, facts.loops)
        scope = Scope(Pool(""), groups, groups, Room(), backoffs, facts, now)
        return preview.step(scope, self._before.preview, lines)

    def _trials(self, lines: list[tuple[int, str]]) -> trials.Trying:
        def has_room(plan: GroupPlan) -> bool:
            return self._room[plan.group.pool].of(plan.group) > 0

        before, facts = self._before.trying, self._facts
        changed, trying, news = trials.step(self._groups, has_room, before, facts, self._now)
        self._update(changed)
        lines += news
        return trying

    def _machines(self, backoffs: Backoffs) -> machines.Choices:
        facts, before, now = self._facts, self._before, self._now
        if not (self._made or any(pool.machines for pool in facts.pools.values())):
            return machines.Choices()
        rooms = {name: self._room[name] for name in facts.pools}
        options = machines.options_in(self._groups, rooms, backoffs, before.choices, facts, now)
        changed, choices = machines.step(
            self._groups, before.groups, options, before.choices, facts, now
        )
        self._update(changed)
        return choices

    def _of(self, key: str) -> list[GroupPlan]:
        return [self._groups[each] for each in self._members[key]]

    def _update(self, groups: Iterable[GroupPlan]) -> None:
        self._groups |= {each.group.id: each for each in groups}
