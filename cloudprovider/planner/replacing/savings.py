"""Finds nodes whose pods can run for clearly less, and the machines for that.

Packing the whole pool anew finds the lowest bill, but the scheduler would not follow that packing,
and every pod would move. So this looks for small moves that surely land. A few nodes give way to
the room that others have, to one new machine, or to the few that the packing finds.

A move's *gain* is what it saves beyond a tenth of its nodes' price. The largest goes first, so that
pods do not get there in several steps. Each lowers the bill, so the moves come to an end.
"""

import itertools
import math
import random
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from operator import le
from typing import NamedTuple

from cloudprovider.kubernetes.hosts import Pods
from cloudprovider.kubernetes.scheduling import Workload
from cloudprovider.planner.machines.options import Option
from cloudprovider.planner.packing import Load, MachineOption, Puzzle, pack
from cloudprovider.planner.replacing.landing import Landing, Place, demand, room_for, useful
from cloudprovider.planner.replacing.moves import Move
from cloudprovider.planner.replacing.reasons import LEAST_SAVING
from cloudprovider.planner.replacing.scope import Member, Scope
from cloudprovider.planner.replacing.targets import Targets

# They bound one search. In a larger pool, each looks at other nodes.
MOST_NODES, _MOST_KINDS = 30, 200
_MOST_SEEDS, _MOST_TOGETHER, _MOST_PACKED, _MOST_CHECKED = 8, 8, 12, 40
_EFFORT = 0.02
_MOST_NEW, _MOST_SLACKENED, _MOST_MIXES = 6, 6, 30
_NODE_COST = 0.0005  # USD an hour, so that fewer nodes win a tie.

_Rank = tuple[int, int]
"""A group's priority, negated, and its place in `provisioning`. No pod moves to a higher one."""


class _Idea(NamedTuple):
    gain: float
    old: tuple[Member, ...]
    machines: tuple[str, ...]
    """A group's id for each."""


