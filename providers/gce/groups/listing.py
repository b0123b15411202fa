"""Lists one project's MIGs, and keeps the schedule for that."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from cloudprovider.runtime.clock import Clock
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import ComputeError
from providers.gce.groups.changes import ReadStamp
from providers.gce.groups.inventory import ProjectState
from providers.gce.groups.selection import Selector
from providers.gce.model.names import MigRef, is_zone
from providers.gce.model.resources import Mig, MigPage

POLL = 5.0
"""Half of the autoscaler's loop, so that even a standby replica is never a whole loop behind."""
_SHORTEST_POLL = 0.5
_THOROUGH_EVERY = 30.0


@dataclass(frozen=True, slots=True)
class Listing:
    stamp: ReadStamp
    migs: Mapping[MigRef, Mig]
    project: ProjectState
    """With only the MIGs of this listing as `existing`."""
    is_thorough: bool
    """Now and then a listing also makes the extra calls that most can do without."""
    covers_regional: bool

    def rules_out(self, ref: MigRef) -> bool:
        """Whether a MIG that it lacks very likely does not exist."""
        return self.project.is_complete and (self.covers_regional or not ref.regional)


class Lister:
    """One listing at a time."""

    def __init__(self, project: str, compute: Compute, clock: Clock) -> None:
        self._project = project
        self._compute = compute
        self._clock = clock
        self._began = self._thorough_at = -math.inf
        self._is_wanted_soon = self._was_complete = False
        self._sees_regional = False
        """The project-wide call has included regional MIGs, which Google does not promise."""

    def reset(self) -> None:
        """Make a thorough listing due at once."""
        self._began = self._thorough_at = -math.inf

    def want_soon(self) -> None:
        """Ask for a listing that begins after now."""
        self._is_wanted_soon = True

    def is_due(self) -> bool:
        interval = _SHORTEST_POLL if self._is_wanted_soon else POLL
        return self._clock.monotonic() - self._began >= interval

    def read(self, selector: Selector) -> Listing:
        stamp = ReadStamp(self._clock.monotonic())
        self._began, self._is_wanted_soon = stamp.time, False
        if is_thorough := stamp.time - self._thorough_at >= _THOROUGH_EVERY:
            self._thorough_at = stamp.time
        migs: dict[MigRef, Mig] = {}
        unreachable: set[str] = set()
        error, is_partial = None, False
        try:
            for page in self._pages(selector, is_thorough or not self._was_complete):
                migs.update((mig.ref, mig) for mig in page.migs)
                unreachable |= {e for e in page.unreachable if selector.covers(self._project, e)}
                is_partial |= page.partial
        except ComputeError as failure:
            error = failure
        self._was_complete = not (error or unreachable or is_partial)
        project = ProjectState(
            self._was_complete, error, frozenset(unreachable), frozenset(migs), is_listed=True
        )
        return Listing(stamp, migs, project, is_thorough, self._sees_regional)

    def _pages(self, selector: Selector, with_regions: bool) -> Iterator[MigPage]:
        for page in self._compute.list_migs(self._project):
            self._sees_regional |= any(mig.ref.regional for mig in page.migs)
            yield page
        is_searched = selector.searches and selector.scope.project == self._project
        if with_regions and is_searched and not self._sees_regional:
            for region in itertools.filterfalse(is_zone, selector.scope.locations):
                yield from self._compute.list_regional_migs(self._project, region)
