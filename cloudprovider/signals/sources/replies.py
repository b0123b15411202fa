"""What every HTTP source does with a reply or a failure, whichever library brought it."""

import contextlib
import json
import socket
import ssl
from collections.abc import Iterable, Iterator
from typing import Any

from cloudprovider.kubernetes.units import MIB
from cloudprovider.signals.feed import SourceError

TIMEOUT = 20.0
"""The longest silence during a request, in seconds. A guess."""
TOO_SLOW = "did not answer in time; check its health and any firewall"
LARGEST = 64 * MIB  # A guess: a few times what 15,000 nodes need.

_CAUSES: dict[type[BaseException], str] = {
    ssl.SSLCertVerificationError: "has a certificate that is not trusted; check its CA and names",
    ConnectionRefusedError: "refused the connection; check that it runs, and its address",
    socket.gaierror: "has a name that does not resolve; check its address",
    TimeoutError: TOO_SLOW,
}


def unreachable(error: BaseException) -> SourceError:
    """Words for a library's error, whose own text may quote a header."""
    cause: BaseException | None = error
    while cause:
        for kind, words in _CAUSES.items():
            if isinstance(cause, kind):
                return SourceError(words)
        cause = cause.__cause__ or cause.__context__
    return SourceError(
        f"the request failed ({type(error).__name__}); "
        "check that it runs, its address and scheme, and the credentials"
    )


def read_json(chunks: Iterable[bytes]) -> Any:
    body = bytearray()
    for chunk in chunks:
        body += chunk
        check_size(body)
    return json.loads(body)


def check_size(body: bytearray) -> None:
    if len(body) > LARGEST:
        raise SourceError(f"sent over {LARGEST // MIB} MiB at once; check the address and query")


@contextlib.contextmanager
def understanding() -> Iterator[None]:
    """Around code that takes a reply's shape for granted."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        raise SourceError(
            "sent a reply that is not of the expected form; check its address"
        ) from None
