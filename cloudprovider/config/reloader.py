"""Notices that files have changed, also when Kubernetes swaps the symlink above them.

It polls, since inotify follows the old target of a swapped link and misses network mounts.
"""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from cloudprovider.errors import InputError
from cloudprovider.problems import Problem

log = logging.getLogger(__name__)

_CHECKS_BETWEEN_RETRIES = 30  # A certificate that is not valid yet mends itself.


@dataclass(frozen=True, slots=True)
class ReloadStatus:
    """Of one set of watched files."""

    name: str
    successes: int
    failures: int
    problems: Sequence[Problem]
    """Why the files on disk are not the ones in use."""


class Reloader:
    """Calls `load` when the files change. If that raises, it must have changed nothing."""

    def __init__(
        self, name: str, paths: Callable[[], Iterable[Path]], load: Callable[[], None]
    ) -> None:
        self.name = name
        self.successes = 0
        self.failures = 0
        self._problems: Sequence[Problem] = ()
        self._paths = paths
        self._load = load
        self._last_seen = self._tried = self._signature()
        self._checks_since_try = 0
        self._may_mend_itself = False

    def status(self) -> ReloadStatus:
        problems = [each.about(self.name) for each in self._problems]
        return ReloadStatus(self.name, self.successes, self.failures, problems)

    def check(self) -> None:
        """Call about once a second. Files are loaded once they have held still for two checks."""
        seen = self._signature()
        is_settled, self._last_seen = seen == self._last_seen, seen
        self._checks_since_try += 1
        is_retry_due = self._may_mend_itself and self._checks_since_try >= _CHECKS_BETWEEN_RETRIES
        if not is_settled or (seen == self._tried and not is_retry_due):
            return
        is_news, self._tried, self._checks_since_try = seen != self._tried, seen, 0
        self._may_mend_itself = False
        try:
            self._load()
        except InputError as error:
            self._problems = error.problems
            self._may_mend_itself = True
            if is_news:
                self.failures += 1
                log.error("kept the old %s: %s", self.name, "; ".join(map(str, error.problems)))
        except Exception as error:  # Every replica reads this file, so it must stop none of them.
            text = f"it hit a bug in migscaler ({type(error).__name__})"
            self._problems = [Problem("", text, "please report it", code="bug")]
            self.failures += 1
            log.exception("kept the old %s: %s", self.name, *self._problems)
        else:
            self._problems = ()
            self.successes += 1
            log.info("reloaded the %s", self.name)

    def _signature(self) -> list[tuple[object, ...]]:
        return [(path, *_identity(path)) for path in self._paths()]


def _identity(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
