"""Spaces out the repeats of one action, so that two writers who disagree cannot flood a server."""

import math
import threading
from collections.abc import Hashable

from cachetools import TTLCache

from cloudprovider.runtime.clock import Clock


def doubled(first: float, times: int, longest: float) -> float:
    """`first * 2**times`, and at most `longest`."""
    try:
        return min(math.ldexp(first, times), longest)
    except OverflowError:
        return longest


class Damper:
    """Thread-safe. The wait after each repeat is twice the last, from `first` to `longest`."""

    def __init__(self, first: float, longest: float, clock: Clock) -> None:
        self._first, self._longest = first, longest
        self._clock = clock
        self._lock = threading.Lock()
        self._done = TTLCache[Hashable, tuple[float, int], float](
            math.inf, 2 * longest, clock.monotonic
        )

    def is_due(self, action: Hashable) -> bool:
        with self._lock:
            return self._done.get(action, (-math.inf, 0))[0] <= self._clock.monotonic()

    def note(self, action: Hashable) -> int:
        """It has been done. Returns how often it had been before, lately."""
        with self._lock:
            count = self._done.get(action, (0, 0))[1]
            wait = doubled(self._first, count, self._longest)
            self._done[action] = self._clock.monotonic() + wait, count + 1
            return count
