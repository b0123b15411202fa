"""Keeps the set of groups, and each one's size, in step with Compute Engine.

One listing a project covers every MIG in it. But a listing can omit a MIG that exists: a zone is
down, a page breaks, or pages shift under it. So absence from a listing removes nothing. It only
prompts a read of that MIG, and a group goes when that read says "not found".
"""

import itertools
import logging
import math
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from cloudprovider.errors import InputError
from cloudprovider.fleet import Fleet
from cloudprovider.problems import Problem
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import ProblemLog
from cloudprovider.runtime.workers import Queue, Workers
from providers.gce.compute.client import Compute
from providers.gce.compute.credentials import from_metadata
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.config import GceConfig
from providers.gce.config.settings import GroupEntry
from providers.gce.groups import advice
from providers.gce.groups.changes import ReadStamp
from providers.gce.groups.group import Group
from providers.gce.groups.inventory import Inventory, ProjectState
from providers.gce.groups.listing import Lister, Listing
from providers.gce.groups.made import MadeGroups, about_stranger
from providers.gce.groups.selection import SearchScope, Selector
from providers.gce.model.names import MigRef, ProviderIdFormat, region_of
from providers.gce.model.resources import Mig

log = logging.getLogger(__name__)


_MOST_SINGLE_READS = 50
"""After one listing, where more would tell nothing new and use up the rate limit."""
_UNLISTED = ComputeError(Cause.MISSING, "a complete listing of its project does not have it")


