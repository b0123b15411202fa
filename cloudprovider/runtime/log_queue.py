"""A standard error that never makes its writer wait.

A write to a pipe blocks for as long as nobody reads the pipe, as when a node's log collector
stalls. The standard QueueHandler would cover log records but not the last words of a server that
is exiting, and its listener cannot be stopped while it is stuck.
"""

import atexit
import io
import logging
import os
import sys
import threading
import time

log = logging.getLogger(__name__)

_CAPACITY = 4 * 2**20  # Bytes. Room for both lines of several thousand changes at once.
_EXIT_WAIT = 2.0


class LogQueue(io.TextIOBase):
    """One thread copies what is written to a file descriptor. What does not fit is dropped."""

    def __init__(self, descriptor: int, capacity: int = _CAPACITY) -> None:
        self.dropped_lines = 0
        self._descriptor = descriptor
        self._capacity = capacity
        self._lock = threading.Condition()
        self._queued = bytearray()
        self._queued_written = threading.Event()
        self._latest_written = threading.Event()
        """Set once the text that was queued last is out."""
        self._latest_written.set()
        self._writing_since: float | None = None
        threading.Thread(target=self._write_queued, name="log-writer", daemon=True).start()

    def write(self, text: str) -> int:
        data = text.encode(errors="backslashreplace")
        with self._lock:
            if len(self._queued) + len(data) > self._capacity:
                self.dropped_lines += data.count(b"\n")
            elif data:
                self._queued += data
                self._latest_written = self._queued_written
                self._lock.notify()
        return len(text)

    def drain(self, timeout: float) -> None:
        """Wait until all that was written is out. Time that a write has been stuck counts too."""
        since = self._writing_since
        self._latest_written.wait(timeout - (time.monotonic() - since if since else 0))

    def _write_queued(self) -> None:
        reported = 0
        while True:
            with self._lock:
                self._lock.wait_for(lambda: self._queued)
                data, self._queued = self._queued, bytearray()
                written, self._queued_written = self._queued_written, threading.Event()
            self._writing_since = time.monotonic()
            try:
                while data:
                    del data[: os.write(self._descriptor, data)]
            except OSError:
                with self._lock:
                    self.dropped_lines += data.count(b"\n")
            else:
                if count := self.dropped_lines - reported:
                    reported += count
                    log.error("%d lines of this log were dropped, since it was not read", count)
            self._writing_since = None
            written.set()


def install() -> None:
    """Queue standard error from now on. Call it before `logs.configure`."""
    sys.stderr = queue = LogQueue(sys.stderr.fileno())
    atexit.register(queue.drain, _EXIT_WAIT)


def drain(timeout: float) -> None:
    """Wait until the lines so far are out, unless the log's reader has stalled."""
    if isinstance(sys.stderr, LogQueue):
        sys.stderr.drain(timeout)


def dropped_lines() -> int:
    return sys.stderr.dropped_lines if isinstance(sys.stderr, LogQueue) else 0
