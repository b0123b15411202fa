"""Whether the pods of some nodes will surely find room on others.

That a packing exists is not enough. Evicted pods come back in any order, and the scheduler spreads
them, so a small one may take the room that a large one needed. So the drains are played through in
many scenarios, and every pod must land in each. One node that holds them all is proof enough.
"""

import itertools
import random
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from operator import le, sub
from typing import NamedTuple

from cloudprovider.kubernetes.hosts import Pods, taken_by
from cloudprovider.kubernetes.resources import accelerators_in
from cloudprovider.kubernetes.scheduling import Workload
from cloudprovider.model import NodeTemplate, Resources
from cloudprovider.planner.packing import Demand, MachineOption, Puzzle

TOLERANCE = 0.02
"""For a second look at a plan. With none, chance alone could fail what has just been bought."""
_FEWEST_SCENARIOS, _MOST_SCENARIOS, _STEPS = 12, 400, 40_000
_MOST_FOR_A_KIND = 24
"""Of the existing nodes, only the roomiest are looked at."""


class Place(NamedTuple):
    key: str
    node: NodeTemplate
    free: Resources

    def admits(self, pod: Workload) -> bool:
        """A pod that could run anywhere is not to keep a GPU's node running."""
        needs = pod.needs
        has_use = needs.selector or needs.affinity or accelerators_in(dict(needs.requests))
        return bool(has_use or not accelerators_in(self.node.capacity)) and needs.admits(self.node)


def useful(places: Sequence[Place], drains: Iterable[Pods]) -> list[Place]:
    """Those that hold some pod. `places` has the roomiest first."""
    found: dict[str, Place] = {}
    for kind in _all_of(drains):
        holding = (e for e in places if not kind.needs.lacking(e.free) and e.admits(kind))
        found |= {each.key: each for each in itertools.islice(holding, _MOST_FOR_A_KIND)}
    return list(found.values())


def demand(kind: Workload, count: int, places: Collection[str]) -> Demand:
    return Demand(taken_by({kind: 1}), count, places)


def room_for(kinds: Iterable[Workload], free: Resources) -> Resources:
    """A node has one of each thing that keeps pods apart."""
    ones = {e.apart: free.get(e.apart, Decimal(0)) + 1 for e in kinds if e.apart}
    return {**free, **ones}


class Landing:
    """`drains` has the pods of each node, in the order in which those are drained."""

    def __init__(self, drains: Sequence[Pods], places: Sequence[Place]) -> None:
        self._kinds, self._places = list(_all_of(drains)), places
        demands = [
            demand(kind, 1, {each.key for each in places if each.admits(kind)})
            for kind in self._kinds
        ]
        self._puzzle = puzzle = Puzzle(demands, [])
        options = (MachineOption(e.key, 1, room_for(self._kinds, e.free)) for e in places)
        self._rooms, self._whole, holds = [], [], []
        for option, place in zip(options, places, strict=True):
            room, most = puzzle.measure(option)
            self._rooms.append(room)
            self._whole.append(puzzle.measure(option._replace(room=place.node.allocatable))[0])
            holds.append(most)
        self._fitting = [
            [index for index, most in enumerate(holds) if kind in most]
            for kind in range(len(demands))
        ]
        numbers = {kind: number for number, kind in enumerate(self._kinds)}
        self._drains = [[numbers[e] for e in Counter(pods).elements()] for pods in drains]

    def receivers(self, tolerance: float = 0.0) -> set[str] | None:
        """The keys of the places that may get a pod. None unless all surely land.

        `tolerance` is the share of the scenarios that may fail.
        """
        pods, chance, used = Counter(itertools.chain(*self._drains)), random.Random(0), set[int]()
        if not pods:
            return set()
        for index in self._open_to(next(iter(pods)), self._rooms):
            is_admitted = all(index in self._fitting[kind] for kind in pods)
            if is_admitted and all(map(le, self._puzzle.total(pods), self._rooms[index])):
                return {self._places[index].key}
        affordable = _STEPS // (pods.total() * len(self._places) + 1)
        scenarios = min(max(affordable, _FEWEST_SCENARIOS), _MOST_SCENARIOS)
        allowed = int(scenarios * tolerance) if len(pods) > 1 else 0
        for scenario in range(scenarios if len(pods) > 1 else 1):
            allowed -= not self._lands(scenario, chance, used)
            if allowed < 0:
                return None
        return {self._places[index].key for index in used}

    def packed(self) -> tuple[dict[str, Pods], Pods]:
        """At best: by key, what each place takes, and the pods that are left over."""
        free, taken, left = list(self._rooms), dict[str, Counter[Workload]](), Counter[Workload]()
        for kind in sorted(itertools.chain(*self._drains), key=self._size, reverse=True):
            if open_ones := self._open_to(kind, free):
                free[open_ones[0]] = tuple(map(sub, free[open_ones[0]], self._puzzle.sizes[kind]))
                taken.setdefault(self._places[open_ones[0]].key, Counter())[self._kinds[kind]] += 1
            else:
                left[self._kinds[kind]] += 1
        return dict(taken), left

    def _lands(self, scenario: int, chance: random.Random, used: set[int]) -> bool:
        free = list(self._rooms)
        for kind in self._arrivals(scenario, chance):
            if not (open_ones := self._open_to(kind, free)):
                return False
            # The scheduler also weighs balance and spread, for which chance stands.
            is_random = scenario % 3 == 2
            index = chance.choice(open_ones) if is_random else self._emptiest(open_ones, free)
            free[index] = tuple(map(sub, free[index], self._puzzle.sizes[kind]))
            used.add(index)
        return True

    def _arrivals(self, scenario: int, chance: random.Random) -> Iterator[int]:
        for pods in self._drains:
            is_sorted = scenario % 4 == 0  # The smallest first is the likeliest to fail.
            yield from (
                sorted(
                    pods, key=lambda kind: self._size(kind) * chance.uniform(1, 1 + scenario / 50)
                )
                if is_sorted
                else chance.sample(pods, len(pods))
            )

    def _open_to(self, kind: int, free: Sequence[Sequence[int]]) -> list[int]:
        size = self._puzzle.sizes[kind]
        return [index for index in self._fitting[kind] if all(map(le, size, free[index]))]

    def _emptiest(self, indexes: Iterable[int], free: Sequence[Sequence[int]]) -> int:
        whole = self._whole
        return max(indexes, key=lambda n: sum(free[n][r] / (whole[n][r] or 1) for r in (0, 1)))

    def _size(self, kind: int) -> float:
        cpu, memory, *_ = self._puzzle.sizes[kind]
        return cpu + memory / 2**32


def _all_of(drains: Iterable[Pods]) -> dict[Workload, None]:
    return dict.fromkeys(itertools.chain(*drains))
