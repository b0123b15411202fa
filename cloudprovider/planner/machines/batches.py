"""Chooses what to buy for the waiting pods: which machines, how many, and in what order.

The best packing is not the best purchase. Nobody tells the scheduler of it, so a small pod takes
the node that was meant for a large one, and another node is then bought for that. So a purchase is
judged by what a simulated scheduler makes of it in several scenarios, with the cost of the pods
that it leaves over. Which nodes come first matters much, so a batch may wait for the one before.

1. Take the batch of equal machines that the scheduler fills best for its price, until no pod is
   left. Do that a few times, with the pods' worth shaken.
2. Change the best purchase a little, again and again, and keep what is no dearer.
3. Drop each wait that saves next to nothing.

Like the packing, the search is bounded by a count of steps, and equal inputs give equal results.
"""

import itertools
import math
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cloudprovider.planner.machines.scheduler import Scheduler
from cloudprovider.planner.packing import Load, Puzzle

# Tuned with the bill's benchmark.
STEPS = 900_000
_SHARE_FOR_ROUNDS = 0.3
_MOST_ROUNDS = 12
_MOST_IDLE_TRIES = 1500
_MOST_SCENARIOS = 24
_STEPS_A_SCENARIO = 400
"""For each pod. With many pods, chance matters less and each scenario costs more."""
_BATCH_COST = 0.004
"""Of the pods' worth. Each batch may need a new group, and may have to wait."""
_WAIT_COST = 0.005
"""Likewise: the least that a wait must save."""
_LEFT_OVER_COST = 1.05
"""Times their price. Such pods wait for a second round of machines."""
_STRANDED_COST = 10
_WASTE = 1.08  # What many pods cost, over their worth.


class Batch(NamedTuple):
    machine: int
    nodes: int
    waits: bool = True
    """It is to be bought only once the earlier ones are well on their way."""


Batches = tuple[Batch, ...]


class _Scenario(NamedTuple):
    together: int
    """How many nodes appear at once."""
    delays: Sequence[float]
    starts: Sequence[float]
    """Places in the scheduler's queue."""
    is_per_arrival: bool
    """It is at another of those for each arrival, and not only after each wait."""

    def arrivals(self, batches: Batches) -> Iterator[tuple[list[int], float]]:
        """Their machines, with the start. Each group takes its own time, as does each node."""
        rounds = itertools.accumulate(each.waits for each in batches)
        delays, count, starts = self.delays, len(self.delays), itertools.cycle(self.starts)
        order = sorted(
            (number, delays[machine % count] + delays[(machine * 31 + n + 1) % count], machine)
            for number, (machine, size, _) in zip(rounds, batches, strict=True)
            for n in range(size)
        )
        for _, nodes in itertools.groupby(order, key=lambda each: each[0]):
            start = next(starts)
            while some := [machine for *_, machine in itertools.islice(nodes, self.together)]:
                yield some, next(starts) if self.is_per_arrival else start


def batches_for(
    puzzle: Puzzle, queue: Sequence[int], most_nodes: float, steps: int = STEPS
) -> Batches:
    """In order. `queue` has each pod's kind, and some machine must hold each."""
    return _Search(puzzle, queue, most_nodes, steps).run() if queue else ()


