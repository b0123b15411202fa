"""Runs jobs in the background. Injected, so that a test can run them in line instead."""

import enum
import logging
import threading
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import TypeVar

log = logging.getLogger(__name__)

_T = TypeVar("_T")
Job = Callable[[], None]


class Queue(enum.Enum):
    """Each has its own threads, so that jobs stuck in one hold up none in another."""

    NORMAL = enum.auto()
    RETRY = enum.auto()
    """For what has failed before, and may well hang."""
    IMMEDIATE = enum.auto()
    """Its jobs never wait: each gets a thread."""


class Workers:
    """Daemon threads: unlike ThreadPoolExecutor's, one stuck on the network cannot delay exit."""

    def __init__(self, size: int = 32) -> None:
        self._size = size
        self._lock = threading.Condition()
        self._busy: set[Hashable] = set()
        self._queues: dict[Queue, deque[Job]] = {queue: deque() for queue in Queue}
        self._threads = dict.fromkeys(Queue, 0)

    def wait(self) -> None:
        """Until no job is waiting or running."""
        with self._lock:
            self._lock.wait_for(lambda: not self._busy)

    def submit(self, key: Hashable, job: Job, *, queue: Queue = Queue.NORMAL) -> None:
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
            self._queues[queue].append(run)
            if queue is not Queue.IMMEDIATE and self._threads[queue] == self._size:
                return
            self._threads[queue] += 1
        self._start(lambda: self._drain(queue))

    def start(self, function: Callable[[], _T]) -> Future[_T]:
        """Start `function` at once, for a caller that will wait for its result."""
        future: Future[_T] = Future()

        def run() -> None:
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)

        self._start(run)
        return future

    def _drain(self, queue: Queue) -> None:
        while True:
            with self._lock:
                if not self._queues[queue]:
                    self._threads[queue] -= 1
                    return
                job = self._queues[queue].popleft()
            job()

    def _start(self, job: Job) -> None:
        threading.Thread(target=job, daemon=True).start()
