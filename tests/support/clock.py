"""A clock that moves only when told to."""

import threading
from datetime import UTC, datetime, timedelta

from cloudprovider.runtime.clock import Clock


class FakeClock(Clock):
    def __init__(self, start=datetime(2026, 1, 1, tzinfo=UTC)):
        self._start = start
        self._elapsed = 0.0
        self._lock = threading.Lock()

    def monotonic(self):
        return self._elapsed

    def now(self):
        return self._start + timedelta(seconds=self._elapsed)

    def sleep(self, seconds):
        with self._lock:
            self._elapsed += seconds
