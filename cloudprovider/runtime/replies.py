"""Describes failed requests and unusable replies, for any HTTP client library."""

import contextlib
import socket
import ssl
from collections.abc import Iterator

TIMEOUT = 20.0
"""The longest silence during a request, in seconds. A guess."""
DEADLINE = 2 * TIMEOUT
"""The longest that a whole request may take."""
TOO_SLOW = "did not answer in time; check its health and any firewall"
MIB = 2**20
LARGEST = 64 * MIB  # A guess: a few times what 15,000 nodes need.

_CAUSES: dict[type[BaseException], str] = {
    ssl.SSLCertVerificationError: "has a certificate that is not trusted; check its CA and names",
    ConnectionRefusedError: "refused the connection; check that it runs, and its address",
    socket.gaierror: "has a name that does not resolve; check its address",
    TimeoutError: TOO_SLOW,
}


class RequestError(Exception):
    """A failed request. The message gives the cause and the cure, and follows the server's name.

    It never includes a library's or a server's text, which may quote a secret.
    """


class TooSlowError(RequestError):
    def __init__(self) -> None:
        super().__init__(TOO_SLOW)


def unreachable(error: BaseException) -> RequestError:
    """Translate a library's error, whose own text may quote a header."""
    cause: BaseException | None = error
    while cause:
        for kind, words in _CAUSES.items():
            if isinstance(cause, kind):
                return RequestError(words)
        cause = cause.__cause__ or cause.__context__
    return RequestError(
        f"could not be asked ({type(error).__name__}); "
        "check that it runs, its address and scheme, and the credentials"
    )


def too_large(largest: int) -> RequestError:
    return RequestError(f"sent over {largest // MIB} MiB at once; check the address and query")


@contextlib.contextmanager
def parsing() -> Iterator[None]:
    """Wraps code that assumes a reply's structure, and reports a reply that has another."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        text = "sent a reply that is not of the expected form; check its address"
        raise RequestError(text) from None
