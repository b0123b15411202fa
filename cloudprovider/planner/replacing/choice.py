"""Chooses the next nodes to replace, and what to buy for them.

Nodes that have to go come first. Then come those on a lower priority, and last the savings.
"""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from cloudprovider.kubernetes.marks import Reason
from cloudprovider.planner.machines.options import Option
from cloudprovider.planner.replacing import reasons
from cloudprovider.planner.replacing.executor import Replacement
from cloudprovider.planner.replacing.landing import TOLERANCE, Landing, Place, useful
from cloudprovider.planner.replacing.moves import UNFIT, Move, Mover
from cloudprovider.planner.replacing.orders import Order
from cloudprovider.planner.replacing.savings import MOST_NODES, Savings, allowance_for
from cloudprovider.planner.replacing.scope import Member, Scope
from cloudprovider.planner.replacing.setbacks import Setbacks
from cloudprovider.planner.replacing.targets import Targets
from cloudprovider.problems import Problem

_MOST_TRIED = 20
_MOST_BETTER = 200


class Choice(NamedTuple):
    """Nodes are known by their instances' ids."""

    old: Mapping[str, Reason] = {}
    """Those to replace next."""
    allowance: float = math.inf
    machines: Mapping[str, int] = {}
    """To buy for them, by group id."""
    avoided: frozenset[str] = frozenset()
    named: Mapping[str, Reason] = {}
    """All that `move_back` and `cheaper` would replace."""
    problems: Mapping[str, Problem] = {}
    """Why others cannot be replaced now, although they could be drained. The latest are last."""
    searched: Mapping[Reason, tuple[object, "Choice"]] = {}
    """The last searches for savings, each after its inputs."""

    def or_else(self, later: "Choice") -> "Choice":
        """The later one's nodes, with what both have found."""
        problems = {k: e for k, e in self.problems.items() if k not in later.problems}
        problems = {k: e for k, e in {**problems, **later.problems}.items() if k not in later.old}
        return later._replace(named={**later.named, **self.named}, problems=problems)