class Discovery:
    """Any thread may call. Groups are told of events outside the lock, since they publish."""

    def __init__(
        self,
        selector: Selector,
        id_format: ProviderIdFormat,
        fleet: Fleet,
        compute: Compute,
        workers: Workers,
        problems: ProblemLog,
        clock: Clock,
    ) -> None:
        self._changed: set[Group] = set()
        self._new_group = partial(
            Group, id_format=id_format, fleet=fleet, clock=clock, on_publish=self._changed.add
        )
        self._compute = compute
        self._workers = workers
        self._problems = problems
        self._clock = clock
        self._lock = threading.Lock()
        self._listers: dict[str, Lister] = {}
        self._projects: dict[str, ProjectState] = {}
        self._groups: dict[MigRef, Group] = {}
        self._unreadable: dict[MigRef, ComputeError] = {}
        self._project_ids: dict[str, str] = {}
        self._rounds = itertools.count(1)
        self._warned_of: set[str] = set()
        self._has_idle_news = False
        self._searched: set[str] = set()
        self.made = MadeGroups()
        self._selector = selector
        self.reselect(selector)

    def groups(self) -> list[Group]:
        """With those that have left the configuration, and may have changes under way."""
        return list(self._groups.values())

    def take_changed(self) -> list[Group]:
        """Those that have changed in the fleet, or left it, since the last call."""
        return [self._changed.pop() for _ in range(len(self._changed))]

    def group(self, ref: MigRef) -> Group | None:
        return self._groups.get(ref)

    def is_listing_failing(self, project: str) -> bool:
        return self._projects.get(project, ProjectState()).error is not None

    def inventory(self) -> Inventory:
        with self._lock:
            groups = [each.state for each in self._groups.values() if each.state.is_selected]
            projects, unreadable = dict(self._projects), dict(self._unreadable)
            return Inventory(self._selector, projects, groups, unreadable, self._searched)

    def reselect(self, selector: Selector) -> None:
        """Switch to new entries. Groups that stay keep their state, and the next poll adds more."""
        with self._lock:
            kept = selector.entries if selector.scope == self._selector.scope else ()
            self._searched = self._searched.intersection(entry.key for entry in kept)
            self._selector = selector
            for name in self._projects.keys() - selector.projects:
                self._problems.clear(name, "listing")
            self._projects = {n: self._projects.get(n, ProjectState()) for n in selector.projects}
            self._listers = {
                name: self._listers.get(name) or Lister(name, self._compute, self._clock)
                for name in selector.projects
            }
            for lister in self._listers.values():
                lister.reset()
            for ref in self._unreadable.keys() - selector.named.keys():
                self._mark_readable(ref)
        self._select({}, ReadStamp(self._clock.monotonic()))

    def use_cluster_id(self, cluster_id: str) -> None:
        with self._lock:
            self.made.cluster = cluster_id
        self.reselect(self._selector)

    def add_planned(self, mig: Mig, entry: GroupEntry, prepare: Callable[[Group], None]) -> None:
        """A group whose MIG is yet to be made, unless that has just been found."""
        with self._lock:
            if mig.ref in self._groups or not mig.mark:
                return
            group = self._new_group(mig, ReadStamp(self._clock.monotonic()), entry)
            prepare(group)  # Before any other thread can find it, and ask for its MIG.
            self._groups[mig.ref], self.made.marks[mig.ref] = group, mig.mark

    def drop_planned(self, group: Group) -> bool:
        """Forgets it if it is still planned. False if it has VMs on order, and so stays."""
        with self._lock:
            if not group.state.is_planned or group.state.ledger.changes:
                return not group.state.is_planned
            self._groups.pop(group.state.ref, None)
            round_number = next(self._rounds)
        group.selection_made(None, round_number)
        return True

    def poll(self, *, soon: bool) -> None:
        """List each project that is due. `soon` asks for a listing that begins after now."""
        for name, lister in self._listers.items():
            if soon:
                lister.want_soon()
            if lister.is_due():
                job = partial(self._list, name, lister)
                self._workers.submit(("list", name), job, queue=Queue.IMMEDIATE)
        if self._has_idle_news:
            self._workers.submit("idle entries", self._report_idle_entries, queue=Queue.IMMEDIATE)

    def confirm(self, ref: MigRef) -> None:
        """Read one MIG by itself, to learn whether it exists."""
        self._workers.submit(("read", ref), partial(self._read_one, ref), queue=Queue.RETRY)

    def _list(self, name: str, lister: Lister) -> None:
        selector = self._selector
        listing = lister.read(selector)
        project = listing.project
        with self._lock:
            if self._listers.get(name) is not lister:
                return
            before = self._projects[name]
            # Regional MIGs may have been left out, so only a thorough listing can forget them.
            if not (project.is_complete and listing.is_thorough):
                project = replace(project, existing=project.existing | before.existing)
            # The rest follows once its groups exist, or the server could be ready without them.
            self._projects[name] = replace(before, existing=project.existing)
        self._select(listing.migs, listing.stamp)
        with self._lock:
            if self._listers.get(name) is not lister:
                return
            self._projects[name] = replace(project, existing=self._projects[name].existing)
            absent = self._absent(name, listing)
            if project.is_complete and selector is self._selector:
                self._searched = self._searched.union(_settled(selector, name, listing))
        self._report_listing(name, project)
        for ref in absent:
            self.confirm(ref)
        self._report_idle_entries()

    def _absent(self, name: str, listing: Listing) -> list[MigRef]:
        """The MIGs to read one by one, since the listing did not show them."""
        project, error = listing.project, listing.project.error
        states = (group.state for group in self._groups.values())
        expected = {each.ref for each in states if each.is_selected and not each.is_planned}
        if listing.is_thorough or not project.is_complete:
            expected.update(self._selector.named)
        if not listing.is_thorough:
            expected -= {ref for ref, why in self._unreadable.items() if not why.transient}
        absent = [
            ref
            for ref in expected - listing.migs.keys()
            if ref.project == name and ref.location not in project.unreachable
        ]
        if not error or not error.transient:
            # Thousands of entries may name MIGs that are not there, as with a mistyped zone.
            unknown = sorted(r for r in absent if r not in self._groups and listing.rules_out(r))
            self._unreadable |= dict.fromkeys(believed := unknown[_MOST_SINGLE_READS:], _UNLISTED)
            return sorted(set(absent).difference(believed))
        # In an outage, a read for each group would only add to it. A few show whether it is one.
        if error.cause is Cause.THROTTLED or not listing.is_thorough:
            return []
        read_at = {ref: group.state.mig_read_at for ref, group in self._groups.items()}
        absent.sort(key=lambda ref: (read_at.get(ref, -math.inf), ref))
        return absent[:_MOST_SINGLE_READS]

    def _read_one(self, ref: MigRef) -> None:
        stamp = ReadStamp(self._clock.monotonic())
        try:
            mig = self._compute.get_mig(ref)
        except ComputeError as error:
            self._read_failed(ref, error)
            return
        with self._lock:
            self._set_existence(ref, exists=True)
            self._mark_readable(ref)
        if group := self._groups.get(ref):
            group.mig_read(mig, stamp)
        else:
            self._select({ref: mig}, stamp, only_name=ref.name)
            self._has_idle_news = True

    def _read_failed(self, ref: MigRef, error: ComputeError) -> None:
        with self._lock:
            self._unreadable[ref] = error
            if error.cause is not Cause.MISSING:
                if not error.transient:
                    self._problems.report(ref, "mig", str(advice.unreadable(ref, "MIG", error)))
                return
            self._set_existence(ref, exists=False)
            if ref in self._groups and self._groups[ref].state.is_planned:
                del self._unreadable[ref]
                return
            group, round_number = self._groups.pop(ref, None), next(self._rounds)
            self._note_gone(ref, group, "its MIG no longer exists")
        if group:
            group.selection_made(None, round_number)
        self._has_idle_news = True

    def _select(self, found: Mapping[MigRef, Mig], stamp: ReadStamp, only_name: str = "") -> None:
        """Decide anew which MIGs are groups, and pass on what a read has found.

        A MIG affects the selection only of those with the same name, so one read needs no more.
        """
        with self._lock:
            self._project_ids |= {r.project: m.project_id for r, m in found.items() if m.project_id}
            # What this listing missed still counts, or an outage could resolve an ambiguous name.
            existing = (project.existing for project in self._projects.values())
            refs = dict.fromkeys(itertools.chain(self._groups, found, *existing))
            candidates = [ref for ref in refs if ref.name == only_name or not only_name]
            self.made.see(found, refs)
            known, chosen = self.made.strangers, self._choose(candidates)
            for ref in self.made.strangers - known:
                log.warning("%s", about_stranger(ref))
            for ref in (ref for ref in found if ref in chosen):
                self._mark_readable(ref)
                if ref not in self._groups:
                    self._groups[ref] = self._new_group(found[ref], stamp, chosen[ref])
            groups = {ref: self._groups[ref] for ref in candidates if ref in self._groups}
            for ref in groups.keys() - chosen.keys():
                self._note_gone(ref, groups[ref], "no entry of node_groups selects it")
                if groups[ref].state.can_be_forgotten(stamp.time):
                    del self._groups[ref]
            round_number = next(self._rounds)
        for ref, group in groups.items():
            if ref in found:
                group.mig_read(found[ref], stamp)
            group.selection_made(chosen.get(ref), round_number)

    def _choose(self, candidates: list[MigRef]) -> dict[MigRef, GroupEntry]:
        marks = self.made.marks
        chosen = self._selector.select([e for e in candidates if e not in marks], self._project_ids)

        def entry_of(base: MigRef) -> GroupEntry | None:
            # Also for a base that is not among the candidates, or cannot be listed now.
            return chosen.get(base) or self._selector.select([base], {}).get(base)

        made = {ref: self.made.entry_for(ref, entry_of) for ref in candidates if ref in marks}
        return chosen | {ref: entry for ref, entry in made.items() if entry}

    def _set_existence(self, ref: MigRef, *, exists: bool) -> None:
        project = self._projects.get(ref.project)
        if project and (ref in project.existing) != exists:
            self._projects[ref.project] = replace(project, existing=project.existing ^ {ref})

    def _mark_readable(self, ref: MigRef) -> None:
        if self._unreadable.pop(ref, None):
            self._problems.clear(ref, "mig", f"{ref}: can be read again")

    def _note_gone(self, ref: MigRef, group: Group | None, why: str) -> None:
        if group and group.state.is_listed:
            log.info("%s: is no longer a node group, since %s", ref, why)
        if ref not in self._selector.named:
            self._unreadable.pop(ref, None)
        self._problems.forget(ref)

    def _report_listing(self, name: str, project: ProjectState) -> None:
        if problem := advice.about_listing(name, project):
            cause = project.error.kind if project.error else None
            self._problems.report(name, "listing", str(problem), cause=cause)
        else:
            self._problems.clear(name, "listing", f"{name}: MIGs can be listed again")

    def _report_idle_entries(self) -> None:
        self._has_idle_news = False
        inventory = self.inventory()
        idle = {entry.key: entry for entry in inventory.idle_entries()}
        with self._lock:
            self._warned_of &= idle.keys()
            news = [
                entry
                for key, entry in idle.items()
                if key not in self._warned_of and inventory.selects_nothing(entry)
            ]
            self._warned_of.update(entry.key for entry in news)
        for entry in news:
            log.warning("%s", inventory.why_nothing(entry))


