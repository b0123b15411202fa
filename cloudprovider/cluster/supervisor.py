"""What the Kubernetes client needs of whoever runs it: a `Session`, or a signal's `Feed`."""

import contextlib
from collections.abc import Callable
from typing import Protocol

from cloudprovider.problems import Problem
from cloudprovider.runtime.clock import Clock


class Supervisor(Protocol):
    """Owns the thread that makes the requests, and interrupts it to stop it or when it is late."""

    @property
    def clock(self) -> Clock: ...

    @property
    def interrupted(self) -> bool: ...

    def set_timeout(self, seconds: float, problem: Problem) -> None:
        """Interrupt with `problem` after `seconds`, unless this or `sleep_until` is called."""

    def cancelling(self, cancel: Callable[[], object]) -> contextlib.AbstractContextManager[None]:
        """During the block an interruption calls `cancel`, to end a read that is blocked."""

    def sleep_until(self, until: float) -> None:
        """Wait for an instant on the clock, or for an interruption."""