class Chooser:
    def __init__(self, scope: Scope, due: Mapping[str, Reason], setbacks: Setbacks) -> None:
        self._scope, self._due, self._setbacks = scope, due, setbacks
        self._is_open = scope.pool.name not in scope.facts.closed
        self._searched: dict[Reason, tuple[object, Choice]] = {}
        self._turns: Mapping[str, int] = {}

    def choose(self, last: Choice) -> Choice:
        self._searched = dict(last.searched)
        self._turns = {key: turn for turn, key in enumerate(last.problems)}
        still = self._due.keys() | {each.id for each in self._outranked}
        found = Choice(problems={k: e for k, e in last.problems.items() if k in still})
        for step in (self._of_due, self._of_outranked, self._moving_back, self._cheaper):
            if (found := found.or_else(step())).old:
                break
        is_allowed = self._is_open or Reason.BY_HAND in found.old.values()
        return found._replace(old=found.old if is_allowed else {}, searched=self._searched)

    def purchase(self, job: Replacement, places: Sequence[Place]) -> list[Order] | Problem:
        """What the job's nodes need beside those places."""
        scope, old = self._scope, tuple(self._scope.members[key] for key in job.old)
        is_back = Reason.MOVE_BACK in job.old.values()
        targets = self._back_targets if is_back else self._targets
        found: Move | Problem = Move(old, job.planned)
        if job.planned and _still_lands(Move(old, job.planned), targets, places):
            pass
        elif job.allowance < math.inf:
            options = [e for e in (self._better(old) if is_back else targets.sound) if e.room]
            found = Savings(scope, targets, options, old, places).for_all(job.allowance) or UNFIT
        else:
            move, problems = Mover(scope, targets, places, is_back).together(old, len(old))
            found = move if move.old else problems[old[0].id]
        if isinstance(found, Problem):
            return found
        orders = [Order.new(targets.all[k].group, n, scope) for k, n in found.machines.items()]
        return targets.shortage(found.machines) or orders

    def _of_due(self) -> Choice:
        due = self._due
        wanted = (key for key, reason in due.items() if self._is_open or reason is Reason.BY_HAND)
        members = self._in_turn(self._free(wanted))
        if members and self._scope.pool.replace.cheaper:  # Or their pods would move a second time.
            reason = due[members[0].id]
            found = self._saving([each for each in members if due[each.id] is reason], reason)
            if found.old:
                return found._replace(named={}, problems={})
        return self._one_for_one(members, self._targets) if members else Choice()

    def _of_outranked(self) -> Choice:
        if not (members := self._in_turn(self._outranked)):
            return Choice()
        named = dict.fromkeys((each.id for each in members), Reason.MOVE_BACK)
        return self._one_for_one(members, self._back_targets)._replace(named=named)

    def _moving_back(self) -> Choice:
        return self._saving(self._ready_to_move_back, Reason.MOVE_BACK)

    def _cheaper(self) -> Choice:
        scope = self._scope
        others = (key for key in scope.members if key not in self._due)
        steady = (key for key in others if self._is_steady(key))
        return self._saving(
            self._free(steady) if scope.pool.replace.cheaper else (), Reason.CHEAPER
        )

    def _one_for_one(self, members: Sequence[Member], targets: Targets) -> Choice:
        scope, is_back = self._scope, targets is not self._targets
        places = scope.places({*self._due, *reasons.due_soon(scope), *self._worse})
        mover = Mover(scope, targets, places, is_back)
        move, problems = mover.together(members[:_MOST_TRIED], scope.pool.replace.at_once)
        old = {each.id: self._due.get(each.id, Reason.MOVE_BACK) for each in move.old}
        return Choice(old, math.inf, move.machines, frozenset(self._worse), problems=problems)

    def _saving(self, members: Iterable[Member], reason: Reason) -> Choice:
        """In a steady pool, the last result stands."""
        scope, is_back = self._scope, reason is Reason.MOVE_BACK
        if not (members := [each for each in members if each.price]):
            return Choice()
        targets = self._back_targets if is_back else self._targets
        options = self._better(members) if is_back else targets.sound
        places = scope.places({*self._due, *reasons.due_soon(scope), *self._worse})
        # A node whose pods still change may be the next to be replaced, or to be removed.
        places = [
            e for e in places if e.key in scope.members and (is_back or self._is_steady(e.key))
        ]
        sample = scope.now.loops if len(members) > MOST_NODES else 0
        floors = [each.limits.minimum for each in scope.groups.values()]
        inputs = [(e.instance, e.host) for e in members], options, places, floors, sample
        if reason not in self._searched or self._searched[reason][0] != inputs:
            self._searched[reason] = inputs, self._search(members, reason, targets, options, places)
        found = self._searched[reason][1]
        return found._replace(avoided=found.avoided.union(self._worse))

    def _search(
        self,
        members: Sequence[Member],
        reason: Reason,
        targets: Targets,
        options: Sequence[Option],
        places: Sequence[Place],
    ) -> Choice:
        named, problems = dict[str, Reason](), dict[str, Problem]()
        with_room = [each for each in options if each.room]
        for some in (with_room, options):  # The second only tells what a limit prevents.
            savings, first = Savings(self._scope, targets, some, members, places), None
            for move in savings.best():
                ids = [each.id for each in move.old]
                named |= dict.fromkeys(ids, reason)
                if problem := targets.shortage(move.machines):
                    problems |= dict.fromkeys(ids, problem)
                else:
                    first = first or move
            if first:
                old = {each.id: reason for each in first.old}
                avoided = frozenset(savings.avoided(first).union(named) - first.receivers)
                return Choice(
                    old, allowance_for(first.old), first.machines, avoided, named, problems
                )
            if len(with_room) == len(options):
                break
        return Choice(named=named, problems=problems)

    def _better(self, members: Iterable[Member]) -> list[Option]:
        """The groups that beat that of one of these nodes."""
        groups = {each.plan.group.id: each.plan.group for each in members}
        found: dict[str, Option] = {}
        for group in groups.values():
            if len(found) < _MOST_BETTER:
                better = itertools.islice(self._back_targets.better_than(group), _MOST_BETTER)
                found |= {each.group.id: each for each in better}
        return list(found.values())

    def _free(self, ids: Iterable[str]) -> list[Member]:
        """Those that may be tried now."""
        members = (self._scope.members[key] for key in ids if key not in self._refused)
        return [each for each in members if not each.blocker and not each.host.is_draining]

    def _in_turn(self, members: Iterable[Member]) -> list[Member]:
        """Those asked for come first, and then whichever has not been tried for the longest."""
        return sorted(members, key=lambda e: (not e.host.is_requested, self._turns.get(e.id, -1)))

    def _is_steady(self, key: str) -> bool:
        return (
            self._scope.hosts[key].changed <= self._scope.now.time - self._scope.pool.replace.after
        )

    @cached_property
    def _refused(self) -> Mapping[str, Problem]:
        return self._setbacks.refused(self._scope)

    @cached_property
    def _best_for(self) -> Mapping[str, Option]:
        """By the id of each group that `move_back` is to empty, the first that beats it."""
        plans = self._scope.groups.items() if self._scope.pool.move_back else ()
        best = ((k, self._back_targets.better_than(e.group)) for k, e in plans if e.running)
        return {key: option for key, some in best if (option := next(some, None))}

    @cached_property
    def _worse(self) -> list[str]:
        """Those groups' nodes."""
        members = self._scope.members.items() if self._best_for else ()
        return [k for k, e in members if e.plan.group.id in self._best_for and k not in self._due]

    @cached_property
    def _ready_to_move_back(self) -> list[Member]:
        """A younger node may be for a short burst, and go by itself."""
        limit = self._scope.now.time - (self._scope.pool.move_back or 0)
        return self._free(key for key in self._worse if self._scope.hosts[key].created <= limit)

    @cached_property
    def _outranked(self) -> list[Member]:
        return [
            each
            for each in self._ready_to_move_back
            if self._best_for[each.plan.group.id].group.priority > each.plan.group.priority
        ]

    @cached_property
    def _targets(self) -> Targets:
        return Targets(self._scope, self._setbacks.obstacle, self._scope.facts.first_backoff)

    @cached_property
    def _back_targets(self) -> Targets:
        """For these, the backoff after a failure is `move_back`."""
        return Targets(self._scope, self._setbacks.obstacle, self._scope.pool.move_back or 0)


def _still_lands(move: Move, targets: Targets, places: Sequence[Place]) -> bool:
    if any(k not in targets.all or targets.obstacle(targets.all[k].group) for k in move.machines):
        return False
    drains = [each.host.pods for each in move.old]
    places = [*targets.places(move.machines, move.old), *useful(places, drains)]
    return Landing(drains, places).receivers(TOLERANCE) is not None
