"""Caps the calls a minute, since rate limits are shared with all else in the user's project."""

import threading
from collections import deque

from cloudprovider.runtime.clock import Clock
from providers.gce.compute.errors import Cause, ComputeError

_WINDOW = 60.0
_READ_SHARE = 0.8


class RateLimiter:
    """No 60 s ever hold more than `per_minute` calls. The last fifth is kept for changes."""

    def __init__(self, per_minute: int, clock: Clock) -> None:
        self._per_minute = per_minute
        self._clock = clock
        self._lock = threading.Lock()
        self._calls: deque[float] = deque()
        self.delays = 0

    def acquire(self, deadline: float, *, for_change: bool) -> None:
        """Wait for room for one call, or raise if there will be none before the deadline."""
        limit = self._per_minute if for_change else int(self._per_minute * _READ_SHARE)
        while True:
            with self._lock:
                now = self._clock.monotonic()
                while self._calls and self._calls[0] + _WINDOW <= now:
                    self._calls.popleft()
                if len(self._calls) < limit:
                    self._calls.append(now)
                    return
                free_at = self._calls[-limit] + _WINDOW
                self.delays += 1
            if free_at >= deadline:
                raise ComputeError(
                    Cause.THROTTLED,
                    f"the budget of {self._per_minute} calls a minute is spent; "
                    "raise gce.calls_per_minute",
                )
            self._clock.sleep(max(free_at - now, 0.001))
