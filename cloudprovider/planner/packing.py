"""Finds machines that hold some pods at nearly the lowest cost. Equal inputs give equal results.

Taking the best machine for the largest pod, again and again, leaves awkward remainders and misses
pods that complement each other. An integer program finds both, but takes a large solver and has no
bound on its time. So this is a search, bounded by a count of steps and not by the clock:

1. Each kind of pod has a worth: at first, its share of the machine that holds it most cheaply.
2. The machine whose load is worth the most for its price is taken, until no pod is left.
3. Pods that ended on poor loads become worth more, so that the next round places them earlier.
4. Last, a few nodes at a time are emptied and packed again, and kept if they then cost less.
"""

import heapq
import math
import random
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from operator import le
from typing import NamedTuple

from cloudprovider.model import Resources

# Tuned with `make bench ARGS=packing`.
_STEPS = 600_000
_SHARE_FOR_ROUNDS = 0.4
_MOST_ROUNDS = 40
_MOST_IDLE_TRIES = 400
_NODES_AT_ONCE = (2, 2, 3, 3, 4, 6)


class Demand(NamedTuple):
    """Pods that are alike."""

    requests: Resources
    """Of one. To count towards a node's limit on pods, it has `pods` too."""
    pods: int
    machines: Collection[str] | None = None
    """The names of the only ones that will do."""
    most_on_a_node: int | None = None


class MachineOption(NamedTuple):
    name: str
    price: float
    """Above zero."""
    room: Resources
    """What a node has for these pods."""


class Packing(NamedTuple):
    nodes: Sequence[tuple[MachineOption, Mapping[int, int]]]
    """Each with how many pods it holds, by the index of their demand."""
    unplaced: Sequence[int]
    """The indexes of the demands that no machine holds."""

    @property
    def cost(self) -> float:
        return sum((machine.price for machine, _ in self.nodes), 0.0)


Load = dict[int, int]
"""How many pods, by the index of their demand."""


class _Node(NamedTuple):
    machine: int
    load: Load


def pack(
    demands: Sequence[Demand], machines: Sequence[MachineOption], effort: float = 1.0
) -> Packing:
    search = _Search(demands, machines, _STEPS * effort)
    wanted = {kind: each.pods for kind, each in enumerate(demands) if each.pods}
    placeable = {kind: count for kind, count in wanted.items() if kind in search.worth}
    nodes = search.improved(search.best_of_rounds(placeable))
    placed = [(search.machines[each.machine], each.load) for each in nodes]
    return Packing(placed, sorted(wanted.keys() - placeable.keys()))


class Puzzle:
    """Pods and machines as whole numbers, with CPU and memory first. Each is known by its index."""

    def __init__(self, demands: Sequence[Demand], machines: Sequence[MachineOption]) -> None:
        others = {name for each in demands for name in each.requests} - {"cpu", "memory"}
        self.demands, self._names = demands, ("cpu", "memory", *sorted(others))
        self.sizes = [
            tuple(math.ceil(e.requests.get(n, 0) * 1000) for n in self._names) for e in demands
        ]
        self.steps = 0
        """The work that has been done on it."""
        self.machines: list[MachineOption] = []
        """The cheapest first, without any that a cheaper one can always stand in for."""
        self.rooms: list[tuple[int, ...]] = []
        self.most: list[Load] = []
        """For each machine, how many pods of each kind it holds by themselves."""
        for machine in sorted(machines, key=lambda each: (each.price, each.name)):
            room, most = self.measure(machine)
            if most and not any(
                all(map(le, room, other)) and most.keys() <= kinds.keys()
                for other, kinds in zip(self.rooms, self.most, strict=True)
            ):
                self.machines.append(machine)
                self.rooms.append(room)
                self.most.append(most)
        self.worth: dict[int, float] = {}
        """Of each kind of pod that some machine holds."""
        for machine, most in zip(self.machines, self.most, strict=True):
            for kind, count in most.items():
                self.worth[kind] = min(machine.price / count, self.worth.get(kind, math.inf))

    def measure(self, machine: MachineOption) -> tuple[tuple[int, ...], Load]:
        """Its room, and the most of each kind that it holds."""
        room = tuple(max(int(machine.room.get(name, 0) * 1000), 0) for name in self._names)
        return room, {
            kind: count
            for kind, each in enumerate(self.demands)
            if each.machines is None or machine.name in each.machines
            if (count := _how_many(self.sizes[kind], room, each.most_on_a_node or 2**31))
        }

    def cheapest_for(self, load: Load, size: Sequence[int]) -> int | None:
        """The machine, if one holds it all. `size` is the load's total."""
        self.steps += len(self.rooms) // 2
        for machine, (room, most) in enumerate(zip(self.rooms, self.most, strict=True)):
            if all(map(le, size, room)) and all(n <= most.get(k, 0) for k, n in load.items()):
                return machine
        return None

    def total(self, load: Load) -> list[int]:
        parts = ([part * count for part in self.sizes[kind]] for kind, count in load.items())
        return [sum(each) for each in zip(*parts, strict=True)] or [0] * len(self._names)


