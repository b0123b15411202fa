"""Where Kubernetes' scheduler would put the waiting pods, as new nodes appear.

It knows nothing of a packing. It takes the pods in the order of its queue, and gives each to the
emptiest node that holds it. Pods that are alike go in their order, so a count says which are left.
"""

import bisect
import heapq
from collections.abc import Sequence
from operator import le, sub

from cloudprovider.planner.packing import Load, Puzzle

Node = tuple[Sequence[int], Load]
"""An empty one, as `Puzzle.measure` gives it."""


class Scheduler:
    def __init__(self, puzzle: Puzzle, queue: Sequence[int]) -> None:
        """`queue` has each pod's kind."""
        self._puzzle, self._length = puzzle, len(queue)
        self.places: dict[int, list[int]] = {}
        """By kind, where its pods are in the queue."""
        for place, kind in enumerate(queue):
            self.places.setdefault(kind, []).append(place)

    def place(self, left: Load, nodes: Sequence[Node], start: float = 0.0) -> Load:
        """Takes pods out of `left` for nodes that appear together, and returns those.

        The scheduler goes round and round its queue. `start` is how far round it is, from 0 to 1.
        """
        length = self._length
        first = int(start * length)
        sizes, places, placed = self._puzzle.sizes, self.places, Load()
        queue = [((places[kind][-count] - first) % length, kind) for kind, count in left.items()]
        heapq.heapify(queue)
        emptiest = [(0.0, index) for index in range(len(nodes))]
        free, loads = [room for room, _ in nodes], [Load() for _ in nodes]
        steps = len(nodes)
        while queue:
            kind = queue[0][1]
            size = sizes[kind]
            for position, (_, index) in enumerate(emptiest):
                steps += 1
                has = loads[index].get(kind, 0)
                if all(map(le, size, free[index])) and has < nodes[index][1].get(kind, 0):
                    del emptiest[position]
                    break
            else:
                heapq.heappop(queue)
                continue
            steps += 3
            loads[index][kind], placed[kind] = has + 1, placed.get(kind, 0) + 1
            rest = free[index] = tuple(map(sub, free[index], size))
            whole = nodes[index][0]
            used = 2 - rest[0] / (whole[0] or 1) - rest[1] / (whole[1] or 1)
            bisect.insort(emptiest, (used, index))
            left[kind] -= 1
            if count := left[kind]:
                heapq.heapreplace(queue, ((places[kind][-count] - first) % length, kind))
            else:
                del left[kind]
                heapq.heappop(queue)
        self._puzzle.steps += steps
        return placed
