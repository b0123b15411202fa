"""Runs jobs in the background. Injected, so that a test can run them in line instead."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import TypeVar

log = logging.getLogger(__name__)

_T = TypeVar("_T")
Job = Callable[[], None]


class Workers:
    """Daemon threads: unlike ThreadPoolExecutor's, one stuck on the network cannot delay exit."""

    def __init__(self, size: int = 32) -> None:
        self._size = size
        self._lock = threading.Condition()
        self._busy: set[Hashable] = set()
        self._queue: deque[Job] = deque()
        self._threads = 0

    def wait(self) -> None:
        """Until no job is waiting or running."""
        with self._lock:
            self._lock.wait_for(lambda: not self._busy)

    def submit(self, key: Hashable, job: Job, *, jump_queue: bool = False) -> None:
        """Run `job`, unless one with the same key is still waiting or running."""

        def run() -> None:
            try:
                job()
            except Exception:
                log.exception("a background job hit a bug in migscaler; please report this line")
            finally:
                with self._lock:
                    self._busy.discard(key)
                    self._lock.notify_all()

        with self._lock:
            if key in self._busy:
                return
            self._busy.add(key)
            if not jump_queue:
                self._queue.append(run)
                if self._threads == self._size:
                    return
                self._threads += 1
        self._start(run if jump_queue else self._drain)

    def alongside(self, function: Callable[[], _T]) -> Future[_T]:
        """Start `function` at once, for a caller that will wait for its result."""
        future: Future[_T] = Future()

        def run() -> None:
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)

        self._start(run)
        return future

    def _drain(self) -> None:
        while True:
            with self._lock:
                if not self._queue:
                    self._threads -= 1
                    return
                job = self._queue.popleft()
            job()

    def _start(self, job: Job) -> None:
        threading.Thread(target=job, daemon=True).start()
