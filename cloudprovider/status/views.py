"""Builds `/status.json` and the page for all who watch, at a cost that their number cannot raise.

This work holds the interpreter's lock, which scaling and the probes need too. So one watcher at a
time does it, the others get the same bytes, and each piece of work is followed by a longer rest.
"""

import threading
from collections.abc import Callable, Hashable

from cloudprovider.runtime.clock import Clock
from cloudprovider.status.document import Document, encode

_REST = 4  # Times the work, which thus takes a fifth of the time at most.
_LONGEST_REST = 3.0  # Work that took long on a starved machine must not make watchers time out.
_SHORTEST_LIFE = 1.0


class Views:
    def __init__(self, build: Callable[[], Document], clock: Clock) -> None:
        self._build, self._clock = build, clock
        self._lock = threading.Lock()
        self._document: Document | None = None
        self._drawn: dict[Hashable, bytes] = {}
        self._expiry = self._rested = clock.monotonic()

    def json(self) -> bytes:
        return self._shared("json", encode)

    def page(self, search: str, number: int) -> tuple[bytes, str]:
        """With its Content-Security-Policy."""
        from cloudprovider.status import page  # Most servers are never asked for it.

        drawn = self._shared((search, number), lambda each: page.render(each, search, number))
        return drawn, page.POLICY

    def _shared(self, key: Hashable, draw: Callable[[Document], bytes]) -> bytes:
        with self._lock:
            if self._clock.monotonic() >= self._expiry:
                self._document, self._drawn = None, {}
            if key not in self._drawn:
                self._clock.sleep(max(self._rested - self._clock.monotonic(), 0))
                began, is_new = self._clock.monotonic(), self._document is None
                try:
                    self._document = self._document or self._build()
                    self._drawn[key] = draw(self._document)
                finally:
                    ended = self._clock.monotonic()
                    rest = min(_REST * (ended - began), _LONGEST_REST)
                    self._rested = ended + rest
                    if is_new:
                        # Or the rest would use up its life, and no other view could share it.
                        self._expiry = self._rested + _SHORTEST_LIFE
            return self._drawn[key]
