"""Which MIGs the configuration selects, and why an entry selects none. No I/O.

There may be thousands of each, and a project is listed every few seconds, so two indexes save
trying every pair.
"""

import bisect
import difflib
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from cloudprovider.problems import Level, Problem, failure
from providers.gce.config.settings import GroupEntry
from providers.gce.model.names import MigRef, region_of

_REMEMBERED_NAMES = 100_000

# Likeness is slow to measure. With more idle entries than this, the fault is seldom in each name.
_MAX_SEARCHES = 20
_NEIGHBOURS = 100


@dataclass(frozen=True, slots=True)
class SearchScope:
    """Where discovery searches. Empty when every entry names its MIG in full."""

    project: str = ""
    locations: tuple[str, ...] = ()

    def contains(self, project: str, location: str) -> bool:
        """A region contains its zones too."""
        return project == self.project and (
            location in self.locations or region_of(location) in self.locations
        )


class Selector:
    def __init__(
        self, entries: Sequence[GroupEntry], scope: SearchScope, making: Collection[str] = ()
    ) -> None:
        """`making` names the pools that have `machines`."""
        self.making = making
        self.entries = tuple(entries)
        self.scope = scope
        self.named = {e.mig: e for e in entries if isinstance(e.mig, MigRef)}
        self._bare = {e.mig: e for e in entries if isinstance(e.mig, str)}
        self._patterns = _PatternIndex(entries)
        self._named_places = {(ref.project, ref.location) for ref in self.named}
        self._indexes: dict[str, _MigIndex] = {}
        self.projects = {ref.project for ref in self.named}
        if self.searches:
            self.projects.add(scope.project)

    @property
    def searches(self) -> bool:
        return bool(self._bare or self._patterns)

    @property
    def default_region(self) -> str:
        """Where to price what carries no region of its own."""
        first = next(itertools.chain(self.scope.locations, (r.location for r in self.named)), None)
        return region_of(first) if first else "us-central1"

    def covers(self, project: str, location: str) -> bool:
        if self.making:  # A copy may be in any zone of its base's region.
            places = (*self._named_places, *((self.scope.project, e) for e in self.scope.locations))
            return (project, region_of(location)) in {(p, region_of(e)) for p, e in places}
        return (project, location) in self._named_places or (
            self.searches and self.scope.contains(project, location)
        )

    def select(
        self, existing: Iterable[MigRef], project_ids: Mapping[str, str]
    ) -> dict[MigRef, GroupEntry]:
        """A named MIG wins over discovery, and among discovery entries the first match wins.

        `project_ids` gives the id of each project that is configured by its number.
        """
        chosen: dict[MigRef, GroupEntry] = {}
        same_name: defaultdict[str, list[MigRef]] = defaultdict(list)
        for ref in existing:
            if ref in self.named:
                chosen[ref] = self.named[ref]
            elif not self.searches or not self.scope.contains(ref.project, ref.location):
                continue
            elif ref.name in self._bare:
                same_name[ref.name].append(ref)
            elif matching := self._patterns.matching(ref.name):
                chosen[ref] = matching[0]
        chosen |= {refs[0]: self._bare[n] for n, refs in same_name.items() if len(refs) == 1}
        # One MIG under both spellings must not become two groups, each with limits of its own.
        for ref in [ref for ref in chosen if ref.project in project_ids]:
            if (alias := replace(ref, project=project_ids[ref.project])) in chosen:
                del chosen[alias if ref in self.named else ref]
        return chosen

    def why_nothing(self, entry: GroupEntry, existing: Collection[MigRef]) -> Problem:
        """For an entry that selects no MIG. A pattern may be waiting for one; a name is wrong."""
        if isinstance(entry.mig, MigRef):
            index = self._index_of(entry.mig.project, existing)
            near = index.fitting(entry) or index.alike(entry.mig.name)
            text = f"no such MIG exists{_listed('Near misses', near)}"
            cure = _look(entry.mig.project, "Correct the entry")
            return failure(entry.key, text, cure, code="no_mig")
        level = Level.FAILURE if entry.mig else Level.WARNING
        index = self._index_of(self.scope.project, existing)
        fitting = index.fitting(entry)
        inside = [ref for ref in fitting if self.scope.contains(ref.project, ref.location)]
        if entry.mig and len(inside) > 1:
            text = f"is ambiguous{_listed('It could be', inside)}"
            cure = "Give the MIG's path, or an entry for each"
            return failure(entry.key, text, cure, code="ambiguous")
        if inside:
            text = f"selects nothing{_listed('Other entries have taken', inside)}"
            return Problem(entry.key, text, "Move it above them, or remove it", code="shadowed")
        pattern = entry.mig or entry.name_prefix or entry.name_regex or ""
        fitting_names = {ref.name for ref in fitting}
        near = [ref for ref in index.alike(pattern) if ref.name not in fitting_names]
        text = (
            f"matches no MIG of {self.scope.project} in {', '.join(self.scope.locations)}"
            f"{_listed('Matches in other locations', fitting)}"
            f"{_listed('Near misses', near)}"
        )
        cure = _look(self.scope.project, "Correct the entry or gce.locations")
        return Problem(entry.key, text, cure, level, code="no_mig")

    def _index_of(self, project: str, existing: Collection[MigRef]) -> "_MigIndex":
        """Kept until the project's MIGs change. Threads that race here only repeat the work."""
        migs, index = frozenset(existing), self._indexes.get(project)
        if index is None or (index.migs is not migs and index.migs != migs):
            index = self._indexes[project] = _MigIndex(migs, self._patterns)
        index.migs = migs  # The next entry then finds the same object, and compares nothing.
        return index


def _look(project: str, cure: str) -> str:
    return f"{cure}; see: gcloud compute instance-groups managed list --project {project}"


def _listed(title: str, refs: Sequence[MigRef]) -> str:
    unique = list(dict.fromkeys(refs))
    shown = ", ".join(f"{ref.name} ({ref.location})" for ref in unique[:5])
    more = f" and {len(unique) - 5} more" if len(unique) > 5 else ""
    return f". {title}: {shown}{more}" if unique else ""


class _PatternIndex:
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


class _MigIndex:
    """The MIGs of one listing."""

    def __init__(self, migs: frozenset[MigRef], patterns: _PatternIndex) -> None:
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
