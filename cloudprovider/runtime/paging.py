"""Bounds a whole listing, since a server can go on offering one more page for ever."""

from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.replies import MIB, RequestError

# Guesses, far above what a real listing needs.
_MOST_PAGES = 1000
_LONGEST = 300.0


class Paging:
    """The progress of one listing, whose pages may hold `largest` bytes in all."""

    def __init__(self, clock: Clock, largest: int) -> None:
        self._clock = clock
        self._largest = largest
        self._end = clock.monotonic() + _LONGEST
        self._size = 0
        self._tokens: set[int] = set()  # Hashes, since a token can be as large as a reply.

    def check(self, token: str, page_size: int) -> None:
        """Call before following a page's token. Raises RequestError if the listing must stop."""
        self._size += page_size
        if hash(token) in self._tokens:
            raise _endless("repeats a page token")
        self._tokens.add(hash(token))
        if len(self._tokens) >= _MOST_PAGES:
            raise _endless(f"has over {_MOST_PAGES} pages")
        if self._size > self._largest:
            raise _endless(f"holds over {self._largest // MIB} MiB")
        if self._clock.monotonic() >= self._end:
            raise _endless(f"takes over {_LONGEST:g}s")


def _endless(how: str) -> RequestError:
    return RequestError(f"sent a listing that {how}", "check its address and any proxy")