class _Search(Puzzle):
    def __init__(
        self, demands: Sequence[Demand], machines: Sequence[MachineOption], most_steps: float
    ) -> None:
        super().__init__(demands, machines)
        self._random, self._most_steps = random.Random(0), most_steps

    def best_of_rounds(self, pods: Load) -> list[_Node]:
        best = nodes = self._greedy(pods, self.worth)
        for _ in range(_MOST_ROUNDS):
            if self.steps > self._most_steps * _SHARE_FOR_ROUNDS:
                break
            self._correct_worth(nodes, pods)
            nodes = self._greedy(pods, self.worth)
            best = min(best, nodes, key=self._cost)
        return best

    def improved(self, nodes: list[_Node]) -> list[_Node]:
        idle, chance = 0, self._random
        while nodes and self.steps < self._most_steps and idle < _MOST_IDLE_TRIES:
            # Of a few nodes, the poorest is the likeliest to gain.
            some = chance.sample(range(len(nodes)), min(len(nodes), 8))
            poorest = min(some, key=lambda index: self._merit(nodes[index], self.worth))
            chosen = {poorest, *some[: chance.choice(_NODES_AT_ONCE) - 1]}
            old = [nodes[index] for index in sorted(chosen)]
            pods = sum((Counter(each.load) for each in old), Counter[int]())
            new = self._greedy(pods, {k: self.worth[k] * chance.uniform(0.7, 1.3) for k in pods})
            saving = self._cost(old) - self._cost(new)
            idle = 0 if saving > 1e-9 else idle + 1
            if saving > -1e-9:  # An equal packing may lead to a better one.
                nodes = [each for index, each in enumerate(nodes) if index not in chosen] + new
        return nodes

    def _greedy(self, pods: Mapping[int, int], worth: Mapping[int, float]) -> list[_Node]:
        """At each step it also tries to end with one machine for all that is left."""
        left, nodes = dict(pods), list[_Node]()
        orders = [self._orders(machine, left, worth) for machine in range(len(self.machines))]
        # A machine's load only gets poorer as pods go, so one that was behind need not be tried.
        queue = [(-math.inf, machine) for machine in range(len(self.machines))]
        total, spent, ending = self.total(left), 0.0, (math.inf, 0, list[_Node]())
        while left:
            if (last := self.cheapest_for(left, total)) is not None:
                option = spent + self.machines[last].price, len(nodes), [_Node(last, dict(left))]
                ending = min(ending, option, key=lambda each: each[0])
            node = self._best_node(queue, orders, left, worth)
            size = self.total(node.load)
            node = _Node(self.cheapest_for(node.load, size) or 0, node.load)
            # One less, so that the last of them may give way to an ending.
            times = max(min(left[kind] // count for kind, count in node.load.items()) - 1, 1)
            nodes += [node] * times
            spent += self.machines[node.machine].price * times
            total = [whole - part * times for whole, part in zip(total, size, strict=True)]
            for kind, count in node.load.items():
                left[kind] -= count * times
                if not left[kind]:
                    del left[kind]
        return nodes[: ending[1]] + ending[2] if ending[0] < spent else nodes

    def _best_node(
        self,
        queue: list[tuple[float, int]],
        orders: Sequence[tuple[list[int], list[int]]],
        left: Load,
        worth: Mapping[int, float],
    ) -> _Node:
        fresh: dict[int, _Node] = {}
        while (machine := queue[0][1]) not in fresh:
            fresh[machine] = node = _Node(machine, self._fill(machine, orders[machine], left))
            heapq.heapreplace(queue, (-self._merit(node, worth), machine))
        return fresh[machine]

    def _orders(
        self, machine: int, kinds: Iterable[int], worth: Mapping[int, float]
    ) -> tuple[list[int], list[int]]:
        """Those that take more of its CPU than of its memory, and the rest. The best is last."""
        cpu, memory = (max(each, 1) for each in self.rooms[machine][:2])
        orders: tuple[list[int], list[int]] = [], []
        for kind in sorted((e for e in kinds if e in self.most[machine]), key=worth.__getitem__):
            size = self.sizes[kind]
            orders[size[0] * memory < size[1] * cpu].append(kind)
        self.steps += len(orders[0]) + len(orders[1])
        return orders

    def _fill(self, machine: int, orders: tuple[list[int], list[int]], left: Load) -> Load:
        """Takes pods from whichever order uses the resource of which more is free."""
        whole, most, load = self.rooms[machine], self.most[machine], Load()
        for order in orders:
            while order and order[-1] not in left:
                order.pop()
        free, ends = list(whole), [len(order) for order in orders]
        while ends[0] or ends[1]:
            self.steps += 1
            side = int(not ends[0] or (bool(ends[1]) and free[0] * whole[1] < free[1] * whole[0]))
            kind = orders[side][ends[side] - 1]
            size = self.sizes[kind]
            if kind not in left or size[0] > free[0] or size[1] > free[1]:
                ends[side] -= 1
            elif fit := _how_many(size, free, min(left[kind], most[kind]) - load.get(kind, 0)):
                count = max(fit // 3, 1) if ends[1 - side] else fit
                load[kind] = load.get(kind, 0) + count
                free = [has - part * count for has, part in zip(free, size, strict=True)]
                self.steps += 4
            else:
                ends[side] -= 1
        return load

    def _correct_worth(self, nodes: Sequence[_Node], pods: Load) -> None:
        paid = dict.fromkeys(pods, 0.0)
        for node in nodes:
            merit = self._merit(node, self.worth)
            for kind, count in node.load.items():
                paid[kind] += count / merit
        for kind, count in pods.items():
            self.worth[kind] *= paid[kind] / count * self._random.uniform(0.95, 1.05)

    def _merit(self, node: _Node, worth: Mapping[int, float]) -> float:
        return sum(worth[k] * n for k, n in node.load.items()) / self.machines[node.machine].price

    def _cost(self, nodes: Iterable[_Node]) -> float:
        return sum(self.machines[each.machine].price for each in nodes)


def _how_many(size: Sequence[int], room: Sequence[int], most: int) -> int:
    return min([most, *(has // part for has, part in zip(room, size, strict=True) if part)])
