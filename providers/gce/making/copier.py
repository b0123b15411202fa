"""Puts the variants into the fleet, and starts the making and removing that is due."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from cloudprovider.errors import NotFoundError
from cloudprovider.fleet import Fleet
from cloudprovider.model import NodeGroup, Supply
from cloudprovider.problems import Problem
from cloudprovider.runtime.clock import Clock
from providers.gce.capacity.accounts import USAGE_LAG
from providers.gce.capacity.needs import GLOBAL, Meter
from providers.gce.capacity.readings import READ_EVERY
from providers.gce.capacity.tracker import CapacityTracker
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.config.machines import MachineSettings
from providers.gce.groups.discovery import Discovery
from providers.gce.groups.group import Group
from providers.gce.groups.made import about_stranger
from providers.gce.making.bases import Bases
from providers.gce.making.changes import Tasks
from providers.gce.making.maker import Maker, deferred
from providers.gce.making.remover import Remover
from providers.gce.making.variants import Variant
from providers.gce.model.names import MigRef, region_of

MOST_GROUPS = 60
_PLANNED_FOR = 60.0  # After its last VM has failed, or if none was ordered.
_UNREAD_FOR = USAGE_LAG + READ_EVERY
_SWEEP_EVERY, _SWEEP_SOON = 900.0, 75.0


class Copier:
    """One thread steps it. Any may call the rest."""

    def __init__(
        self,
        bases: Bases,
        maker: Maker,
        remover: Remover,
        tasks: Tasks,
        discovery: Discovery,
        capacity: CapacityTracker,
        fleet: Fleet,
        clock: Clock,
    ) -> None:
        self.settings: Mapping[str, MachineSettings] = {}
        self.bases = bases
        self._maker = maker
        self._remover = remover
        self._tasks = tasks
        self._discovery = discovery
        self._capacity = capacity
        self._fleet = fleet
        self._clock = clock
        self._lock = threading.Lock()
        self._variants: dict[str, Variant] = {}
        """By id, those in the fleet."""
        self._published: object = None
        self._planned: dict[MigRef, tuple[Variant, float]] = {}
        """Each with when it last had a VM on order."""
        self._begun: dict[MigRef, float] = {}
        """When each of the latest MIGs began to be made."""
        self._projects: set[str] = set()
        """Those of the bases."""
        self._sweeps: dict[str, list[float]] = {}
        """By project, when the next ones are due."""

    @property
    def is_needed(self) -> bool:
        is_busy = self._variants or self._sweeps or self._tasks
        return bool(self.settings or self._discovery.made.marks or is_busy)

    def read(self) -> None:
        """It changes nothing in Compute Engine."""
        cluster_id, since = self._discovery.made.cluster, self._clock.monotonic() - _UNREAD_FOR
        with self._lock:
            self._begun = {ref: time for ref, time in self._begun.items() if time > since}
        states = [group.state for group in self._discovery.groups()]
        own = [e for e in states if e.is_listed and e.entry.pool in self.settings]
        bases = [each for each in own if not each.ledger.mig.mark]
        self._publish(self.bases.step(bases, self.settings, cluster_id) if cluster_id else {})
        self._projects = {each.ref.project for each in bases}

    def act(self) -> None:
        cluster_id = self._discovery.made.cluster
        for ref, (variant, since) in self._planned.copy().items():
            self._follow_planned(ref, variant, since)
        if cluster_id and self._fleet.ready and not self._fleet.dry_run:
            self._clean_up(self._projects, cluster_id)
        self._tasks.step()

    def _clean_up(self, projects: set[str], cluster_id: str) -> None:
        for group in self._made():
            state = group.state
            is_free = not state.is_planned and state.ref not in self._tasks
            if is_free and self._fleet.is_unused(state.ref.id):
                self._tasks.start(state.ref, self._remover.remove(group, cluster_id))
                self._sweep_soon(state.ref.project)
        self._sweep(projects.union(each.state.ref.project for each in self._made()), cluster_id)

    def findings(self) -> Iterator[Problem]:
        yield from self.bases.findings()
        yield from map(about_stranger, sorted(self._discovery.made.strangers, key=str))

    def add(self, group_id: str, reason: str) -> None:
        if not (variant := self._variants.get(group_id)):
            raise NotFoundError(f"{group_id} is no longer a node group; nothing was changed")
        mig = variant.spec.mig
        assert mig.mark
        mig = replace(mig, mark=replace(mig.mark, reason=reason))
        state = variant.family.state_of(replace(variant.spec, mig=mig))
        self._planned[mig.ref] = variant, self._clock.monotonic()
        self._discovery.add_planned(mig, state.entry, partial(Group.planned, like=state))

    def _made(self) -> Iterator[Group]:
        groups = map(self._discovery.group, list(self._discovery.made.marks))
        return (each for each in groups if each and each.state.is_selected)

    def _follow_planned(self, ref: MigRef, variant: Variant, since: float) -> None:
        group, now = self._discovery.group(ref), self._clock.monotonic()
        if group and (group.state.size or group.state.ledger.changes) and group.state.is_planned:
            self._planned[ref] = variant, now
        if group and deferred(group.state):
            if ref not in self._tasks:
                take_room = partial(self._take_room, variant)
                self._tasks.start(ref, self._maker.make(group, variant, take_room))
                self._sweep_soon(ref.project)
        elif now > since + _PLANNED_FOR and (not group or self._discovery.drop_planned(group)):
            del self._planned[ref]

    def _publish(self, by_base: Mapping[MigRef, Sequence[Variant]]) -> None:
        made = {e.state.ref: e.state for e in self._made() if not e.state.is_planned}
        going = {ref for ref, state in made.items() if state.is_removed}
        full = {ref for ref, some in by_base.items() if some and self._room_for(some[0]) < 1}
        closed = full.union(filter(self.bases.denial, by_base))
        inputs = by_base, going, full, closed, closed and set(made), self._capacity.revision
        if inputs == self._published:
            return
        self._published, groups, known = inputs, {}, dict[str, Variant]()
        for ref, some in by_base.items():
            some = [e for e in some if e.ref not in going and (ref not in closed or e.ref in made)]
            supplies = self._capacity.supplies_for(each.profile for each in some)
            groups[ref.id] = tuple(map(_supplied, some, supplies))
            known |= {each.group.id: each for each in some}
        self._variants = known
        self._fleet.set_variants(groups, is_crowded=bool(full))

    def _room_for(self, variant: Variant) -> float:
        """How many more MIGs may be made beside it. Readings lag behind those just made."""
        project, region = variant.profile.project, region_of(variant.ref.location)
        names = ("INSTANCE_GROUP_MANAGERS", "INSTANCE_GROUPS")
        meters = [Meter(project, GLOBAL, "INSTANCE_TEMPLATES")]
        meters += [Meter(project, region, name) for name in names]
        unread = self._begun.keys() - {variant.ref}
        made = {each.state.ref for each in self._made() if not each.state.is_planned}
        count = len(made.union(ref for ref in unread if ref in self._tasks))
        return min(MOST_GROUPS - count, self._capacity.free_quota(meters) - len(unread))

    def _take_room(self, variant: Variant) -> None:
        with self._lock:
            if self._room_for(variant) < 1:
                text = f"a quota, or the limit of {MOST_GROUPS} made MIGs, leaves no room for it"
                raise ComputeError(Cause.REFUSED, text, "TOO_MANY_GROUPS")
            self._begun = self._begun | {variant.ref: self._clock.monotonic()}

    def _sweep_soon(self, project: str) -> None:
        self._sweeps.setdefault(project, []).append(self._clock.monotonic() + _SWEEP_SOON)

    def _sweep(self, projects: set[str], cluster_id: str) -> None:
        now = self._clock.monotonic()
        for project in projects - self._sweeps.keys():
            self._sweeps[project] = [now, now + _SWEEP_SOON]
        for project, times in self._sweeps.copy().items():
            if min(times) > now:
                continue
            self._tasks.start(project, self._remover.sweep(project, cluster_id, self._has_mig))
            self._sweeps[project] = [each for each in times if each > now] or [now + _SWEEP_EVERY]
            if project not in projects and max(times) <= now:
                del self._sweeps[project]

    def _has_mig(self, name: str) -> bool:
        return any(ref.name == name for ref in list(self._discovery.made.marks))


def _supplied(variant: Variant, supply: Supply) -> NodeGroup:
    """A limit that does not bind is left out, so that most changes republish nothing."""
    group = variant.group
    if supply.room is None or supply.room >= group.max_size:
        supply = replace(supply, room=None, shortage="")
    return group if supply == group.supply else replace(group, supply=supply)
