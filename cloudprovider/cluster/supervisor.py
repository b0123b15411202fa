"""Lets one thread interrupt another's requests. A `Session` is one, and so is a signal's `Feed`."""

import contextlib
import threading
from collections.abc import Callable, Iterator

from cloudprovider.problems import Problem
from cloudprovider.runtime.clock import Clock


class Supervisor:
    """Any thread may call. By itself it interrupts only once it is closed."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self._lock = threading.Condition()
        self._closed = False
        self._cancels: set[Callable[[], object]] = set()

    @property
    def interrupted(self) -> bool:
        return self._closed

    def close(self) -> None:
        """Returns at once, without waiting for what it interrupts."""
        with self._lock:
            self._closed = True
            self._interrupt()

    def set_timeout(self, seconds: float, problem: Problem) -> None:
        """For one that has a watchdog. Each request keeps its own deadline in any case."""

    @contextlib.contextmanager
    def cancelling(self, cancel: Callable[[], object]) -> Iterator[None]:
        """During the block an interruption calls `cancel`, to end a read that is blocked."""
        with self._lock:
            self._cancels.add(cancel)
            if self.interrupted:
                cancel()
        try:
            yield
        finally:
            with self._lock:
                self._cancels.discard(cancel)

    def sleep_until(self, until: float) -> None:
        """Wait for an instant on the clock, or for an interruption."""
        with self._lock:
            self._lock.wait_for(lambda: self.interrupted, until - self.clock.monotonic())

    def _interrupt(self) -> None:
        self._lock.notify_all()
        for cancel in self._cancels:
            cancel()
