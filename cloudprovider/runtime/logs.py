"""The log: its lines as text or JSON, and the queue that they go through.

A record is always one line, whatever text went into it.
"""

import atexit
import io
import json
import logging
import os
import sys
import threading
import time
import traceback
from collections.abc import Hashable, Mapping
from datetime import UTC, datetime
from pathlib import Path

log = logging.getLogger(__name__)

_CAPACITY = 4 * 2**20  # Bytes. Room for both lines of several thousand changes at once.
_EXIT_WAIT = 2.0
_OWN_PACKAGES = ("cloudprovider", "providers", "migscaler")
_LONGEST = 4000


def printable(text: str) -> str:
    """The text with line breaks, terminal escapes and other invisible characters spelled out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def fields(**values: object) -> Mapping[str, object]:
    """Named values for a record: `log.info("...", extra=fields(group=name))`."""
    return {"fields": values}


class _Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        time = moment.replace("+00:00", "Z")
        message = record.getMessage()[:_LONGEST]
        extra = dict(getattr(record, "fields", {}))
        if record.exc_info and (error := record.exc_info[1]):
            # An unforeseen exception's own text may quote anything, so only its path is shown.
            frames = traceback.extract_tb(error.__traceback__)
            extra["exception"] = type(error).__name__
            extra["at"] = " > ".join(f"{Path(f.filename).name}:{f.lineno}" for f in frames)
        if self._as_json:
            level = record.levelname.lower()
            return json.dumps({"time": time, "level": level, "message": message, **extra})
        pairs = "".join(f" {key}={json.dumps(value)}" for key, value in extra.items())
        return f"{time} {record.levelname:<7} {printable(message)}{pairs}"


def configure(level: str = "info", *, as_json: bool = False) -> None:
    """Send migscaler's log to standard error."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(as_json=as_json))
    # Libraries log whole replies when asked to, and replies hold instance metadata.
    handler.addFilter(
        lambda record: record.name.startswith(_OWN_PACKAGES) or record.levelno >= logging.ERROR
    )
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.captureWarnings(True)
    for package in _OWN_PACKAGES:
        logging.getLogger(package).setLevel(level.upper())


class ProblemLog:
    """Lasting conditions, each logged once when it begins and once when it ends.

    One is known by its subject, such as a group, and its topic, such as that group's template.
    """

    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._lock = threading.Lock()
        self._open: dict[Hashable, dict[str, tuple[Hashable, str]]] = {}

    def report(
        self, subject: Hashable, topic: str, message: str, *, cause: Hashable = None
    ) -> None:
        """Log unless it is open with the same `cause`, which is the message by default."""
        cause = message if cause is None else cause
        with self._lock:
            topics = self._open.setdefault(subject, {})
            if topic in topics and topics[topic][0] == cause:
                return
            topics[topic] = cause, message
        self._log.warning("%s", message)

    def clear(self, subject: Hashable, topic: str, message: str = "") -> None:
        with self._lock:
            was_open = self._open.get(subject, {}).pop(topic, None)
            if not self._open.get(subject):
                self._open.pop(subject, None)
        if was_open and message:
            self._log.info("%s", message)

    def forget(self, subject: Hashable) -> None:
        with self._lock:
            self._open.pop(subject, None)


class LogQueue(io.TextIOBase):
    """A standard error that never makes its writer wait.

    A write to a pipe blocks for as long as nobody reads the pipe, as when a node's log collector
    stalls. The standard QueueHandler would cover log records but not the last words of a server
    that is exiting, and its listener cannot be stopped while it is stuck.

    One thread copies what is written to a file descriptor. What does not fit is dropped.
    """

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


def install_queue() -> None:
    """Queue standard error from now on. Call it before `configure`."""
    sys.stderr = queue = LogQueue(sys.stderr.fileno())
    atexit.register(queue.drain, _EXIT_WAIT)


def drain(timeout: float) -> None:
    """Wait until the lines so far are out, unless the log's reader has stalled."""
    if isinstance(sys.stderr, LogQueue):
        sys.stderr.drain(timeout)


def dropped_lines() -> int:
    return sys.stderr.dropped_lines if isinstance(sys.stderr, LogQueue) else 0
