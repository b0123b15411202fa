"""Looks up entries by a MIG's name, and MIGs by an entry, without trying every pair.

There may be thousands of each, and a project is listed every few seconds.
"""

import bisect
import difflib
import functools
import re
from collections import defaultdict
from collections.abc import Iterable

from providers.gce.config.settings import GroupEntry
from providers.gce.model.names import MigRef

_REMEMBERED_NAMES = 100_000

# Likeness is slow to measure. With more idle entries than this, the fault is seldom in each name.
_MAX_SEARCHES = 20
_NEIGHBOURS = 100


class PatternIndex:
    """The entries that have a pattern. Thread-safe."""

    def __init__(self, entries: Iterable[GroupEntry]) -> None:
        self._by_start: dict[str, list[tuple[int, GroupEntry]]] = {}
        for position, entry in enumerate(entries):
            if entry.pattern:
                self._by_start.setdefault(entry.pattern.fixed_start(), []).append((position, entry))
        self.matching = functools.lru_cache(_REMEMBERED_NAMES)(self._matching)
        """The entries that match a name, in the order of the configuration."""

    def __bool__(self) -> bool:
        return bool(self._by_start)

    def _matching(self, name: str) -> tuple[GroupEntry, ...]:
        starts = (name[:length] for length in range(len(name) + 1))
        candidates = sorted(each for start in starts for each in self._by_start.get(start, ()))
        return tuple(entry for _, entry in candidates if entry.matches(name))


class MigIndex:
    """The MIGs of one listing."""

    def __init__(self, migs: frozenset[MigRef], patterns: PatternIndex) -> None:
        self.migs = migs
        self._by_name: defaultdict[str, list[MigRef]] = defaultdict(list)
        self._by_pattern: defaultdict[str, list[MigRef]] = defaultdict(list)
        for ref in sorted(migs):
            self._by_name[ref.name].append(ref)
            for entry in patterns.matching(ref.name):
                self._by_pattern[entry.key].append(ref)
        self._names = sorted(self._by_name)
        self._searches: dict[str, list[MigRef]] = {}

    def fitting(self, entry: GroupEntry) -> list[MigRef]:
        """The MIGs whose names fit the entry, wherever they are."""
        if entry.mig is None:
            return self._by_pattern.get(entry.key, [])
        return self._by_name.get(entry.mig if isinstance(entry.mig, str) else entry.mig.name, [])

    def alike(self, pattern: str) -> list[MigRef]:
        """MIGs whose names hold the pattern's longest literal part, or nearly start with it.

        Only the first few patterns that are asked about get an answer.
        """
        if pattern not in self._searches and len(self._searches) < _MAX_SEARCHES:
            self._searches[pattern] = self._search(pattern)
        return self._searches.get(pattern, [])

    def _search(self, pattern: str) -> list[MigRef]:
        parts = re.findall(r"[-a-z0-9]+", re.sub(r"\[[^\[\]]*\]", " ", pattern.lower()))
        literal = max(parts, key=len, default="")
        if not (core := literal.strip("-")):
            return []
        starts = list(dict.fromkeys(name[: len(literal)] for name in self._names))
        first = min(bisect.bisect(starts, literal) - _NEIGHBOURS, len(starts) - 2 * _NEIGHBOURS)
        close = difflib.get_close_matches(literal, starts[max(first, 0) :][: 2 * _NEIGHBOURS], n=5)
        names = [name for name in self._names if core in name or name[: len(literal)] in close]
        return sorted(
            (ref for name in names for ref in self._by_name[name]),
            key=lambda ref: (core not in ref.name, ref),
        )
