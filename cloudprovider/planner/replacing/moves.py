"""What to buy for nodes that have to go: nothing if their pods fit elsewhere, or else their like.

Another group of the pool stands in only if their own has no room or no stock, and only if it is
no worse: it has the priority, and costs no more.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cloudprovider.kubernetes.hosts import taken_by
from cloudprovider.planner.machines.options import Option
from cloudprovider.planner.prospects import Obstacle
from cloudprovider.planner.replacing.landing import Landing, Place, useful
from cloudprovider.planner.replacing.scope import Member, Scope
from cloudprovider.planner.replacing.targets import NEEDS_ROOM, Targets
from cloudprovider.problems import Problem

_MOST_FOR_ONE = 8
"""New nodes for one old one."""
_MOST_TRIED = 6
_MOST_TOGETHER = 10  # The autoscaler removes no more at a time, by default.
UNFIT = Problem(
    "",
    "pods that its group's new nodes would not hold",
    "Compare their needs with `migscaler template`. A regional MIG promises no zone",
    code="unfit",
)
_BELOW_FLOOR = Problem("", "a floor that is not met", "`migscaler why` its group", code="floor")


class Move(NamedTuple):
    old: tuple[Member, ...] = ()
    machines: Mapping[str, int] = {}
    """How many to buy, by group id."""
    receivers: frozenset[str] = frozenset()
    """The keys of the places that it counts on, where that has been worked out."""


class Mover:
    """`places` are the nodes that may take pods, the roomiest first.

    If it is to go `upwards`, a node's like will not do, but only a higher priority.
    """

    def __init__(
        self, scope: Scope, targets: Targets, places: Sequence[Place], upwards: bool
    ) -> None:
        self._scope, self._targets, self._places, self._upwards = scope, targets, places, upwards

    def together(self, due: Sequence[Member], most: int) -> tuple[Move, dict[str, Problem]]:
        """The first few that can go, and by id why others that were tried cannot."""
        move, problems = Move(), {}
        for member in due:
            if len(move.old) == min(most, _MOST_TOGETHER):
                break
            found = self._with(move, member)
            if isinstance(found, Move):
                move = found
            elif move.old:
                break  # It may do by itself, in the next round.
            else:
                problems[member.id] = found
        return move, problems

    def _with(self, move: Move, member: Member) -> Move | Problem:
        old = (*move.old, member)
        places = useful(self._places, (each.host.pods for each in old))
        if self._will_do(Move(old, move.machines), places):
            return Move(old, move.machines)
        problem = None
        for option, most_cost in self._options_for(member):
            found = self._targets.obstacle(option.group) or self._added(
                Move(old, move.machines), option, most_cost, places
            )
            if isinstance(found, Move):
                return found
            problem = problem or found
            if problem.code not in (NEEDS_ROOM, Obstacle.STOCK_OUT, UNFIT.code):
                break
        if not self._scope.keeps_floors(old, {member.plan.group.id: _MOST_FOR_ONE}):
            return _BELOW_FLOOR
        return problem or UNFIT

    def _added(
        self, move: Move, option: Option, most_cost: float, places: Sequence[Place]
    ) -> Move | Problem:
        """Beside others, a node gets one new one at most. More would only be wasted."""
        for count in range(1, 2 if len(move.old) > 1 else _MOST_FOR_ONE + 1):
            machines = Counter(move.machines) + Counter({option.group.id: count})
            if count * option.group.hourly_price > most_cost:
                break
            if self._will_do(larger := Move(move.old, machines), places):
                return self._targets.shortage(machines) or larger
        return UNFIT

    def _will_do(self, move: Move, places: Sequence[Place]) -> bool:
        if not self._scope.keeps_floors(move.old, move.machines):
            return False
        new = self._targets.places(move.machines, move.old)
        return Landing([e.host.pods for e in move.old], [*new, *places]).receivers() is not None

    def _options_for(self, member: Member) -> Iterator[tuple[Option, float]]:
        """Each with the most that its new nodes may cost."""
        group, targets = member.plan.group, self._targets
        if self._upwards:
            higher = (e for e in targets.better_than(group) if e.group.priority > group.priority)
            yield from ((each, math.inf) for each in self._likeliest(higher, member))
            return
        if own := targets.own(member):
            yield own, math.inf
        most_cost = member.price if own else math.inf
        others = (
            each
            for each in (targets.sound if group.pool else ())
            if each is not own and each.room and each.group.priority >= group.priority
            if each.group.hourly_price <= most_cost
        )
        yield from ((each, most_cost) for each in self._likeliest(others, member))

    def _likeliest(self, options: Iterable[Option], member: Member) -> list[Option]:
        """By what enough of their nodes would cost, and then in its own zone."""
        wanted, ranked = taken_by(member.host.pods), []
        for each in options:
            place = self._targets.place(each, [member])
            if all(place.admits(e) and not e.needs.lacking(place.free) for e in member.host.pods):
                shares = (n / place.free[k] for k, n in wanted.items() if place.free.get(k, 0) > 0)
                cost = math.ceil(max(shares, default=1)) * each.group.hourly_price
                is_elsewhere = each.group.zone != member.plan.group.zone
                ranked.append((not each.room, each.tier, cost, is_elsewhere, each.group.id, each))
        return [each[-1] for each in sorted(ranked)[:_MOST_TRIED]]
