"""When to try a failed background read again.

A fixed wait would do for one group. But one missing permission or one outage fails them all, and
their retries would then use up our own rate limit and the project's. A growing wait is frugal, but
slow to notice the cure. So reads that keep failing alike take turns, and when one of them works,
all the others are due at once.
"""

import threading
from collections.abc import Hashable

_SHORTEST_WAIT = 5.0
_SPACING = 0.5


class SharedBackoff:
    """A `kind` is whatever reads that fail alike have in common. Any thread may call."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last_tries: dict[Hashable, float] = {}
        self._recovered: set[Hashable] = set()

    def next_try(self, kind: Hashable, now: float, *, is_first: bool) -> float:
        if is_first:  # It may be a passing fault, which should not queue behind lasting ones.
            return now + _SHORTEST_WAIT
        with self._lock:
            when = max(now + _SHORTEST_WAIT, self._last_tries.get(kind, now) + _SPACING)
            self._last_tries[kind] = when
            return when

    def note_recovery(self, kind: Hashable) -> None:
        with self._lock:
            self._last_tries.pop(kind, None)
            self._recovered.add(kind)

    def take_recoveries(self) -> set[Hashable]:
        """The kinds of failure from which a read has recovered since the last call."""
        with self._lock:
            recovered, self._recovered = self._recovered, set()
            return recovered