def _settled(selector: Selector, project: str, listing: Listing) -> Iterator[str]:
    """The keys of the entries whose MIGs a complete listing has all shown."""
    for entry in selector.entries:
        if isinstance(entry.mig, MigRef):
            is_shown = entry.mig in listing.migs
        else:
            is_shown = project == selector.scope.project
        if is_shown:
            yield entry.key


def selector_for(config: GceConfig, credentials_project: str | None) -> Selector:
    """Raises InputError. It asks the metadata server only for what nothing else gives."""
    if all(isinstance(entry.mig, MigRef) for entry in config.entries):
        return Selector(config.entries, SearchScope(), config.machines)
    settings, conf = config.settings, config.gce_conf
    project = settings.project or conf.project or credentials_project or _own("project/project-id")
    locations = settings.locations or tuple(filter(None, [conf.zone or _own("instance/zone")]))
    if missing := [k for k, v in {"project": project, "locations": locations}.items() if not v]:
        text = "is needed to find MIGs, and no metadata server gave it"
        problem = Problem("", text, "set it", code="no_scope")
        raise InputError.of(*(problem.under(f"gce.{key}") for key in missing))
    if config.regional:
        locations = tuple(dict.fromkeys(map(region_of, locations)))
    return Selector(config.entries, SearchScope(project, locations), config.machines)


def _own(path: str) -> str:
    return (from_metadata(path) or "").rpartition("/")[2]
