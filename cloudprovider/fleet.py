"""The node groups as the autoscaler should see them now.

A provider puts groups in, pools and signals add bounds, and the cluster adds what its Nodes show.
The fleet keeps those inputs, has `limits` work out the result, and passes that to its watchers.
"""

import logging
import threading
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Protocol

from cloudprovider.history import Event, EventKind, History
from cloudprovider.kubernetes.node_names import SIMULATED_PREFIX
from cloudprovider.kubernetes.observation import (
    Observation,
    Standing,
    Ties,
)
from cloudprovider.limits import Bound, Limits, Source
from cloudprovider.limits.report import DRY_RUN, Report, left_alone, report
from cloudprovider.limits.unremovable import LOOPS_HIDDEN, Refusals, failed_ids
from cloudprovider.model import FailureCause, GroupOptions, Node, NodeGroup, Obstacle
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.owners import OwnerIndex

log = logging.getLogger(__name__)

_PRETENDED_LOOPS = 30  # Well within the autoscaler's provision time, at its usual pace.
_DEMAND = (Source.POOL_MIN, Source.SIGNAL, Source.MOVE_BACK)


@dataclass(frozen=True, slots=True)
class GroupStatus:
    group: NodeGroup
    """As the autoscaler hears of it."""
    limits: Limits
    failures: Mapping[FailureCause, int]
    """How many of its instances have failed so far."""
    events: Sequence[Event] = ()
    """The latest first."""
    first_seen: Mapping[str, datetime | None] = field(default_factory=dict)
    """By instance name."""


@dataclass(frozen=True, slots=True)
class FleetStatus:
    ready: bool
    groups: Mapping[str, GroupStatus]
    """By id, in order."""
    dry_run: bool = False
    last_loop: datetime | None = None


@dataclass(frozen=True, slots=True)
class PoolStatus:
    name: str
    group_ids: Sequence[str]
    size: int
    min: int
    min_in_force: int
    """The sum of its groups' minimums, whatever holds them."""
    max: int | None
    moving: str
    """What moving back is doing, if anything."""
    moves: Mapping[str, int]
    """The tries at moving back so far, by result."""
    hourly_cost: float = 0.0
    """USD an hour for the machines that its groups have now."""


class Watcher(Protocol):
    """Hears of each change in order, before the call that made it returns. It must not block."""

    def group_changed(self, group: NodeGroup) -> None: ...

    def group_removed(self, group_id: str) -> None: ...

    def fleet_ready(self) -> None: ...


@dataclass(slots=True)
class _Inputs:
    """All that one group's report is worked out from."""

    provided: NodeGroup
    observation: Observation | None
    ties: Ties = field(default_factory=Ties)
    bounds: dict[Hashable, Sequence[Bound]] = field(default_factory=dict)
    """By whoever set them."""
    refusals: Refusals = field(default_factory=Refusals)
    obstacle: Obstacle | None = None
    options: GroupOptions | None = None
    """Laid over the group's own."""
    history: History = field(default_factory=History)
    pretended: int = 0
    """Machines that a dry run has said it would add."""
    pretended_until: int = 0
    """A loop's number."""

    def sized(self) -> NodeGroup:
        size = self.provided.target_size + self.pretended
        return replace(self.provided, target_size=size) if self.pretended else self.provided

    def group(self) -> NodeGroup:
        group = self.sized()
        if self.obstacle:
            notes = (*group.notes, f"passed over for now: {self.obstacle.reason}")
            group = replace(group, obstacle=self.obstacle, notes=notes)
        if self.options:
            given = {key: value for key, value in asdict(self.options).items() if value is not None}
            group = replace(group, options=replace(group.options, **given))
        return group


