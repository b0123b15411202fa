"""Keeps the set of groups, and each one's size, in step with Compute Engine.

One listing a project covers every MIG in it. But a listing can omit a MIG that exists: a zone is
down, a page breaks, or pages shift under it. So absence from a listing removes nothing. It only
prompts a read of that MIG, and a group goes when that read says "not found".
"""

import itertools
import logging
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from cloudprovider.fleet import Fleet
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.workers import Queue, Workers
from cloudprovider.status.findings import Finding
from cloudprovider.status.logs import ProblemLog
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.config.settings import GroupEntry
from providers.gce.groups import advice
from providers.gce.groups.group import Group
from providers.gce.groups.ledger import ReadStamp
from providers.gce.groups.selection import Selector
from providers.gce.model.names import MigRef, ProviderIdFormat, is_zone
from providers.gce.model.resources import Listing, Mig

log = logging.getLogger(__name__)

POLL = 5.0
"""Half of the autoscaler's loop, so that even a standby replica is never a whole loop behind."""
_LEAST_POLL = 0.5
_THOROUGH_EVERY = 30.0
_MOST_READS_IN_OUTAGE = 50


@dataclass
class Project:
    """What the listings of one project have shown."""

    began: float = float("-inf")
    wanted: bool = False
    thorough_at: float = float("-inf")
    whole: bool = False
    """The last listing covered everywhere that matters."""
    error: ComputeError | None = None
    down: set[str] = field(default_factory=set)
    """The zones and regions that matter, and that the last listing could not reach."""
    existing: set[MigRef] = field(default_factory=set)
    lists_regional: bool = False
    """Its listing has been seen to include regional MIGs, which Google does not promise."""