class Savings:
    """`places` are the pool's nodes that may take pods, and `options` the groups that may grow."""

    def __init__(
        self,
        scope: Scope,
        targets: Targets,
        options: Sequence[Option],
        members: Sequence[Member],
        places: Sequence[Place],
    ) -> None:
        self._scope, self._targets, self._places = scope, targets, places
        self._members = members = _sample(members, scope.now.loops)
        self._new = {each.group.id: targets.place(each, members) for each in options}
        self._options = {each.group.id: each for each in options}
        self._kinds: dict[tuple[Workload, _Rank], int] = {}
        self._loads = {each.id: self._load(each) for each in members}
        pods = [pod for pod, _ in self._kinds]
        self._machines = [
            MachineOption(key, self._cost([key]) + _NODE_COST, room_for(pods, each.free))
            for key, each in self._new.items()
        ]
        allowed = {rules: self._allowed(*rules) for rules in set(map(_rules, self._kinds))}
        self._demands = [demand(kind[0], 1, allowed[_rules(kind)]) for kind in self._kinds]
        self._puzzle = Puzzle(self._demands, self._machines)

    def avoided(self, move: Move) -> set[str]:
        """The nodes that should get none of its pods, which would then have to move again."""
        wasteful = {each.id for each in self._members if self._on_one((each,)).gain > 0}
        pods, rank = {*itertools.chain(*_drains(move.old))}, min(map(self._rank, move.old))
        return wasteful.union(
            key
            for key, each in self._scope.members.items()
            if any(not pod.needs.lacking(each.host.free) for pod in pods)
            if each.is_idle or each.plan.prospects.risk or self._rank(each) > rank
        )

    def best(self) -> Iterator[Move]:
        """Moves that share no node, the best first."""
        unique = {frozenset(each.id for each in some): some for some in self._likely_sets()}
        sets = [tuple(sorted(some, key=_drain_order)) for some in unique.values()]
        ideas = [self._on_one(each) for each in sets]
        by_promise = sorted(sets, key=self._promise, reverse=True)[:_MOST_PACKED]
        ideas += (idea for each in by_promise for idea in self._others(each))
        ideas += (self._idea(each, self._with_slack(each)) for each in by_promise[:_MOST_SLACKENED])
        used = set[str]()
        for idea in sorted((e for e in ideas if e.gain > 0), key=_merit)[:_MOST_CHECKED]:
            ids = {each.id for each in idea.old}
            if used.isdisjoint(ids) and (move := self._checked(idea, used)):
                used |= ids | move.receivers
                yield move

    def for_all(self, allowance: float) -> Move | None:
        """For just these nodes, with new ones that cost this much an hour at most."""
        old = tuple(sorted(self._members, key=_drain_order))
        slack = self._idea(old, self._with_slack(old))
        ideas = sorted((self._on_one(old), slack, *self._others(old)), key=_merit)
        within = (e for e in ideas if e.gain > -math.inf and self._cost(e.machines) <= allowance)
        return next(filter(None, (self._checked(each, ()) for each in within)), None)

    def _likely_sets(self) -> Iterator[tuple[Member, ...]]:
        """Each node, and what the most wasteful ones grow into by adding the best next one."""
        yield from ((each,) for each in self._members)
        if 1 < len(self._members) <= _MOST_TOGETHER:
            yield tuple(self._members)
        for seed in sorted(self._members, key=lambda e: -self._promise((e,)))[:_MOST_SEEDS]:
            some: tuple[Member, ...] = (seed,)
            while len(some) < min(len(self._members), _MOST_TOGETHER):
                ids = {each.id for each in some}
                larger = [(*some, each) for each in self._members if each.id not in ids]
                gain, some = max(((self._on_one(e).gain, e) for e in larger), key=lambda e: e[0])
                if gain == -math.inf:
                    yield max(larger, key=self._promise)
                    break
                yield some

    def _on_one(self, old: tuple[Member, ...]) -> _Idea:
        return self._idea(old, self._cheapest(self._total(old)))

    def _others(self, old: tuple[Member, ...]) -> Iterator[_Idea]:
        """On several machines, or on the room that there is and what else that needs."""
        yield self._idea(old, self._packed(self._total(old)))
        taken, left = Landing(_drains(old), self._staying(old, ())).packed()
        if taken and not any(
            self._would_go(key, self._as_load(pods, old)) for key, pods in taken.items()
        ):
            yield self._idea(old, self._cheapest(self._as_load(left, old)))

    def _as_load(self, pods: Pods, old: Sequence[Member]) -> Load:
        """Some of these nodes' pods. Of equal ones, those of the best rank."""
        ranks = sorted(set(map(self._rank, old)))
        keys = {pod: next((pod, r) for r in ranks if (pod, r) in self._kinds) for pod in pods}
        return {self._kinds[keys[pod]]: count for pod, count in pods.items()}

    def _would_go(self, key: str, more: Load) -> bool:
        """Whether a node that has taken more pods would be the next to be replaced."""
        if key not in self._loads:
            return False
        load = Counter(self._loads[key]) + Counter(more)
        return self._idea((self._scope.members[key],), self._cheapest(load)).gain > 0

    def _checked(self, idea: _Idea, used: Collection[str]) -> Move | None:
        machines = Counter(self._nearest(key, idea.old) for key in idea.machines)
        if _is_prepaid(idea.old) or not self._scope.keeps_floors(idea.old, machines):
            return None
        members = self._scope.members
        for others in ((), self._staying(idea.old, used)):
            if (receivers := self._landing(idea.old, machines, others)) is not None:
                # To fill a node that would have gone is as dear as to buy it.
                kept = (members[key] for key in receivers if key in members)
                is_worthwhile = sum(e.price for e in kept if e.is_idle) <= max(idea.gain, 0)
                return Move(idea.old, machines, frozenset(receivers)) if is_worthwhile else None
        return None

    def _nearest(self, key: str, old: Sequence[Member]) -> str:
        """The same machine in the old nodes' zone, so that the zones stay as they are."""
        first, zones = self._options[key].group, Counter(each.plan.group.zone for each in old)
        kinds = self._total(old)
        twins = (
            each
            for each in self._options.values()
            if each.group.hourly_price <= first.hourly_price
            if each.group.template.allocatable == first.template.allocatable
            if all(self._takes(each.group.id, kind) >= self._takes(key, kind) for kind in kinds)
        )
        return min(twins, key=lambda e: (e.tier, -zones[e.group.zone], not e.exists)).group.id

    def _takes(self, key: str, kind: int) -> bool:
        return key in (self._demands[kind].machines or ())

    def _staying(self, old: Sequence[Member], used: Collection[str]) -> list[Place]:
        gone = {*used, *(each.id for each in old)}
        rank, most = min(map(self._rank, old)), allowance_for(old)
        places = [
            place
            for place, own_rank, idle_price in self._takers
            if place.key not in gone and own_rank <= rank and idle_price <= most
        ]
        return useful(places, _drains(old))

    @cached_property
    def _takers(self) -> list[tuple[Place, _Rank, float]]:
        """The places that are not at risk. Each with its price, if it would otherwise go."""
        members = ((each, self._scope.members[each.key]) for each in self._places)
        return [
            (place, self._rank(member), member.price * member.is_idle)
            for place, member in members
            if not member.plan.prospects.risk
        ]

    def _cheapest(self, load: Load) -> tuple[str, ...] | None:
        if not load:
            return ()
        found = self._puzzle.cheapest_for(load, self._puzzle.total(load))
        return None if found is None else (self._puzzle.machines[found].name,)

    def _with_slack(self, old: tuple[Member, ...]) -> tuple[str, ...] | None:
        """The best packing seldom lands. So it tries a few equal machines and one other."""
        puzzle, load, found = self._puzzle, self._total(old), list[tuple[float, tuple[str, ...]]]()
        total = puzzle.total(load)
        most = allowance_for(old) - max(self._on_one(old).gain, 0)
        for main, count in itertools.product(range(len(puzzle.rooms)), range(1, _MOST_NEW)):
            price = puzzle.machines[main].price * count
            rest = [part - has * count for part, has in zip(total, puzzle.rooms[main], strict=True)]
            others = (
                (price + each.price, (puzzle.machines[main].name,) * count + (each.name,))
                for other, each in enumerate(puzzle.machines)
                if price + each.price < most and all(map(le, rest, puzzle.rooms[other]))
                if all(kind in puzzle.most[main] or kind in puzzle.most[other] for kind in load)
            )
            found += (
                itertools.islice(others, 3) if price < most and max(rest, default=0) > 0 else ()
            )
        found = sorted({(price, tuple(sorted(names))) for price, names in found})
        # The dearer ones have more slack, and are looked at ever more sparsely.
        for index in sorted({int(len(found) * (n / _MOST_MIXES) ** 2) for n in range(_MOST_MIXES)}):
            if found and self._landing(old, Counter(found[index][1]), ()) is not None:
                return found[index][1]
        return None

    def _landing(
        self, old: Sequence[Member], machines: Mapping[str, int], others: Sequence[Place]
    ) -> set[str] | None:
        new = [
            self._new[k]._replace(key=f"{k} {n}")
            for k, count in machines.items()
            for n in range(count)
        ]
        return Landing(_drains(old), [*new, *others]).receivers()

    def _packed(self, load: Load) -> tuple[str, ...] | None:
        demands = [self._demands[kind]._replace(pods=count) for kind, count in load.items()]
        packing = pack(demands, self._puzzle.machines, _EFFORT)
        is_usable = not packing.unplaced and len(packing.nodes) <= _MOST_NEW
        return tuple(each.name for each, _ in packing.nodes) if is_usable else None

    def _idea(self, old: tuple[Member, ...], machines: tuple[str, ...] | None) -> _Idea:
        if machines is None:
            return _Idea(-math.inf, old, ())
        return _Idea(allowance_for(old) - self._cost(machines), old, machines)

    def _promise(self, old: Sequence[Member]) -> float:
        """A rough gain, if each pod were on the machine that suits it best."""
        worth = self._puzzle.worth
        return allowance_for(old) - sum(worth.get(k, 0) * n for k, n in self._total(old).items())

    def _cost(self, machines: Iterable[str]) -> float:
        return sum(self._options[key].group.hourly_price for key in machines)

    def _total(self, old: Iterable[Member]) -> Load:
        total = Counter[int]()
        for each in old:
            total.update(self._loads[each.id])
        return total

    def _load(self, member: Member) -> Load:
        kinds, rank = self._kinds, self._rank(member)
        return {kinds.setdefault((e, rank), len(kinds)): n for e, n in member.host.pods.items()}

    def _rank(self, member: Member) -> _Rank:
        own = self._targets.own(member)
        return -member.plan.group.priority, own.tier.provisioning if own else 0

    def _allowed(self, pod: Workload, rank: _Rank) -> frozenset[str]:
        return frozenset(
            key
            for key, each in self._options.items()
            if (each.tier.negated_priority, each.tier.provisioning) <= rank
            and self._new[key].admits(pod)
        )


