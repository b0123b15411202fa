"""Opens connections to the API server, and ends them all at shutdown."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from cloudprovider.cluster.client import Api, Memory
from cloudprovider.problems import Problem
from cloudprovider.runtime import replies
from cloudprovider.runtime.clock import Clock


class Session:
    """The `Supervisor` of its connections. Any thread may call."""

    def __init__(self, kubeconfig: Path | None, clock: Clock) -> None:
        self.clock = clock
        self._kubeconfig = kubeconfig
        self._memory = Memory()
        self._closed = threading.Event()
        self._cancels: set[Callable[[], object]] = set()

    @contextlib.contextmanager
    def connect(self) -> Iterator[Api]:
        """A new one each time, since credentials on disk are rotated. Raises RequestError."""
        with (
            contextlib.closing(Api(self._kubeconfig, self, self._memory)) as api,
            replies.parsing(),
        ):
            yield api

    def close(self) -> None:
        self._closed.set()
        for cancel in self._cancels.copy():
            cancel()

    @property
    def interrupted(self) -> bool:
        return self._closed.is_set()

    def set_timeout(self, seconds: float, problem: Problem) -> None:
        """Each request keeps its own deadline."""

    @contextlib.contextmanager
    def cancelling(self, cancel: Callable[[], object]) -> Iterator[None]:
        self._cancels.add(cancel)
        try:
            if self.interrupted:
                cancel()
            yield
        finally:
            self._cancels.discard(cancel)

    def sleep_until(self, until: float) -> None:
        self._closed.wait(until - self.clock.monotonic())
