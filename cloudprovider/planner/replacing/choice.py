"""Chooses the next nodes to replace, and what to buy for them.

Nodes that have to go come first. Then come those on a lower priority, and last the savings.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from cloudprovider.kubernetes.marks import Reason
from cloudprovider.planner.machines.options import Option
from cloudprovider.planner.replacing import reasons
from cloudprovider.planner.replacing.landing import TOLERANCE, Landing, Place, places_in, useful
from cloudprovider.planner.replacing.moves import UNFIT, Move, Mover
from cloudprovider.planner.replacing.orders import Order
from cloudprovider.planner.replacing.savings import MOST_NODES, Savings, allowance_for
from cloudprovider.planner.replacing.scope import Member, Scope
from cloudprovider.planner.replacing.targets import Targets
from cloudprovider.problems import Problem

_MOST_TRIED = 20


class Choice(NamedTuple):
    """Nodes are known by their instances' ids."""

    old: Mapping[str, Reason] = {}
    """Those to replace next."""
    allowance: float = math.inf
    machines: Mapping[str, int] = {}
    """To buy for them, by group id."""
    named: Mapping[str, Reason] = {}
    """All that `move_back` and `cheaper` would replace."""
    avoided: frozenset[str] = frozenset()
    problems: Mapping[str, Problem] = {}
    """Why others cannot be replaced now, although they could be drained."""
    searched: Mapping[Reason | None, tuple[object, "Choice"]] = {}
    """The last searches for savings, each after its inputs."""


