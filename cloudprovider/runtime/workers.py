"""Background threads: for jobs, and for a step that repeats. A test can run jobs in line."""

import enum
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.words import BUG

log = logging.getLogger(__name__)

_TICK = 1.0
_REST = 9  # Times as long as the last step, so that steps take a tenth of a core at most.
_STUCK_AFTER = 30.0  # A guess, with room for a machine that is short of CPU.
_T = TypeVar("_T")
Job = Callable[[], None]

SLOW = 2.0
"""A guess at the seconds after which a job is more likely stuck than working."""
_MOST_THREADS = 512


class Queue(enum.Enum):
    """Each has its own threads, so that jobs stuck in one hold up none in another."""

    NORMAL = enum.auto()
    RETRY = enum.auto()
    """For what has failed before, and may well hang."""
    IMMEDIATE = enum.auto()
    """Its jobs never wait: each gets a thread."""


@dataclass(slots=True)
class _Pool:
    waiting: deque[tuple[Hashable, Job]] = field(default_factory=deque)
    running: dict[Hashable, float] = field(default_factory=dict)
    """When each job began."""


class Workers:
    """Each queue runs `size` jobs at once, not counting those that have been running for long.

    So jobs that hang delay the others by seconds, and not until they time out. The threads are
    daemons: unlike ThreadPoolExecutor's, one that is stuck on the network cannot delay exit.
    """

    def __init__(self, size: int = 32, clock: Clock | None = None) -> None:
        self._size = size
        self._clock = clock or Clock()
        self._lock = threading.Condition()
        self._keys: set[Hashable] = set()
        self._pools = {queue: _Pool() for queue in Queue}

    def longest_running(self) -> float:
        """For how many seconds the oldest job has been running."""
        now = self._clock.monotonic()
        with self._lock:
            starts = [began for pool in self._pools.values() for began in pool.running.values()]
        return now - min(starts, default=now)

    def wait(self) -> None:
        """Until no job is waiting or running."""
        while True:
            with self._lock:
                if self._lock.wait_for(lambda: not self._keys, SLOW):
                    return
            self.step()

    def submit(self, key: Hashable, job: Job, *, queue: Queue = Queue.NORMAL) -> None:
        """Run `job`, unless one with the same key is still waiting or running."""
        with self._lock:
            if key in self._keys:
                return
            self._keys.add(key)
            self._pools[queue].waiting.append((key, job))
        self._add_threads(queue)

    def step(self) -> None:
        """Call about once a second, to start the jobs that are waiting behind slow ones."""
        for queue in Queue:
            self._add_threads(queue)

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

    def _add_threads(self, queue: Queue) -> None:
        while first := self._take(queue):
            self._start(partial(self._work, queue, first))

    def _take(self, queue: Queue) -> tuple[Hashable, Job] | None:
        """The next job, if there is room for it."""
        pool, now = self._pools[queue], self._clock.monotonic()
        with self._lock:
            if not pool.waiting:
                return None
            if queue is not Queue.IMMEDIATE:
                recent = sum(now - began < SLOW for began in pool.running.values())
                if recent >= self._size or len(pool.running) >= _MOST_THREADS:
                    return None
            key, job = pool.waiting.popleft()
            pool.running[key] = now
            return key, job

    def _work(self, queue: Queue, task: tuple[Hashable, Job] | None) -> None:
        while task:
            key, job = task
            try:
                job()
            except Exception:
                log.exception(BUG, "a background job")
            with self._lock:
                del self._pools[queue].running[key]
                self._keys.remove(key)
                self._lock.notify_all()
            task = self._take(queue)

    def _start(self, job: Job) -> None:
        threading.Thread(target=job, daemon=True).start()


class Loop:
    """A thread that repeats one step: when it is woken, and once a second in any case.

    Its time is real, like that of the thread.
    """

    def __init__(self, name: str, step: Callable[[], object], least_rest: float = 0.0) -> None:
        self.name = name
        self._step = step
        self._least_rest = least_rest
        self._woken, self._hurried = threading.Event(), threading.Event()
        self._is_closed = False
        self._stepped_at = time.monotonic()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    @property
    def has_died(self) -> bool:
        return bool(self._thread.ident) and not (self._is_closed or self._thread.is_alive())

    @property
    def is_stuck(self) -> bool:
        """Its steps hang, or keep failing."""
        return bool(self._thread.ident) and time.monotonic() - self._stepped_at > _STUCK_AFTER

    def start(self) -> None:
        """It may be called again."""
        if not self._thread.ident:
            self._stepped_at = time.monotonic()
            self._thread.start()

    def wake(self, *, at_once: bool = False) -> None:
        """`at_once` cuts short the rest after the last step."""
        self._woken.set()
        if at_once:
            self._hurried.set()

    def close(self) -> None:
        self._is_closed = True
        self.wake(at_once=True)

    def _run(self) -> None:
        while not self._is_closed:
            self._hurried.clear()
            self._woken.clear()
            began = time.monotonic()
            try:
                self._step()
                self._stepped_at = time.monotonic()
            except Exception:
                log.exception(BUG, self.name)
            rest = min(max(_REST * (time.monotonic() - began), self._least_rest), _TICK)
            if not (self._is_closed or self._hurried.wait(rest)):
                self._woken.wait(_TICK - rest)
