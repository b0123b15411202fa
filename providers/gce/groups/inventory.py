"""What discovery knows at one moment: of each project's listing, and of each entry."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from cloudprovider.model import Unread
from cloudprovider.problems import Problem
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.config.settings import GroupEntry
from providers.gce.groups.selection import Selector
from providers.gce.groups.state import GroupState
from providers.gce.model.names import MigRef

# Both count from when a group was last added.
_WAIT_FOR_FAILURES = 7.0  # Long enough for one more try.
_WAIT_FOR_DELAYS = 75.0  # Longer than the minute over which rate limits are counted.


@dataclass(frozen=True, slots=True)
class ProjectState:
    """What the listings of one project have shown."""

    is_complete: bool = False
    """The last listing covered every location that matters."""
    error: ComputeError | None = None
    unreachable: frozenset[str] = frozenset()
    """The zones and regions that matter, and that the last listing could not reach."""
    existing: frozenset[MigRef] = frozenset()
    """Every MIG that is thought to exist, ours or not."""
    is_listed: bool = False
    """A listing has ended, well or not."""


@dataclass(frozen=True, slots=True)
class Inventory:
    selector: Selector
    projects: Mapping[str, ProjectState]
    groups: Sequence[GroupState]
    unreadable: Mapping[MigRef, ComputeError]
    """Why the last read of each MIG by itself failed."""
    searched: Collection[str]
    """The keys of the entries for which a listing has covered every location."""

    def unread(self) -> Iterator[Unread]:
        """What the pools have, or may have, beside their listed groups."""
        for group in self.groups:
            if group.entry.pool and not (group.is_listed or group.is_removed):
                yield Unread(group.entry.pool, str(group.ref), group.ledger.most)
        idle = {entry.key for entry in self.idle_entries()}
        for entry in self.selector.entries:
            is_searched = entry.key in self.searched
            if entry.pool in self.selector.making and not self._has_seen_copies(entry):
                yield Unread(entry.pool or "", f"the copies of {entry.key}", None)
            if not entry.pool or (entry.mig and entry.key not in idle):
                continue
            if isinstance(entry.mig, MigRef):
                # It may be a group under its project's other spelling.
                is_seen = is_searched and entry.mig not in self.unreadable
                if not (is_seen or self.selects_nothing(entry)):
                    yield Unread(entry.pool, str(entry.mig), entry.max)
            elif not is_searched:
                name = f"some locations of {entry.key}"
                yield Unread(entry.pool, name, entry.max if entry.mig else None)

    def _has_seen_copies(self, entry: GroupEntry) -> bool:
        """A MIG that is named by its path may be missing from a listing that has shown them all."""
        project = self.projects.get(entry.mig.project) if isinstance(entry.mig, MigRef) else None
        return entry.key in self.searched or bool(project and project.is_complete)

    def idle_entries(self) -> list[GroupEntry]:
        """The entries that have no group."""
        in_use = {group.entry.key for group in self.groups if not group.ledger.mig.mark}
        return [entry for entry in self.selector.entries if entry.key not in in_use]

    def selects_nothing(self, entry: GroupEntry) -> bool:
        """For an entry with no group: whether that is certain, and not the effect of a fault."""
        if isinstance(entry.mig, MigRef):
            error = self.unreadable.get(entry.mig)
            return error is not None and error.cause is Cause.MISSING
        return self.projects[self.selector.scope.project].is_complete

    def why_nothing(self, entry: GroupEntry) -> Problem:
        place = entry.mig if isinstance(entry.mig, MigRef) else self.selector.scope
        return self.selector.why_nothing(entry, self.projects[place.project].existing)


class Readiness:
    """Decides when a server that is starting knows enough to answer.

    An empty or partial fleet would be taken for the truth, so it waits for every group that can be
    read. But once some groups are known, one that stays unreadable must not keep those waiting.
    """

    def __init__(self) -> None:
        self._loaded = 0
        self._last_progress = 0.0

    def is_reached(self, inventory: Inventory, now: float) -> bool:
        loaded = sum(group.is_listed and not group.is_loading for group in inventory.groups)
        if loaded != self._loaded:
            self._loaded, self._last_progress = loaded, now
        wait = _WAIT_FOR_DELAYS if _is_delayed(inventory) else _WAIT_FOR_FAILURES
        if loaded and now - self._last_progress >= wait:
            return True
        if any(group.is_loading for group in inventory.groups):
            return False
        return _has_final_answers(inventory, has_groups=bool(loaded))


def _is_delayed(inventory: Inventory) -> bool:
    """Whether some groups are missing for no fault of their own."""
    if any(group.is_loading and not group.unreadable for group in inventory.groups):
        return True  # A read that hangs has a deadline, and then counts as a failure.
    errors = (
        *(project.error for project in inventory.projects.values()),
        *inventory.unreadable.values(),
        *(error for group in inventory.groups for error in group.unreadable.values()),
    )
    is_throttled = any(error and error.cause is Cause.THROTTLED for error in errors)
    return is_throttled or not all(project.is_listed for project in inventory.projects.values())


def _has_final_answers(inventory: Inventory, *, has_groups: bool) -> bool:
    selector, found = inventory.selector, {group.ref for group in inventory.groups}
    errors = [inventory.unreadable.get(ref) for ref in selector.named if ref not in found]
    if any(error is None or error.transient for error in errors):
        return False
    is_all_missing = all(error and error.cause is Cause.MISSING for error in errors)
    if selector.searches:
        project = inventory.projects[selector.scope.project]
        if not project.is_complete and (not project.error or project.error.transient):
            return False
        is_all_missing &= project.is_complete
    # A refusal is a final answer too, but if it is all we have, "no groups" would be a lie.
    return has_groups or (is_all_missing and not found)
