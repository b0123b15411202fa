"""Keeps each group's capacity in step with the readings and with the other groups."""

import logging
import math
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from cloudprovider.model import CreationFailure, FailureCause, Supply
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import ProblemLog
from cloudprovider.runtime.workers import Workers
from providers.gce.capacity.accounts import Accounts, Count, Tally, count_of
from providers.gce.capacity.headroom import Headroom, headroom_of
from providers.gce.capacity.needs import GLOBAL, Meter, Profile, profile_of
from providers.gce.capacity.preemptions import Preemptions
from providers.gce.capacity.readings import Reading, Readings, Source
from providers.gce.capacity.supply import (
    LowestPrices,
    Trials,
    capacity_of,
    ended_runs,
    least_increase,
    supply_of,
)
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import ComputeError
from providers.gce.config.settings import GceSettings
from providers.gce.groups.discovery import Discovery
from providers.gce.groups.group import Group
from providers.gce.groups.operation_lister import OperationLister
from providers.gce.groups.state import Capacity, GroupState
from providers.gce.model import members
from providers.gce.model.names import MigRef, region_of
from providers.gce.model.resources import ReservationList

log = logging.getLogger(__name__)


# How often the capacities are worked out with no news: while some wait is running, and otherwise.
_LOOK_SOON, _LOOK_SELDOM = 5.0, 60.0


@dataclass(frozen=True, slots=True)
class CapacityReport:
    """What is known of capacity at one moment, for the metrics and for `check`."""

    profiles: Mapping[MigRef, Profile]
    headrooms: Mapping[Profile, Headroom]
    meters: Mapping[Profile, Mapping[Meter, float]]
    """The quotas that each kind of VM may take from, and how much."""
    tallies: Mapping[Meter, Tally]
    reservations: Mapping[str, ReservationList]
    """By project."""
    errors: Mapping[Source, ComputeError | None]
    """The outcome of the last read of each source."""

    @property
    def quotas(self) -> dict[Meter, Tally]:
        """Those that some group takes from, in order."""
        return {m: self.tallies[m] for m in sorted(set().union(*self.meters.values()))}


@dataclass(slots=True)
class _Tracked:
    state: GroupState
    """As it was last counted."""
    profile: Profile
    count: Count = field(default_factory=Count)
    failed: frozenset[str] = frozenset()
    """The members whose errors have been heard."""
    trial: Meter | None = None
    """The meter in spite of which it is offered a VM."""