class _Search:
    def __init__(self, puzzle: Puzzle, queue: Sequence[int], most_nodes: float, steps: int) -> None:
        self._puzzle, self._pods = puzzle, Load(Counter(queue))
        self._most_nodes, self._began, self._steps = most_nodes, puzzle.steps, steps
        self._nodes = list(zip(puzzle.rooms, puzzle.most, strict=True))
        self._prices = [each.price for each in puzzle.machines]
        self._random, self._scheduler = random.Random(0), Scheduler(puzzle, queue)
        self._overhead = _BATCH_COST * _worth_of(self._pods, puzzle.worth)
        count = min(steps // (len(queue) * _STEPS_A_SCENARIO), _MOST_SCENARIOS)
        self._scenarios = [self._scenario(n) for n in range(max(count, 2))]
        self._fullest = max(self._first_loads(self._pods, puzzle.worth).values())
        """The most that the pods on one node are worth."""
        self._costs: dict[Batches, float] = {}
        self._least = math.inf

    def run(self) -> Batches:
        worth = self._puzzle.worth
        best = min((self._greedy(worth), *self._of_one_machine()), key=self._cost)
        for _ in range(_MOST_ROUNDS):
            if not self._has_steps(_SHARE_FOR_ROUNDS):
                break
            shaken = {kind: each * self._random.uniform(0.7, 1.3) for kind, each in worth.items()}
            best = min(best, self._greedy(shaken), key=self._cost)
        idle = 0
        while self._has_steps(1) and idle < _MOST_IDLE_TRIES:
            other = self._changed(best)
            saving = self._cost(best) - self._cost(other)
            idle = 0 if saving > 1e-9 else idle + 1
            best = other if saving > -1e-9 else best
        return self._without_idle_waits(best)

    def _without_idle_waits(self, batches: Batches) -> Batches:
        saving = _WAIT_COST * _worth_of(self._pods, self._puzzle.worth)
        cost = self._cost(batches)
        for index, batch in enumerate(batches):
            sooner = (*batches[:index], batch._replace(waits=False), *batches[index + 1 :])
            if not index or (
                self._has_steps(1.5) and self._judge(sooner, cost + saving) < cost + saving
            ):
                batches = sooner
        return batches

    def _scenario(self, number: int) -> _Scenario:
        """Counting on the queue's order gains little where it holds, and loses much elsewhere."""
        delays, starts = ([self._random.random() for _ in range(101)] for _ in range(2))
        if number % 3 == 1:
            starts[0] = 0.0
        return _Scenario((1, 1, 2, 1, 4)[number % 5], delays, starts, number % 3 == 2)

    def _has_steps(self, share: float) -> bool:
        return self._puzzle.steps - self._began < self._steps * share

    def _of_one_machine(self) -> Iterator[Batches]:
        """The likeliest few. Their order of arrival cannot matter."""
        total, found = self._puzzle.total(self._pods), []
        for machine, (room, most) in enumerate(self._nodes):
            if most.keys() >= self._pods.keys():
                shares = [part / has for part, has in zip(total, room, strict=True) if part]
                shares += [count / most[kind] for kind, count in self._pods.items()]
                found.append((math.ceil(max(shares)) * self._prices[machine], machine))
        for price, machine in sorted(found)[: min(len(self._scenarios) // 2, 5)]:
            yield (Batch(machine, round(price / self._prices[machine])),)

    def _greedy(self, worth: Mapping[int, float]) -> Batches:
        left, batches = dict(self._pods), list[Batch]()
        while left and (most := self._most_nodes - sum(each.nodes for each in batches)) > 0:
            machine, count, left = self._best_batch(left, worth, most)
            batches.append(Batch(machine, count))
        return _merged(batches)

    def _best_batch(
        self, left: Load, worth: Mapping[int, float], most: float
    ) -> tuple[int, int, Load]:
        """Its machine, its count and the pods that it leaves."""
        first = self._first_loads(left, worth)
        # Under a limit on nodes, each must take its part of the pods.
        least = min(_worth_of(left, worth) / most, max(first.values()))
        likely = sorted(
            (machine for machine, held in first.items() if held and held >= least * 0.999),
            key=lambda machine: -first[machine] / (self._prices[machine] + self._overhead / 8),
        )
        best: tuple[float, int, int, Load] | None = None
        began = self._puzzle.steps
        for machine in likely[:8]:
            for merit, count, rest in self._growing(machine, left, worth, most):
                if not best or merit > best[0]:
                    best = merit, machine, count, dict(rest)
            if self._puzzle.steps - began > self._steps / 5:
                break
        assert best
        return best[1:]

    def _first_loads(self, left: Load, worth: Mapping[int, float]) -> dict[int, float]:
        """By machine, what the pods on one such node are worth."""
        return {
            machine: _worth_of(self._scheduler.place(dict(left), [node]), worth)
            for machine, node in enumerate(self._nodes)
        }

    def _growing(
        self, machine: int, left: Load, worth: Mapping[int, float], most: float
    ) -> Iterator[tuple[float, int, Load]]:
        """Ever larger batches, each with its worth for its price, while that has not fallen far."""
        rest, held, count, peak = dict(left), 0.0, 0, 0.0
        while count < most and (load := self._scheduler.place(rest, [self._nodes[machine]])):
            held, count = held + _worth_of(load, worth), count + 1
            merit = held / (count * self._prices[machine] + self._overhead)
            if merit < peak * 0.98:
                return
            peak = max(peak, merit)
            yield merit, count, rest

    def _changed(self, batches: Batches) -> Batches:
        chance, changed = self._random, list(batches)
        for _ in range(chance.choice((1, 1, 2, 3))):
            index, other = chance.randrange(len(changed)), chance.randrange(len(self._nodes))
            machine, count, _ = changed[index]
            match chance.randrange(7):
                case 0:
                    changed[index] = Batch(machine, count + chance.choice((-1, -1, 1)))
                case 1:
                    changed.insert(chance.randrange(len(changed)), changed.pop(index))
                case 2:
                    changed.insert(chance.randrange(len(changed) + 1), Batch(other, 1))
                case 3:
                    changed[index] = Batch(machine, 0)
                case way:  # Some or all of its nodes give way to others, for about their price.
                    some = count if way == 4 else chance.randint(1, max(count, 1))
                    new = max(round(some * self._prices[machine] / self._prices[other]), 1)
                    changed[index] = Batch(machine, count - some)
                    changed.insert(index + chance.randrange(2), Batch(other, new))
        return _merged(changed) or batches

    def _cost(self, batches: Batches) -> float:
        if batches not in self._costs:
            self._costs[batches] = cost = self._judge(batches, self._least)
            self._least = min(self._least, cost)
        return self._costs[batches]

    def _judge(self, batches: Batches, limit: float) -> float:
        """It may give up once that is above `limit`."""
        if (count := sum(each.nodes for each in batches)) > self._most_nodes:
            return math.inf
        cost = sum(self._prices[each.machine] * each.nodes + self._overhead for each in batches)
        room = (self._most_nodes - count) * self._fullest
        for scenario in self._scenarios:
            if cost > limit + 1e-9:
                return math.inf
            left = dict(self._pods)
            for some, start in scenario.arrivals(batches):
                self._scheduler.place(left, [self._nodes[each] for each in some], start)
            if left:
                # Those for which the limit on nodes leaves no room would wait for good.
                stranded = max(_worth_of(left, self._puzzle.worth) - room, 0) * _STRANDED_COST
                later = self._price_of(left) * _LEFT_OVER_COST + self._overhead
                cost += (later + stranded) / len(self._scenarios)
        return cost

    def _price_of(self, left: Load) -> float:
        """A quick estimate: on one machine, on each kind's own, or packed with some waste."""
        puzzle = self._puzzle
        one = puzzle.cheapest_for(left, puzzle.total(left))
        apart, last = 0.0, dict[object, float]()
        for kind, count in left.items():
            holding = [
                (p, most[kind])
                for p, most in zip(self._prices, puzzle.most, strict=True)
                if kind in most
            ]
            apart += min(price * math.ceil(count / most) for price, most in holding)
            machines = id(puzzle.demands[kind].machines)
            last[machines] = max(holding[0][0], last.get(machines, 0))
        puzzle.steps += len(left) * len(self._prices) // 3
        packed = _worth_of(left, puzzle.worth) * _WASTE + sum(last.values())
        return min(apart, packed, math.inf if one is None else self._prices[one])


def _worth_of(load: Load, worth: Mapping[int, float]) -> float:
    return sum(worth[kind] * count for kind, count in load.items())


def _merged(batches: Sequence[Batch]) -> Batches:
    alike = itertools.groupby((e for e in batches if e.nodes > 0), key=lambda each: each.machine)
    return tuple(Batch(machine, sum(each.nodes for each in some)) for machine, some in alike)
