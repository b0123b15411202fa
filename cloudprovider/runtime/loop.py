"""A thread that repeats one step: when it is woken, and once a second in any case."""

import logging
import threading
import time
from collections.abc import Callable

log = logging.getLogger(__name__)

_TICK = 1.0
_REST = 9  # Times as long as the last step, so that steps take a tenth of a core at most.
_STUCK_AFTER = 30.0  # A guess, with room for a machine that is short of CPU.


class Loop:
    """Its time is real, like that of the thread."""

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
                log.exception("%s hit a bug in migscaler; please report this line", self.name)
            rest = min(max(_REST * (time.monotonic() - began), self._least_rest), _TICK)
            if not (self._is_closed or self._hurried.wait(rest)):
                self._woken.wait(_TICK - rest)
