"""A total deadline and a size limit for an exchange with another server.

HTTP libraries time each read of the socket, so a server that sends a byte now and then can hold
a thread for ever. Here a timer shuts the socket down, which ends any read that is blocked on it.

Time is real here, not injected, because so is the socket's.
"""

import contextlib
import math
import socket
import threading
import time
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Self

from cloudprovider.runtime.replies import TooSlowError, too_large

current: ContextVar["Exchange | None"] = ContextVar("exchange", default=None)
"""The exchange that this thread is in."""


class Exchange:
    """Bounds the requests in a `with` block, which raises TooSlowError if it is cut short.

    The HTTP library must pass its socket to `watch`, and the reply to `limit`.
    `connections.bounded` makes requests do both.
    """

    def __init__(self, seconds: float, largest: int) -> None:
        self.received = 0
        """Bytes so far, after decompression."""
        self._largest = largest
        self._end = time.monotonic() + seconds
        self._lock = threading.Lock()
        self._socket: socket.socket | None = None
        self._is_over = self._was_cut = False

    def __enter__(self) -> Self:
        _timer.add(self, self._end)
        self._token = current.set(self)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        current.reset(self._token)
        _timer.remove(self)
        self._release()
        if isinstance(error, Exception):
            self.raise_if_cut()  # The library's own error would blame the server for hanging up.

    def time_left(self) -> float:
        return 0.0 if self._is_over else max(0.0, self._end - time.monotonic())

    def cancel(self) -> None:
        """End it now. Any thread may call this."""
        with self._lock:
            self._is_over = True
            if self._socket:
                self._was_cut = True
                with contextlib.suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)

    def watch(self, connection: socket.socket) -> None:
        """The exchange goes on over this socket. Raises if it is too late to send anything."""
        self._release()
        with self._lock:
            if self._is_over:
                raise TooSlowError
            # A duplicate stays valid when TLS takes the original over, or the library closes it.
            self._socket = socket.socket(fileno=socket.dup(connection.fileno()))

    def limit(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """A reply's decompressed body, as long as it is within the size limit."""
        for chunk in chunks:
            self.received += len(chunk)
            if self.received > self._largest:
                raise too_large(self._largest)
            yield chunk
        self._release()
        self.raise_if_cut()  # A reply that states no length looks whole wherever it is cut.

    def raise_if_cut(self) -> None:
        if self._was_cut:
            raise TooSlowError from None

    def _release(self) -> None:
        with self._lock:
            if self._socket:
                self._socket.close()
                self._socket = None


class _Timer:
    """Cancels every exchange that is late, from one thread, which starts with the first."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._ends: dict[Exchange, float] = {}
        self._wakes_at = math.inf
        self._thread = threading.Thread(target=self._run, name="deadlines", daemon=True)

    def add(self, exchange: Exchange, end: float) -> None:
        with self._changed:
            if not self._thread.is_alive():
                self._thread.start()
            self._ends[exchange] = end
            if end < self._wakes_at:
                self._changed.notify()

    def remove(self, exchange: Exchange) -> None:
        with self._changed:
            self._ends.pop(exchange, None)

    def _run(self) -> None:
        with self._changed:
            while True:
                now = time.monotonic()
                for late in [each for each, end in self._ends.items() if end <= now]:
                    del self._ends[late]
                    late.cancel()
                self._wakes_at = min(self._ends.values(), default=math.inf)
                self._changed.wait(min(self._wakes_at - now, threading.TIMEOUT_MAX))


_timer = _Timer()
