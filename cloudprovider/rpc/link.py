"""The connection between the main process and one that serves a port.

Both processes send while they hold a lock, so `send` only queues. One thread encodes and writes,
and it holds no lock meanwhile: a process that stops reading cannot block the other one's work.
"""

import contextlib
import logging
import os
import signal
import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from multiprocessing.connection import Connection
from typing import Any

from cloudprovider.runtime.words import BUG

log = logging.getLogger(__name__)

# A guess. In a busy process each write is followed by a wait for the GIL, so a backlog is written
# in batches. The limit bounds the memory that one batch takes.
_BATCH_SIZE = 100


class Link:
    """One end. Any thread may send, and one may receive.

    `encode` converts each message just before it is written.
    """

    def __init__(
        self, connection: Connection, encode: Callable[[object], object] = lambda message: message
    ) -> None:
        self._connection = connection
        self._encode = encode
        self._lock = threading.Condition()
        self._queue: OrderedDict[Hashable, object] = OrderedDict()
        self._closed = False
        self._sender = threading.Thread(target=self._send_queued, name="link-sender", daemon=True)
        self._sender.start()

    def send(self, message: object, *, key: Hashable = None) -> None:
        """Queue a message. Messages arrive in the order in which they were queued.

        A message with a `key` replaces any queued one with that key, which keeps the queue
        bounded. It takes the older one's place in the order, so nothing overtakes either of them.
        """
        with self._lock:
            if not self._closed:
                self._queue[object() if key is None else key] = message
                self._lock.notify()

    def receive(self) -> Iterator[object]:
        """Each message from the other end, until that end closes."""
        with contextlib.suppress(EOFError, OSError):
            while True:
                yield from self._connection.recv()

    def close(self) -> None:
        """Write what is queued, and close. The other end must be reading, or closed."""
        with self._lock:
            self._closed = True
            self._lock.notify()
        self._sender.join()
        self._connection.close()

    def _send_queued(self) -> None:
        while batch := self._next_batch():
            encoded = list(self._encode_all(batch))
            with contextlib.suppress(OSError):  # The other end has closed, and `receive` says so.
                self._connection.send(encoded)

    def _next_batch(self) -> list[object]:
        """Waits for a message. Empty once the link is closed and everything has been written."""
        with self._lock:
            self._lock.wait_for(lambda: self._queue or self._closed)
            count = min(len(self._queue), _BATCH_SIZE)
            return [self._queue.popitem(last=False)[1] for _ in range(count)]

    def _encode_all(self, batch: list[object]) -> Iterator[object]:
        for message in batch:
            try:
                yield self._encode(message)
            except Exception:  # One group that cannot be encoded must not stop the others.
                log.exception(BUG, "encoding a reply")


def run_child(serve: Callable[[Any, Link, Iterator[object]], None]) -> None:
    """Run a child process, whose one argument is the descriptor of its end.

    `serve` gets the first message, the link and the later messages. It sends its port before
    anything else, or returns if it cannot listen.
    """
    # A terminal or systemd signals every process, but the main one decides when to stop.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    main = Link(Connection(int(sys.argv[1])))
    incoming = main.receive()
    if start := next(incoming, None):
        serve(start, main, incoming)
    os._exit(0)  # Python would wait for threads whose outcomes can no longer come.
