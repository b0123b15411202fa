"""Orders a call's log lines before what it does next."""

import logging
import queue
import threading
from collections.abc import Callable
from typing import TypeVar

from cloudprovider.runtime import logs
from cloudprovider.runtime.words import BUG

log = logging.getLogger(__name__)

_T = TypeVar("_T")
Action = Callable[[], None]
Step = Callable[[], Action]

_LOG_WAIT = 0.1  # Seconds. Ample for a log that is being read, and little of a call's deadline.


class Steps:
    """Lets calls wait for their log lines together, without a thread for each.

    A step logs something, and returns what must follow once those lines are out. One thread runs
    all the steps that are queued, waits once for the log, and then runs what follows each of them.

    Neither a step nor its action may wait for anything.
    """

    def __init__(self) -> None:
        self._queue = queue.SimpleQueue[Step | None]()
        threading.Thread(target=self._run, name="call-steps", daemon=True).start()

    def put(self, step: Step) -> None:
        self._queue.put(step)

    def close(self) -> None:
        self._queue.put(None)

    def _run(self) -> None:
        while True:
            steps = [self._queue.get()]
            steps += [self._queue.get() for _ in range(self._queue.qsize())]
            actions = [_attempt(step) for step in steps if step]
            logs.drain(_LOG_WAIT)
            for action in filter(None, actions):
                _attempt(action)
            if None in steps:
                return


def _attempt(function: Callable[[], _T]) -> _T | None:
    try:
        return function()
    except Exception:  # One call's trouble must not stop the others.
        log.exception(BUG, "a call")
        return None
