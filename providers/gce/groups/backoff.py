"""When to try a failed background read again.

A fixed wait would do for one group. But one missing permission or one outage fails them all, and
their retries would then use up the call budget and the project's rate limit. A growing wait is
frugal, but slow to notice the cure. So reads that keep failing alike take turns, and when one of
them works, all the others are due at once.
"""

import threading
from collections.abc import Hashable

_LEAST_WAIT = 5.0
_TURN = 0.5


class SharedBackoff:
    """A `trouble` is whatever reads that fail alike have in common. Any thread may call."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last_turns: dict[Hashable, float] = {}
        self._cured: set[Hashable] = set()

    def next_turn(self, trouble: Hashable, now: float, *, is_first: bool) -> float:
        if is_first:  # It may be a blip, which should not queue behind lasting failures.
            return now + _LEAST_WAIT
        with self._lock:
            turn = max(now + _LEAST_WAIT, self._last_turns.get(trouble, now) + _TURN)
            self._last_turns[trouble] = turn
            return turn

    def note_cure(self, trouble: Hashable) -> None:
        with self._lock:
            self._last_turns.pop(trouble, None)
            self._cured.add(trouble)

    def take_cures(self) -> set[Hashable]:
        """The troubles from which a read has recovered since the last call."""
        with self._lock:
            cured, self._cured = self._cured, set()
            return cured