class Chooser:
    """`halted` is as for `Targets`. The nodes in `refused` are not to be tried again yet."""

    def __init__(
        self,
        scope: Scope,
        due: Mapping[str, Reason],
        halted: Collection[str],
        refused: Collection[str],
    ) -> None:
        self._scope, self._due, self._halted, self._refused = scope, due, halted, refused
        self._is_open = scope.pool.name not in scope.facts.closed
        self._searched: dict[Reason | None, tuple[object, Choice]] = {}
        self._betters: dict[str, list[Option]] = {}

    def choose(self, last: Choice) -> Choice:
        self._searched = dict(last.searched)
        return self._choose(last.problems)._replace(searched=self._searched)

    def _choose(self, before: Mapping[str, Problem]) -> Choice:
        """The nodes that had a problem before are tried last."""
        due, scope = self._due, self._scope
        wanted = (k for k, reason in due.items() if self._is_open or reason is Reason.BY_HAND)
        members = sorted(self._free(wanted), key=lambda each: each.id in before)
        named = dict.fromkeys(self._worse, Reason.MOVE_BACK)
        places = places_in(scope.hosts, {*due, *reasons.due_soon(scope), *named})
        problems = {key: each for key, each in before.items() if key in due}
        if members and scope.pool.replace.cheaper:  # Or their pods would move a second time.
            urgent = [each for each in members if due[each.id] is due[members[0].id]]
            if (found := self._saving(urgent, None)).old:
                return found._replace(old={k: due[k] for k in found.old}, named={}, problems={})
        for some in (members, self._on_lower_priorities()):
            mover = Mover(
                scope, self._targets, places, self._better if some is not members else None
            )
            move, tried = mover.together(some[:_MOST_TRIED], scope.pool.replace.at_once)
            problems |= tried
            if move.old:
                old = {each.id: due.get(each.id, Reason.MOVE_BACK) for each in move.old}
                problems = {key: each for key, each in problems.items() if key not in old}
                lower = {each.id: Reason.MOVE_BACK for each in self._on_lower_priorities()}
                return Choice(old, math.inf, move.machines, lower, frozenset(named), problems)
        found = self._for_cost()
        lower = dict.fromkeys(problems.keys() - due.keys(), Reason.MOVE_BACK)
        return found._replace(
            named={**lower, **found.named}, problems={**problems, **found.problems}
        )

    def purchase(
        self,
        old: Sequence[Member],
        allowance: float,
        planned: Mapping[str, int],
        places: Sequence[Place],
    ) -> list[Order] | Problem:
        """What these nodes' pods need beside those places."""
        scope, targets = self._scope, self._targets
        move: Move | None = Move(tuple(old), planned)
        if planned and self._still_holds(Move(tuple(old), planned), places):
            problem = None
        elif allowance < math.inf:
            is_cheaper = scope.pool.replace.cheaper
            options = [e for e in self._options(None if is_cheaper else old) if e.room]
            move = Savings(scope, targets, options, old, places).for_all(allowance)
            problem = targets.shortage(move.machines) if move else UNFIT
        else:
            better = None if old[0].id in self._due else self._better
            move, problems = Mover(scope, targets, places, better).together(old, len(old))
            problem = None if move.old else problems[old[0].id]
        if problem or not move:
            return problem or UNFIT
        return [Order.new(targets.all[k].group, n, scope) for k, n in move.machines.items()]

    def _still_holds(self, move: Move, places: Sequence[Place]) -> bool:
        targets, drains = self._targets, [each.host.pods for each in move.old]
        if not all(
            k in targets.all and not targets.obstacle(targets.all[k].group) for k in move.machines
        ):
            return False
        places = [*targets.places(move.machines, move.old), *useful(places, drains)]
        lands = Landing(drains, places).receivers(TOLERANCE) is not None
        return lands and not targets.shortage(move.machines)

    def _for_cost(self) -> Choice:
        scope, keys, found = self._scope, self._scope.pool.replace, Choice()
        others = scope.members.keys() - self._due.keys()
        if worse := self._free(self._old_enough):
            found = self._saving(worse, Reason.MOVE_BACK)
        if keys.cheaper and not found.old:
            since = scope.now.time - keys.after
            steady = [e for e in self._free(sorted(others)) if e.host.changed <= since]
            later = self._saving(steady, Reason.CHEAPER) if steady else Choice()
            named, problems = {**later.named, **found.named}, {**found.problems, **later.problems}
            found = later._replace(named=named, problems=problems)
        return found if self._is_open else found._replace(old={})

    def _saving(self, members: Sequence[Member], reason: Reason | None) -> Choice:
        """In a steady pool, the last result stands."""
        scope = self._scope
        members = [each for each in members if each.price]
        options = self._options(members if reason is Reason.MOVE_BACK else None)
        worse = self._worse if reason is Reason.MOVE_BACK else ()
        pool = {key: each.host for key, each in scope.members.items()}
        places = places_in(pool, {*self._due, *reasons.due_soon(scope), *worse})
        sample = scope.now.loops if len(members) > MOST_NODES else 0
        floors = [each.limits.minimum for each in scope.groups.values()]
        inputs = [each[:2] for each in members], options, places, worse, floors, sample
        if reason not in self._searched or self._searched[reason][0] != inputs:
            found = self._search(members, reason or Reason.CHEAPER, options, places)
            self._searched[reason] = inputs, found._replace(avoided=found.avoided.union(worse))
        return self._searched[reason][1]

    def _search(
        self,
        members: Sequence[Member],
        reason: Reason,
        options: Sequence[Option],
        places: Sequence[Place],
    ) -> Choice:
        scope, targets = self._scope, self._targets
        named, problems = dict[str, Reason](), dict[str, Problem]()
        first, avoided = Move(), set[str]()
        # The second search only tells what a limit prevents.
        with_room = [each for each in options if each.room]
        for some in [with_room] + [options] * (len(with_room) < len(options)) if members else ():
            savings = Savings(scope, targets, some, members, places)
            for move in savings.best():
                ids = [each.id for each in move.old]
                named |= dict.fromkeys(ids, reason)
                if problem := targets.shortage(move.machines):
                    problems |= dict.fromkeys(ids, problem)
                elif not first.old:
                    first, avoided = move, savings.wasteful()
            if first.old:
                break
        old = {each.id: named[each.id] for each in first.old}
        avoided = avoided.union(named) - first.receivers
        return Choice(
            old, allowance_for(first.old), first.machines, named, frozenset(avoided), problems
        )

    def _options(self, better_than: Sequence[Member] | None) -> list[Option]:
        """With `better_than`, only those that beat the group of one of these nodes."""
        if better_than is None:
            return self._targets.sound
        found = {e.group.id: e for member in better_than for e in self._better(member)}
        return list(found.values())

    def _better(self, member: Member) -> list[Option]:
        group = member.plan.group
        if group.id not in self._betters:
            sound = self._targets.sound
            self._betters[group.id] = [e for e in sound if reasons.is_better(e.group, group)]
        return self._betters[group.id]

    def _on_lower_priorities(self) -> list[Member]:
        return [
            each
            for each in self._free(self._old_enough if self._is_open else ())
            if any(e.group.priority > each.plan.group.priority for e in self._better(each))
        ]

    def _free(self, ids: Iterable[str]) -> list[Member]:
        """Those that may be tried now."""
        members = (self._scope.members[key] for key in ids if key not in self._refused)
        return [each for each in members if not each.blocker and not each.host.is_draining]

    @cached_property
    def _worse(self) -> list[str]:
        """The nodes of the groups that `move_back` is to empty."""
        members = self._scope.members.items() if self._scope.pool.move_back else ()
        return [key for key, each in members if key not in self._due and self._better(each)]

    @cached_property
    def _old_enough(self) -> list[str]:
        """A younger one may be for a short burst, and go by itself."""
        limit = self._scope.now.time - (self._scope.pool.move_back or 0)
        return [key for key in self._worse if self._scope.hosts[key].created <= limit]

    @cached_property
    def _targets(self) -> Targets:
        scope = self._scope
        return Targets(scope, self._halted, scope.pool.move_back or scope.facts.first_backoff)
