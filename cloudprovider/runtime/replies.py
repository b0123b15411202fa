"""Describes failed requests and unusable replies, and bounds listings, for any HTTP library."""

import contextlib
import socket
from collections.abc import Iterator
from ssl import SSLCertVerificationError

from cloudprovider.errors import ProblemError
from cloudprovider.problems import Problem
from cloudprovider.runtime.clock import Clock

# A server can offer one more page for ever. These are far above what a real listing needs.
_MOST_PAGES = 1000
_LONGEST = 300.0
TIMEOUT = 20.0
"""The longest silence during a request, in seconds. A guess."""
DEADLINE = 2 * TIMEOUT
"""The longest that a whole request may take."""
TOO_SLOW = Problem("", "did not answer in time", "check its health and any firewall", code="slow")
MIB = 2**20
LARGEST = 64 * MIB  # A guess: a few times what 15,000 nodes need.

_CAUSES: dict[type[BaseException], tuple[str, str]] = {
    SSLCertVerificationError: ("has a certificate that is not trusted", "check its CA and names"),
    ConnectionRefusedError: ("refused the connection", "check that it runs, and its address"),
    socket.gaierror: ("has a name that does not resolve", "check its address"),
    TimeoutError: (TOO_SLOW.text, TOO_SLOW.cure),
}


class RequestError(ProblemError):
    """A failed request, or a source that cannot be read. The message follows the server's name.

    It never includes a library's or a server's text, which may quote a secret.
    """

    code = "request_failed"


class TooSlowError(RequestError):
    def __init__(self) -> None:
        super().__init__(TOO_SLOW.text, TOO_SLOW.cure, code=TOO_SLOW.code)


def unreachable(error: BaseException) -> RequestError:
    """Translate a library's error, whose own text may quote a header."""
    cause: BaseException | None = error
    while cause:
        for kind, words in _CAUSES.items():
            if isinstance(cause, kind):
                return RequestError(*words, code="unreachable")
        cause = cause.__cause__ or cause.__context__
    cure = "check that it runs, its address and scheme, and the credentials"
    return RequestError(f"could not be asked ({type(error).__name__})", cure, code="unreachable")


def too_large(largest: int) -> RequestError:
    text = f"sent over {largest // MIB} MiB at once"
    return RequestError(text, "check the address and query", code="bad_reply")


@contextlib.contextmanager
def parsing() -> Iterator[None]:
    """Wraps code that assumes a reply's structure, and reports a reply that has another."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        text = "sent a reply that is not of the expected form"
        raise RequestError(text, "check its address", code="bad_reply") from None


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
