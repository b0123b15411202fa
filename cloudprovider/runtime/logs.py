"""Log lines as text or JSON. A record is always one line, whatever text went into it."""

import json
import logging
import sys
import threading
import traceback
from collections.abc import Hashable, Mapping
from datetime import UTC, datetime
from pathlib import Path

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
