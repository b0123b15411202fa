"""Keeps the test suite on loopback.

Python imports this at start in every process that a test launches, since its folder is on their
PYTHONPATH. An attempt to use any other address is stopped, and written to a file so that the
test fails even where the code swallows the error.
"""

import os
import sys
from pathlib import Path

RECORD = "MIGSCALER_TEST_STRAYS"


def host_of(event, args):
    if event in ("socket.connect", "socket.bind", "socket.sendto"):
        return args[1][0] if isinstance(args[1], tuple) else None
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        return args[0].decode() if isinstance(args[0], bytes) else args[0]
    return None


def guard(event, args):
    host = host_of(event, args) if event.startswith("socket.") else None
    if host in (None, "127.0.0.1", "localhost"):
        return
    # urllib3 binds ::1 on import to learn whether IPv6 works, and copes with a refusal.
    if (event, host) != ("socket.bind", "::1"):
        with Path(os.environ[RECORD]).open("a") as record:
            record.write(f"{event} {host}\n")
    raise PermissionError(f"tests stay on 127.0.0.1, but {event} named {host!r}")


if RECORD in os.environ:
    sys.addaudithook(guard)