class CapacityTracker:
    """Any thread may call, except that one alone steps it."""

    def __init__(
        self,
        settings: GceSettings,
        discovery: Discovery,
        compute: Compute,
        lister: OperationLister,
        workers: Workers,
        problems: ProblemLog,
        clock: Clock,
    ) -> None:
        self._settings = settings
        self._discovery = discovery
        self._problems = problems
        self._clock = clock
        self._readings = Readings(
            self._take_reading, discovery.is_listing_failing, compute, workers, problems, clock
        )
        self._preemptions = Preemptions(self._note_loss, lister, workers, clock)
        self._lock = threading.Lock()
        self._accounts = Accounts()
        self._trials = Trials()
        self._tracked: dict[Group, _Tracked] = {}
        self._sources: set[Source] = set()
        self._headrooms: dict[Profile, Headroom] = {}
        self._exhausted: set[Meter] = set()
        self._next_look = -math.inf
        self._has_news = False
        """A change, a reading, an error or a preemption has yet to be published."""
        self.revision = 0
        """Rises whenever the capacities have been worked out."""

    def reconfigure(self, settings: GceSettings) -> None:
        self._settings, self._has_news = settings, True

    def step(self, *, is_ready: bool) -> None:
        """Start the reads that are due, and bring the capacities up to date."""
        self.update()
        # At the start, they are made beside the reads of the groups and not after them.
        if not is_ready and not self._tracked:
            self._sources = set(self._wanted_sources())
        self._readings.step(self._sources)
        if is_ready:
            self._preemptions.step()
        self.update()

    def update(self) -> None:
        """Count what has changed in the groups, and publish its effect. It makes no call."""
        with self._lock:
            now = self._clock.monotonic()
            self._count(now)
            if self._has_news or now >= self._next_look:
                self._has_news = False
                self._sources = set(self._wanted_sources())
                self._publish(now)

    def supply_after(self, group: Group, growing: Mapping[MigRef, int]) -> Supply:
        """What the quotas and reservations leave a group, once these have grown by so many."""
        self.update()
        with self._lock:
            if not (tracked := self._tracked.get(group)):
                return Supply()
            cap = self._headroom(self._accounts.after(growing), tracked.profile).cap
            room, others = cap.most, self._tracked.values()
            if tracked.trial:  # One between all the groups that its meter stops.
                is_taken = any(e.trial == tracked.trial and e.state.ref in growing for e in others)
                room = 0 if is_taken else least_increase(tracked.state)
            return Supply(None if room == math.inf else int(room), cap.reason)

    def supplies_for(self, profiles: Iterable[Profile]) -> list[Supply]:
        """For groups that do not exist. Each has its `room`, if any limit is known."""
        with self._lock:
            return [supply_of(self._headroom(self._accounts, each)) for each in profiles]

    def free_quota(self, meters: Iterable[Meter]) -> float:
        """The least that any of them has left, as last read."""
        with self._lock:
            tallies = filter(None, map(self._accounts.tallies.get, meters))
            return min((each.free for each in tallies), default=math.inf)

    def increase_refused(self, group: Group, cause: BaseException | None) -> None:
        """A quota error usually comes later, on a member, but may answer the call itself."""
        if not isinstance(cause, ComputeError):
            return
        failure = members.failure_from(cause.reason.upper(), str(cause))
        with self._lock:
            if tracked := self._tracked.get(group):
                self._hear(tracked.profile, failure, None, self._clock.monotonic())
                self._has_news = True

    def report(self) -> CapacityReport:
        self.update()
        with self._lock:
            return CapacityReport(
                profiles={
                    each.state.ref: each.profile
                    for each in self._tracked.values()
                    if each.profile in self._headrooms
                },
                headrooms=self._headrooms,
                meters={each: self._accounts.read_quotas_of(each) for each in self._headrooms},
                tallies={meter: replace(each) for meter, each in self._accounts.tallies.items()},
                reservations=dict(self._accounts.reservations),
                errors=self._readings.errors(),
            )

    def _headroom(self, accounts: Accounts, profile: Profile) -> Headroom:
        return headroom_of(accounts, profile, trusts_readings=self._trials.trusts(profile))

    def _take_reading(self, source: Source, reading: Reading | None, began: float) -> None:
        with self._lock:
            # The reading may show changes of ours, which must not be added to it afterwards.
            self._count(self._clock.monotonic())
            if source.location:
                assert not isinstance(reading, ReservationList)
                self._accounts.quotas_read(*source, reading or {}, began)
            else:
                assert reading is None or isinstance(reading, ReservationList)
                self._accounts.reservations_read(source.project, reading, began)
            self._has_news = True

    def _note_loss(self) -> None:
        self._has_news = True

    def _wanted_sources(self) -> Iterator[Source]:
        states = (group.state for group in self._discovery.groups())
        migs = (state.ledger.mig for state in states if state.is_selected)
        places = {(mig.project_id or mig.ref.project, mig.zones[0]) for mig in migs}
        for project, zone in places:
            if self._settings.quotas:
                yield from (Source(project, region_of(zone)), Source(project, GLOBAL))
            if self._settings.reservations:
                yield Source(project)
        profiles = {each.profile for each in list(self._tracked.values())}
        for profile in profiles if self._settings.reservations else ():
            yield from (Source(meter.project) for meter in profile.named_reservations)

    def _count(self, now: float) -> None:
        states = {group: group.state for group in self._discovery.take_changed()}
        known = {g: state for g, state in states.items() if state.is_listed and state.prediction}
        # Those that have gone come first, since a new group may have the name of one.
        for group in (states.keys() - known.keys()) & self._tracked.keys():
            self._forget(group)
            self._has_news = True
        for group, state in known.items():
            tracked = self._tracked.get(group)
            if not tracked or not _counts_alike(state, tracked.state):
                self._count_group(group, state, now)
                self._has_news = True

    def _forget(self, group: Group) -> None:
        ref = self._tracked.pop(group).state.ref
        self._accounts.group_removed(ref)
        self._preemptions.group_removed(ref)
        group.capacity_changed(Capacity())

    def _count_group(self, group: Group, state: GroupState, now: float) -> None:
        ref, ledger, node = state.ref, state.ledger, state.next_node
        assert node
        assert node.prediction
        assert node.template
        profile = profile_of(ledger.mig, node.template, node.prediction.hardware)
        tracked = self._tracked.setdefault(group, _Tracked(state, profile))
        count = count_of(ledger)
        if tracked.trial and count.total > tracked.count.total:
            self._trials.begin(ref, tracked.trial, count, now)
            tracked.trial = None
        if self._trials.has_succeeded(ref, profile, count, now):
            log.info("%s: got a VM that seemed not to fit, so readings cap it no more", ref)
        self._accounts.group_counted(ref, profile, count, now)
        failures = dict(_failures(state))
        for name in failures.keys() - tracked.failed:
            self._hear(profile, *failures[name], now)
        if node.template.spot:
            self._preemptions.members_read(ledger)
        else:
            self._preemptions.group_removed(ref)
        for name in ended_runs(tracked.state.ledger, ledger, self._clock.now()):
            log.info("%s: %s has reached its run limit, and is deleted undrained", ref, name)
        tracked.state, tracked.profile, tracked.count = state, profile, count
        tracked.failed = frozenset(failures)

    def _hear(
        self,
        profile: Profile,
        failure: CreationFailure,
        details: tuple[str, float | None] | None,
        now: float,
    ) -> None:
        if failure.cause is FailureCause.QUOTA and self._settings.quotas:
            name, limit = details or members.quota_in(failure.message)
            self._accounts.quota_exceeded(profile, name, limit, now)
            location = GLOBAL if name.endswith("_ALL_REGIONS") else profile.region
            self._readings.want_soon(Source(profile.project, location))
        elif failure.cause is FailureCause.RESERVATION and self._settings.reservations:
            self._accounts.reservation_full(profile, now)
            for meter in profile.named_reservations:
                self._readings.want_soon(Source(meter.project))
        else:
            return
        self._trials.refused(profile)

    def _publish(self, now: float) -> None:
        self._accounts.expire(now)
        wall_time = self._clock.now()
        headrooms: dict[Profile, Headroom] = {}
        has_reservations = any(each.reservations for each in self._accounts.reservations.values())
        lowest = LowestPrices.among(t.state for t in self._tracked.values() if has_reservations)
        full = set()
        is_waiting = bool(self._accounts.refusals)
        for group, tracked in self._tracked.items():
            profile = tracked.profile
            if (found := headrooms.get(profile)) is None:
                found = headrooms[profile] = self._headroom(self._accounts, profile)
            cap, tracked.trial = found.cap, None
            if cap.meter and cap.most < least_increase(tracked.state) and not cap.is_from_error:
                full.add(cap.meter)
                tracked.trial = cap.meter if self._trials.is_open(cap.meter, now) else None
            losses = self._preemptions.losses(tracked.state.ref)
            is_on_trial = tracked.trial is not None
            group.capacity_changed(
                capacity_of(
                    tracked.state, found, losses, lowest, wall_time, is_on_trial=is_on_trial
                )
            )
            is_waiting |= bool(tracked.state.waiting_since)
        self._next_look = now + (_LOOK_SOON if is_waiting or full else _LOOK_SELDOM)
        self._headrooms, self.revision = headrooms, self.revision + 1
        self._trials.keep(full, now)
        self._log_exhausted()

    def _log_exhausted(self) -> None:
        """Quotas alone: a reservation is meant to be full."""
        reasons = {}
        for tracked in self._tracked.values():
            cap, state = self._headrooms[tracked.profile].cap, tracked.state
            is_stopped = not cap.most and state.size < state.entry.max
            if is_stopped and cap.meter and not cap.meter.is_reservation:
                reasons[cap.meter] = cap.reason
        for meter, reason in reasons.items():
            text = f"{meter.project}: {reason}, so the groups that need it cannot grow"
            self._problems.report(meter, "exhausted", text, cause=meter)
        for meter in self._exhausted - reasons.keys():
            self._problems.clear(meter, "exhausted", f"{meter.project}: {meter} stops no group now")
        self._exhausted = set(reasons)


def _counts_alike(state: GroupState, other: GroupState) -> bool:
    is_alike = state.ledger is other.ledger and state.next_node is other.next_node
    return is_alike and state.entry is other.entry


def _failures(
    state: GroupState,
) -> Iterator[tuple[str, tuple[CreationFailure, tuple[str, float | None] | None]]]:
    for name, member in state.ledger.members.items():
        if failure := members.failure_of(member):
            yield name, (failure, member.exceeded_quota)
    for name, change in state.ledger.arriving.items():
        if change.failure:
            yield name, (change.failure, None)