class Discovery:
    def __init__(
        self,
        selector: Selector,
        spelling: ProviderIdFormat,
        fleet: Fleet,
        compute: Compute,
        workers: Workers,
        troubles: ProblemLog,
        clock: Clock,
    ) -> None:
        self.selector = selector
        self.projects: dict[str, Project] = {name: Project() for name in selector.projects}
        self.unread: dict[MigRef, ComputeError] = {}
        """Why the last read of each MIG by itself failed."""
        self._spelling = spelling
        self._fleet = fleet
        self._compute = compute
        self._workers = workers
        self._problems = troubles
        self._clock = clock
        self.lock = threading.RLock()
        self._groups: dict[MigRef, Group] = {}
        self._project_ids: dict[str, str] = {}
        self._warned_of: set[str] = set()

    def groups(self) -> list[Group]:
        return list(self._groups.values())

    def group(self, ref: MigRef) -> Group | None:
        return self._groups.get(ref)

    def idle_entries(self) -> list[GroupEntry]:
        """The entries that have no group."""
        in_use = {group.entry.key for group in self.groups()}
        return [entry for entry in self.selector.entries if entry.key not in in_use]

    def selects_nothing(self, entry: GroupEntry) -> bool:
        """For an entry with no group: whether that is certain, and not the effect of a fault."""
        if isinstance(entry.mig, MigRef):
            error = self.unread.get(entry.mig)
            return error is not None and error.cause is Cause.MISSING
        return self.projects[self.selector.home.project].whole

    def why_nothing(self, entry: GroupEntry) -> Finding:
        project = entry.mig.project if isinstance(entry.mig, MigRef) else self.selector.home.project
        return self.selector.why_nothing(entry, self.projects[project].existing)

    def reselect(self, selector: Selector) -> None:
        """Switch to new entries. Groups that stay keep their state, and the next poll adds more."""
        with self.lock:
            self.selector = selector
            for name in self.projects.keys() - selector.projects:
                self._problems.clear(name, "listing")
            self.projects = {name: self.projects.get(name, Project()) for name in selector.projects}
            for project in self.projects.values():
                project.began = project.thorough_at = float("-inf")
            for ref in self.unread.keys() - selector.named.keys():
                self._mark_read(ref)
            self._admit({}, ReadStamp(self._clock.monotonic()))

    def poll(self, *, soon: bool) -> None:
        """List each project that is due. `soon` asks for a listing that begins after now."""
        now = self._clock.monotonic()
        for name, project in self.projects.items():
            project.wanted |= soon
            if now - project.began >= (_LEAST_POLL if project.wanted else POLL):
                job = partial(self._survey, name, project)
                self._workers.submit(("survey", name), job, queue=Queue.IMMEDIATE)

    def confirm(self, ref: MigRef) -> None:
        """Read one MIG by itself, to learn whether it exists."""
        self._workers.submit(("read", ref), partial(self._read_one, ref), queue=Queue.RETRY)

    def _drop(self, ref: MigRef) -> None:
        """Compute Engine has said that this MIG does not exist."""
        with self.lock:
            if project := self.projects.get(ref.project):
                project.existing.discard(ref)
            self._retire(ref, "its MIG no longer exists")

    def _survey(self, name: str, project: Project) -> None:
        stamp = ReadStamp(self._clock.monotonic())
        project.began, project.wanted = stamp.time, False
        if thorough := stamp.time - project.thorough_at >= _THOROUGH_EVERY:
            project.thorough_at = stamp.time
        found: dict[MigRef, Mig] = {}
        down: set[str] = set()
        error, partial_reply = None, False
        try:
            for page in self._pages(name, project, thorough or not project.whole):
                found.update((mig.ref, mig) for mig in page.migs)
                down |= {each for each in page.unreachable if self.selector.cares_about(name, each)}
                partial_reply |= page.partial
        except ComputeError as failure:
            error = failure
        with self.lock:
            if self.projects.get(name) is not project:
                return
            whole = not (error or down or partial_reply)
            # Regional MIGs may have been left out, so only a thorough listing can forget them.
            is_all = whole and thorough
            project.existing = set(found) | (set() if is_all else project.existing)
            self._admit(found, stamp)
            project.error, project.whole, project.down = error, whole, down
            self._report_listing(name, project)
            absent = self._absent(name, project, found.keys(), thorough)
        for ref in absent:
            self.confirm(ref)
        self._report_idle_entries()

    def _pages(self, name: str, project: Project, thorough: bool) -> Iterator[Listing]:
        for page in self._compute.list_migs(name):
            project.lists_regional |= any(mig.ref.regional for mig in page.migs)
            yield page
        home = self.selector.home
        if thorough and not project.lists_regional and self.selector.searches:
            for region in itertools.filterfalse(is_zone, home.locations):
                if name == home.project:
                    yield from self._compute.list_regional_migs(name, region)

    def _absent(
        self, name: str, project: Project, found: Iterable[MigRef], thorough: bool
    ) -> list[MigRef]:
        """The MIGs to read one by one, since the listing did not show them."""
        error = project.error
        expected = set(self._groups)
        if thorough or not project.whole:
            expected.update(self.selector.named)
        if not thorough:
            expected -= {ref for ref, why in tuple(self.unread.items()) if not why.transient}
        absent = [
            r for r in expected - set(found) if r.project == name and r.location not in project.down
        ]
        if not error or not error.transient:
            return sorted(absent)
        # In an outage, a read for each group would only add to it. A few show whether it is one.
        if error.cause is Cause.THROTTLED or not thorough:
            return []
        heard = {ref: group.heard_at for ref, group in self._groups.items()}
        absent.sort(key=lambda ref: (heard.get(ref, float("-inf")), ref))
        return absent[:_MOST_READS_IN_OUTAGE]

    def _read_one(self, ref: MigRef) -> None:
        stamp = ReadStamp(self._clock.monotonic())
        try:
            mig = self._compute.get_mig(ref)
        except ComputeError as error:
            self.unread[ref] = error
            if error.cause is Cause.MISSING:
                self._drop(ref)
                self._report_idle_entries()
            elif not error.transient:
                self._problems.report(ref, "mig", str(advice.unreadable(ref, "MIG", error)))
        else:
            with self.lock:
                if project := self.projects.get(ref.project):
                    project.existing.add(ref)
                if group := self._groups.get(ref):
                    self._observe(group, mig, stamp)
                else:
                    self._admit({ref: mig}, stamp)
                    self._report_idle_entries()

    def _admit(self, found: dict[MigRef, Mig], stamp: ReadStamp) -> None:
        # What this listing missed still counts, or an outage could resolve an ambiguous name.
        existing = [ref for project in self.projects.values() for ref in project.existing]
        self._project_ids |= {
            r.project: mig.project_id for r, mig in found.items() if mig.project_id
        }
        chosen = self.selector.select(
            dict.fromkeys([*self._groups, *found, *existing]), self._project_ids
        )
        for ref in self._groups.keys() - chosen.keys():
            self._retire(ref, "no entry of node_groups selects it")
        for ref, entry in chosen.items():
            group = self._groups.get(ref)
            if group is None:
                if ref not in found:
                    continue
                group = Group(found[ref], stamp, entry, self._spelling, self._fleet)
                self._groups[ref] = group
            elif group.entry is not entry:
                with group.editing():
                    group.entry = entry
            if ref in found:
                self._observe(group, found[ref], stamp)

    def _observe(self, group: Group, mig: Mig, stamp: ReadStamp) -> None:
        self._mark_read(group.ref)
        with group.reading() as ledger:
            group.heard_at = max(group.heard_at, stamp.time)
            if ledger.observe_mig(mig, stamp):
                with group.editing():
                    group.needs_members = True
            elif not ledger.is_at_rest():
                group.needs_members = True

    def _mark_read(self, ref: MigRef) -> None:
        if self.unread.pop(ref, None):
            self._problems.clear(ref, "mig", f"{ref}: can be read again")

    def _retire(self, ref: MigRef, why: str) -> None:
        if group := self._groups.pop(ref, None):
            if group.listed:
                log.info("%s: is no longer a node group, since %s", ref, why)
            group.retire()
        if ref not in self.selector.named:
            self.unread.pop(ref, None)
        self._problems.forget(ref)

    def _report_listing(self, name: str, project: Project) -> None:
        if error := project.error:
            text = str(advice.unlistable(name, error))
            self._problems.report(name, "listing", text, cause=error.kind)
        elif not project.whole:
            self._problems.report(name, "listing", str(advice.partly_listed(name, project.down)))
        else:
            self._problems.clear(name, "listing", f"{name}: MIGs can be listed again")

    def _report_idle_entries(self) -> None:
        with self.lock:
            idle = {entry.key: entry for entry in self.idle_entries()}
            self._warned_of &= idle.keys()
            for key, entry in idle.items():
                if key not in self._warned_of and self.selects_nothing(entry):
                    self._warned_of.add(key)
                    log.warning("%s", self.why_nothing(entry))