class Fleet:
    def __init__(
        self, *, dry_run: bool = False, sees_cluster: bool = False, clock: Clock | None = None
    ) -> None:
        """With `sees_cluster`, it is not ready until `mark_observed` has been called too."""
        self._sees_cluster = sees_cluster
        self._clock = clock or Clock()
        self._common_bounds = [DRY_RUN] if dry_run else []
        self._lock = threading.Lock()
        self._inputs: dict[str, _Inputs] = {}
        self._reports: dict[str, Report] = {}
        self._before_signals: dict[str, NodeGroup] = {}
        self._owners = OwnerIndex()
        self._watchers: list[Watcher] = []
        self._is_provider_ready = False
        self._is_observed = not sees_cluster
        self._loops = 0
        self._last_loop: datetime | None = None
        self.confirm_deletion: Callable[[str, Collection[str]], None] = lambda *_: None
        """Takes a group's id and its instances', and raises ProviderError if one must stay.

        The server has asked that before it calls a provider. One that reads its cloud afresh, or
        sends a deletion again later, asks again just before it sends.
        """

    @property
    def ready(self) -> bool:
        """False until the provider has heard from its cloud: before that, empty means unknown."""
        return self._is_provider_ready and self._is_observed

    @property
    def is_provider_ready(self) -> bool:
        return self._is_provider_ready

    @property
    def dry_run(self) -> bool:
        return DRY_RUN in self._common_bounds

    @property
    def loops(self) -> int:
        """How many the autoscaler has begun."""
        return self._loops

    def groups(self) -> list[NodeGroup]:
        """Every group, by id, with the limits in force."""
        with self._lock:
            return [each.group for _, each in sorted(self._reports.items())]

    def groups_before_signals(self) -> list[NodeGroup]:
        """What signals and pools work from, so that their floors never depend on their own."""
        with self._lock:
            return [group for _, group in sorted(self._before_signals.items())]

    def provided_groups(self) -> list[NodeGroup]:
        """Every group as its provider put it."""
        with self._lock:
            return [inputs.sized() for _, inputs in sorted(self._inputs.items())]

    def provided(self, group_id: str) -> NodeGroup | None:
        inputs = self._inputs.get(group_id)
        return inputs.provided if inputs else None

    def get(self, group_id: str) -> NodeGroup | None:
        found = self._reports.get(group_id)
        return found.group if found else None

    def status(self) -> FleetStatus:
        with self._lock:
            groups = {}
            for group_id, each in sorted(self._reports.items()):
                past = self._inputs[group_id].history
                failures, events = dict(past.failures), past.events()
                groups[group_id] = GroupStatus(
                    each.group, each.limits, failures, events, past.first_seen
                )
            return FleetStatus(self.ready, groups, self.dry_run, self._last_loop)

    def group_like(self, node: Node) -> NodeGroup | None:
        """The group that a node belongs to, or that the autoscaler simulates it in."""
        # A simulated node is named after the group's id, followed by one or more suffixes.
        if node.name.startswith(SIMULATED_PREFIX) and len(node.name) < 1000:
            stem = node.name.removeprefix(SIMULATED_PREFIX)
            while stem := stem.rpartition("-")[0]:
                if found := self.get(stem):
                    return found
        owner = self.owner_of(node.provider_id)
        return None if owner is None else self.get(owner)

    def owner_of(self, provider_id: str) -> str | None:
        """The id of the group that has this instance."""
        return self._owners.owner(provider_id)

    def watch(self, watcher: Watcher) -> None:
        """Tell `watcher` the present state, and then every change."""
        with self._lock:
            self._watchers.append(watcher)
            for each in self._reports.values():
                watcher.group_changed(each.group)
            if self.ready:
                watcher.fleet_ready()

    def put(self, group: NodeGroup) -> None:
        with self._lock:
            unread = Observation() if self._sees_cluster else None
            if (inputs := self._inputs.get(group.id)) is None:
                inputs = self._inputs[group.id] = _Inputs(group, unread)
            inputs.provided = group
            events = inputs.history.group_put(group, self._clock.now())
            self._update(group.id)
        _log(group, events)

    def remove(self, group_id: str) -> None:
        with self._lock:
            if self._inputs.pop(group_id, None):
                del self._reports[group_id], self._before_signals[group_id]
                self._owners.assign(group_id, ())
                for watcher in self._watchers:
                    watcher.group_removed(group_id)

    def set_bounds(self, group_id: str, owner: Hashable, bounds: Sequence[Bound]) -> None:
        """Replace the bounds that `owner` has on a group. Its provider never sees them."""
        with self._lock:
            inputs = self._inputs.get(group_id)
            if inputs and inputs.bounds.get(owner, ()) != tuple(bounds):
                inputs.bounds[owner] = tuple(bounds)
                self._update(group_id)

    def set_observation(self, group_id: str, observation: Observation) -> None:
        with self._lock:
            if (inputs := self._inputs.get(group_id)) and inputs.observation != observation:
                inputs.observation = observation
                self._update(group_id)

    def set_ties(self, group_id: str, ties: Ties) -> None:
        with self._lock:
            if (inputs := self._inputs.get(group_id)) and inputs.ties != ties:
                inputs.ties = ties
                self._update(group_id)

    def set_obstacle(self, group_id: str, obstacle: Obstacle | None) -> None:
        with self._lock:
            if (inputs := self._inputs.get(group_id)) and inputs.obstacle != obstacle:
                inputs.obstacle = obstacle
                self._update(group_id)

    def set_options(self, group_id: str, options: GroupOptions | None) -> None:
        """Lay these over the group's own options, or stop doing so."""
        with self._lock:
            if (inputs := self._inputs.get(group_id)) and inputs.options != options:
                inputs.options = options
                self._update(group_id)

    def note_refusal(self, group_id: str, provider_ids: Collection[str] | None) -> None:
        """A deletion of these instances was refused or, with None, a decrease."""
        with self._lock:
            if not (inputs := self._inputs.get(group_id)):
                return
            group = inputs.provided
            ids = failed_ids(group)
            if provider_ids is not None and not (ids := ids.intersection(provider_ids)):
                return
            inputs.refusals = inputs.refusals.after_refusal(group, ids)
            before = self._reports[group_id].limits.size
            surplus = before - self._update(group_id).limits.size
        if surplus:
            log.warning(
                "%s: %d of its instances have no machine and cannot be removed, so they are "
                "left out of its size and may be bought twice; the audit lines say why",
                group.path or group.name,
                surplus,
            )

    def record(
        self,
        group_id: str,
        kind: EventKind,
        summary: str,
        vms: int = 0,
        names: Sequence[str] = (),
        detail: str = "",
    ) -> None:
        """Add to a group's history."""
        with self._lock:
            if inputs := self._inputs.get(group_id):
                inputs.history.add(
                    Event(kind, self._clock.now(), summary, vms, tuple(names), detail)
                )

    def change_began(self, group_id: str) -> None:
        """Until `change_ended`, a new size is not taken for someone else's doing."""
        with self._lock:
            if inputs := self._inputs.get(group_id):
                inputs.history.change_began()

    def change_ended(
        self,
        group_id: str,
        added: int = 0,
        deleted: Collection[str] = (),
        *,
        is_in_doubt: bool = False,
    ) -> None:
        """With what it has done. `added` is negative for a decrease."""
        with self._lock:
            if not (inputs := self._inputs.get(group_id)):
                return
            if self.dry_run:
                # If the size stayed, the autoscaler would ask again at once, without end.
                inputs.pretended = max(inputs.pretended + added, 0)
                inputs.pretended_until = self._loops + _PRETENDED_LOOPS
                self._update(group_id)
                added, deleted = 0, ()
            events = inputs.history.change_ended(self._clock.now(), added, deleted, is_in_doubt)
        _log(inputs.provided, events)

    def pretended(self, group_id: str) -> int:
        """How much of the group's size is only a dry run's."""
        inputs = self._inputs.get(group_id)
        return inputs.pretended if inputs else 0

    def begin_loop(self) -> None:
        """The autoscaler has called Refresh."""
        with self._lock:
            self._loops += 1
            self._last_loop = self._clock.now()
            for group_id, inputs in self._inputs.items():
                if inputs.pretended and self._loops >= inputs.pretended_until:
                    inputs.pretended = 0
                    self._update(group_id)
                if inputs.refusals.count:
                    inputs.refusals = inputs.refusals.after_loop()
                    if inputs.refusals.loops_since == LOOPS_HIDDEN:
                        self._update(group_id)

    def mark_ready(self) -> None:
        with self._lock:
            self._advance(provider=True, observed=self._is_observed)

    def mark_observed(self) -> None:
        """Every group has its observation, or the cluster could not be read."""
        with self._lock:
            self._advance(provider=self._is_provider_ready, observed=True)

    def _advance(self, *, provider: bool, observed: bool) -> None:
        was_ready = self.ready
        self._is_provider_ready, self._is_observed = provider, observed
        if self.ready and not was_ready:
            for watcher in self._watchers:
                watcher.fleet_ready()

    def _update(self, group_id: str) -> Report:
        inputs, old = self._inputs[group_id], self._reports.get(group_id)
        bounds = [*self._common_bounds, *(b for each in inputs.bounds.values() for b in each)]
        group = inputs.group()
        if (standing := inputs.ties.standing) is not Standing.OURS:
            new = base = left_alone(group, is_shown=standing is not Standing.FOREIGN)
        else:
            new = base = report(group, inputs.refusals, bounds)
            if (others := [each for each in bounds if each.source not in _DEMAND]) != bounds:
                base = report(group, inputs.refusals, others)
        self._before_signals[group_id] = base.group
        seen = inputs.observation.applied_to(new.group) if inputs.observation else new.group
        new = self._reports[group_id] = replace(new, group=inputs.ties.applied_to(seen))
        renamed = inputs.ties.node_ids.values()
        self._owners.assign(group_id, (*inputs.provided.provider_ids, *renamed))
        if old is None or old.group != new.group:
            for watcher in self._watchers:
                watcher.group_changed(new.group)
        return new


def _log(group: NodeGroup, events: Sequence[Event]) -> None:
    for each in events:
        level = logging.WARNING if each.cure else logging.INFO
        log.log(level, "%s: %s%s", group.path or group.name, each, each.cure and f". {each.cure}")