def allowance_for(old: Iterable[Member]) -> float:
    """The most USD an hour that may take their place. A saving of just a tenth counts."""
    return sum(each.price for each in old) * (1 - LEAST_SAVING) * (1 + 1e-9)


def _sample(members: Sequence[Member], seed: int) -> list[Member]:
    """Half are the emptiest for their price, and the rest are drawn by lot."""

    def waste(member: Member) -> float:
        free, whole = member.host.free, member.host.node.allocatable
        shares = (free.get(name, 0) / (whole.get(name) or 1) for name in ("cpu", "memory"))
        return member.price * float(sum(shares))

    in_order, half = sorted(members, key=waste, reverse=True), MOST_NODES // 2
    rest = random.Random(seed).sample(in_order[half:], len(in_order[half:]))
    some, kinds = list[Member](), set[Workload]()
    for member in (*in_order[:half], *rest[:half]):
        if not some or len(kinds.union(member.host.pods)) <= _MOST_KINDS:
            some.append(member)
            kinds.update(member.host.pods)
    return some


def _rules(kind: tuple[Workload, _Rank]) -> tuple[Workload, _Rank]:
    """All of it that decides which groups will do, whatever their size."""
    (pod, rank), sizes = kind, ("cpu", "memory")
    requests = tuple(each for each in pod.needs.requests if each[0] not in sizes)
    return Workload(pod.needs._replace(requests=requests)), rank


def _is_prepaid(old: Sequence[Member]) -> bool:
    """A machine in a reservation is paid for in any case."""
    counts = Counter(each.plan.group.id for each in old)
    return any(
        (prepaid := e.plan.group.supply.prepaid)
        and counts[e.plan.group.id] > e.plan.running - prepaid
        for e in old
    )


def _merit(idea: _Idea) -> tuple[float, int, int]:
    """Lower is better. Of equal gains, the one that evicts less and buys less."""
    pods = sum(sum(each.host.pods.values()) for each in idea.old)
    return -round(idea.gain, 9) if idea.gain > -math.inf else math.inf, pods, len(idea.machines)


def _drain_order(member: Member) -> tuple[float, str]:
    """The largest pods first, while there is the most room."""
    return -float(
        max((dict(e.needs.requests).get("cpu", 0) for e in member.host.pods), default=0)
    ), member.id


def _drains(old: Iterable[Member]) -> list[Pods]:
    return [each.host.pods for each in old]
