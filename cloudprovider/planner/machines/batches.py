"""Chooses what to buy for the waiting pods: which machines, how many, and in what order.

The best packing is not the best purchase. Nobody tells the scheduler of it, so a small pod takes
the node that was meant for a large one, and another node is then bought for that. So each purchase
is judged by what a simulated scheduler makes of it, with the cost of the pods that it leaves over:

1. Take the batch of equal machines that the scheduler fills best for its price, until no pod is
   left. Do that a few times, with the pods' worth shaken.
2. Change the best purchase a little, again and again, and keep what is no dearer.

Nodes may appear one by one or together, so a purchase is judged under both. Like the packing, the
search is bounded by a count of steps, and equal inputs give equal results.
"""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cloudprovider.planner.machines.scheduler import Node, Scheduler
from cloudprovider.planner.packing import Load, Puzzle

# Tuned with `make bench ARGS=packing`.
STEPS = 700_000
_SHARE_FOR_ROUNDS = 0.3
_MOST_ROUNDS = 12
_MOST_IDLE_TRIES = 1500
_BATCH_COST = 0.004
"""Of the pods' worth. Each batch takes one of the autoscaler's loops, and may need a new group."""
_LEFT_OVER_COST = 1.2
"""Times their price. Such pods wait for a second round of machines."""


class Batch(NamedTuple):
    machine: int
    nodes: int


def batches_for(
    puzzle: Puzzle, scheduler: Scheduler, pods: Load, most_nodes: float, steps: int = STEPS
) -> list[Batch]:
    """In the order in which to buy them. Some machine of the puzzle must hold each of the pods."""
    return _Search(puzzle, scheduler, pods, most_nodes, steps).run() if pods else []


class _Search:
    def __init__(
        self, puzzle: Puzzle, scheduler: Scheduler, pods: Load, most_nodes: float, steps: int
    ) -> None:
        self._puzzle, self._scheduler, self._pods = puzzle, scheduler, pods
        self._most_nodes, self._began, self._steps = most_nodes, puzzle.steps, steps
        self._nodes = list(zip(puzzle.rooms, puzzle.most, strict=True))
        self._prices = [each.price for each in puzzle.machines]
        self._random = random.Random(0)
        self._overhead = _BATCH_COST * _worth_of(pods, puzzle.worth)
        self._costs: dict[tuple[Batch, ...], float] = {}

    def run(self) -> list[Batch]:
        best, worth = self._greedy(self._puzzle.worth), self._puzzle.worth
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
        return best

    def _has_steps(self, share: float) -> bool:
        return self._puzzle.steps - self._began < self._steps * share

    def _greedy(self, worth: Mapping[int, float], start: Sequence[Batch] = ()) -> list[Batch]:
        left, batches = dict(self._pods), list(start)
        for machine, count in start:
            for _ in range(count):
                self._scheduler.place(left, [self._nodes[machine]])
        while left and (most := self._most_nodes - sum(each.nodes for each in batches)) > 0:
            batch, left = self._best_batch(left, worth, most)
            batches.append(batch)
        return _merged(batches)

    def _best_batch(
        self, left: Load, worth: Mapping[int, float], most: float
    ) -> tuple[Batch, Load]:
        """With the pods that it leaves."""
        first = {
            machine: _worth_of(self._scheduler.place(dict(left), [node]), worth)
            for machine, node in enumerate(self._nodes)
        }
        # Under a limit on nodes, each must take its part of the pods.
        whole = _worth_of(left, worth)
        least = min(whole / most, max(first.values()))
        likely = sorted(
            (machine for machine, held in first.items() if held and held >= least * 0.999),
            key=lambda machine: -first[machine] / (self._prices[machine] + self._overhead / 8),
        )
        best: tuple[float, Batch, Load] | None = None
        began = self._puzzle.steps
        for machine in likely[:8]:
            for merit, batch, rest in self._growing(machine, left, worth, most):
                if not best or merit > best[0]:
                    best = merit, batch, dict(rest)
            if self._puzzle.steps - began > self._steps / 5:
                break
        assert best
        return best[1:]

    def _growing(
        self, machine: int, left: Load, worth: Mapping[int, float], most: float
    ) -> Iterator[tuple[float, Batch, Load]]:
        """Ever larger batches, each with its worth for its price, while that has not fallen far."""
        rest, held, count, peak = dict(left), 0.0, 0, 0.0
        while count < most and (load := self._scheduler.place(rest, [self._nodes[machine]])):
            held, count = held + _worth_of(load, worth), count + 1
            merit = held / (count * self._prices[machine] + self._overhead)
            if merit < peak * 0.98:
                return
            peak = max(peak, merit)
            yield merit, Batch(machine, count), rest

    def _changed(self, batches: Sequence[Batch]) -> list[Batch]:
        chance, changed = self._random, list(batches)
        for _ in range(chance.choice((1, 1, 2, 3))):
            index = chance.randrange(len(changed))
            machine, count = changed[index]
            other = chance.randrange(len(self._nodes))
            match chance.randrange(6):
                case 0:
                    changed[index] = Batch(machine, count + chance.choice((-1, 1)))
                case 1:
                    changed.insert(chance.randrange(len(changed)), changed.pop(index))
                case 2:
                    changed.insert(chance.randrange(len(changed) + 1), Batch(other, 1))
                case way:  # Some or all of its nodes give way to others, for about their price.
                    some = count if way == 3 else chance.randint(1, max(count, 1))
                    new = max(round(some * self._prices[machine] / self._prices[other]), 1)
                    changed[index] = Batch(machine, count - some)
                    changed.insert(index + chance.randrange(2), Batch(other, new))
        return _merged(changed) or list(batches)

    def _cost(self, batches: Sequence[Batch]) -> float:
        if (key := tuple(batches)) not in self._costs:
            self._costs[key] = self._judge(batches)
        return self._costs[key]

    def _judge(self, batches: Sequence[Batch]) -> float:
        if sum(each.nodes for each in batches) > self._most_nodes:
            return math.inf
        price = sum(self._prices[machine] * count for machine, count in batches)
        price += self._overhead * len(batches)
        if price > min(self._costs.values(), default=math.inf):
            return math.inf
        by_batch = [[self._nodes[machine]] * count for machine, count in batches]
        nodes = [node for some in by_batch for node in some]
        ways = ((0.45, [[node] for node in nodes]), (0.45, by_batch), (0.1, [nodes]))
        is_full = len(nodes) == self._most_nodes
        return price + sum(odds * self._left_over(way, is_full) for odds, way in ways)

    def _left_over(self, arrivals: Sequence[Sequence[Node]], is_full: bool) -> float:
        left = dict(self._pods)
        for nodes in arrivals:
            self._scheduler.place(left, nodes)
        if not left:
            return 0.0
        one = self._puzzle.cheapest_for(left, self._puzzle.total(left))
        cost = max(_worth_of(left, self._puzzle.worth), 0 if one is None else self._prices[one])
        return (cost * _LEFT_OVER_COST + self._overhead) * (10 if is_full else 1)


def _worth_of(load: Load, worth: Mapping[int, float]) -> float:
    return sum(worth[kind] * count for kind, count in load.items())


def _merged(batches: Sequence[Batch]) -> list[Batch]:
    merged: list[Batch] = []
    for machine, count in (each for each in batches if each.nodes > 0):
        before = merged.pop().nodes if merged and merged[-1].machine == machine else 0
        merged.append(Batch(machine, before + count))
    return merged
