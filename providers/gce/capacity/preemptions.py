"""Counts the spot VMs that each group loses.

No field of a member says that it was preempted, so each zone that has spot VMs has its operations
listed: about once a minute, and sooner when one of those VMs goes down. Where they cannot be
listed, a spot VM that goes down unasked counts as preempted, although someone may have stopped it.
"""

import logging
import math
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.workers import Workers
from providers.gce.groups.ledger_view import LedgerView
from providers.gce.groups.operation_lister import OperationLister
from providers.gce.model import members
from providers.gce.model.names import MigRef
from providers.gce.model.resources import Operation

log = logging.getLogger(__name__)

LIST_EVERY = 60.0
_SOONEST = 5.0
# Guesses at when a group is losing so many VMs that another serves better.
LOSSES_COUNT_FOR = 1800.0
_FEWEST_LOSSES = 2
_SHARE_LOST = 0.2
_SAME_EVENT = 120.0  # A VM that is seen down this near to an operation went down by it.


@dataclass(slots=True)
class _SpotGroup:
    ledger: LedgerView
    total: int = 0
    recent: deque[float] = field(default_factory=deque)
    """When VMs were lost."""
    presumed: dict[str, float] = field(default_factory=dict)
    """When members were counted with no operation to confirm it."""
    suspects: dict[str, tuple[str, float]] = field(default_factory=dict)
    """VMs that have gone down since their zone's last list: the zone, and when that was seen."""
    confirmed: set[str] = field(default_factory=set)
    """Members whose VM an operation says was preempted, and has not been seen to run since."""


@dataclass(slots=True)
class _Zone:
    listed_at: float = -math.inf
    counted: set[str] = field(default_factory=set)
    """The names of the operations."""


@dataclass(frozen=True, slots=True)
class Losses:
    total: int = 0
    """Since the server started."""
    risk: str = ""
    confirmed: frozenset[str] = frozenset()


class Preemptions:
    """Any thread may call."""

    def __init__(
        self, on_loss: Callable[[], None], lister: OperationLister, workers: Workers, clock: Clock
    ) -> None:
        self._on_loss = on_loss
        self._lister = lister
        self._workers = workers
        self._clock = clock
        self._started = clock.monotonic()
        self._lock = threading.Lock()
        self._groups: dict[MigRef, _SpotGroup] = {}
        self._zones: dict[tuple[str, str], _Zone] = {}
        self._looked_at = self._next_turn = -math.inf

    def members_read(self, ledger: LedgerView) -> None:
        """Of a spot group."""
        now = self._clock.monotonic()
        with self._lock:
            group = self._groups.setdefault(ledger.mig.ref, _SpotGroup(ledger))
            before, group.ledger = group.ledger.members, ledger
            for name, member in ledger.members.items():
                was_running = name in before and members.is_running(before[name])
                if members.is_running(member) and not was_running:
                    group.confirmed.discard(name)
                elif was_running and members.is_down_unasked(member, ledger.mig):
                    group.suspects[name] = before[name].zone, now
            group.confirmed.intersection_update(ledger.members)
            group.presumed = {n: t for n, t in group.presumed.items() if now < t + LOSSES_COUNT_FOR}

    def group_removed(self, ref: MigRef) -> None:
        with self._lock:
            self._groups.pop(ref, None)

    def losses(self, ref: MigRef) -> Losses:
        with self._lock:
            if not (group := self._groups.get(ref)):
                return Losses()
            since = self._clock.monotonic() - LOSSES_COUNT_FOR
            while group.recent and group.recent[0] < since:
                group.recent.popleft()
            count, risk = len(group.recent), ""
            if count >= max(_FEWEST_LOSSES, _SHARE_LOST * group.ledger.target_size):
                risk = f"{count} of its VMs were preempted in {LOSSES_COUNT_FOR / 60:g} minutes"
            return Losses(group.total, risk, frozenset(group.confirmed))

    def step(self) -> None:
        """Start the lists that are due."""
        now = self._clock.monotonic()
        if now < self._looked_at + _SOONEST:
            return
        self._looked_at = now
        with self._lock:
            due = self._due(now)
            for key in due:
                self._zones.setdefault(key, _Zone()).listed_at = now
        for key in due:
            self._workers.submit(("preemptions", key), partial(self._list, *key))

    def _due(self, now: float) -> set[tuple[str, str]]:
        """By project and zone: those that are new or have a VM down, and one other in its turn."""
        watched, due = set[tuple[str, str]](), set[tuple[str, str]]()
        for ref, group in self._groups.items():
            if group.ledger.members:
                watched |= {(ref.project, zone) for zone in group.ledger.mig.zones}
            due |= {(ref.project, zone) for zone, _ in group.suspects.values() if zone}
        due |= watched - self._zones.keys()
        # Taking turns spreads the calls over the minute.
        if watched and now >= self._next_turn:
            self._next_turn = now + LIST_EVERY / len(watched)
            due.add(min(watched, key=lambda key: self._zones.get(key, _Zone()).listed_at))
        return due

    def _list(self, project: str, zone: str) -> None:
        began = self._clock.monotonic()
        operations = self._lister.near(MigRef(project, zone, ""))
        with self._lock:
            state = self._zones[project, zone]
            groups = [
                group
                for ref, group in self._groups.items()
                if ref.project == project and zone in group.ledger.mig.zones
            ]
            events = [each for each in operations or () if each.vm and each.method == "preempted"]
            for event in reversed(events):
                if event.name not in state.counted and (group := _owner(event, groups)):
                    self._confirm(group, event)
            if operations is not None:
                state.counted = {each.name for each in events}
            for group in groups:
                for name, (where, seen_at) in list(group.suspects.items()):
                    if where == zone and seen_at <= began:
                        del group.suspects[name]
                        if operations is None:
                            self._presume(group, name, seen_at)

    def _confirm(self, group: _SpotGroup, event: Operation) -> None:
        group.confirmed.add(event.vm)
        # It may have been counted on suspicion, while the operations could not be listed.
        if abs(group.presumed.pop(event.vm, -math.inf) - event.began) > _SAME_EVENT:
            self._count(group, event.vm, event.began, "was preempted")

    def _presume(self, group: _SpotGroup, name: str, seen_at: float) -> None:
        group.presumed[name] = seen_at
        self._count(group, name, seen_at, "has gone down, and was probably preempted")

    def _count(self, group: _SpotGroup, name: str, when: float, words: str) -> None:
        group.recent.append(when)
        self._on_loss()
        if when >= self._started:  # An earlier one still tells of the risk.
            group.total += 1
            log.info("%s: %s %s", group.ledger.mig.ref, name, words)


def _owner(event: Operation, groups: list[_SpotGroup]) -> _SpotGroup | None:
    """An operation names no MIG, and the autoscaler may have deleted the member already."""
    having = (group for group in groups if event.vm in group.ledger.members)
    former = (group for group in groups if group.ledger.may_have_had(event.vm))
    return next(having, None) or next(former, None)
