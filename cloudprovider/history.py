"""What has lately happened to each group.

The autoscaler clears a failed instance within a loop, so by the time someone looks, only this
remembers it. Each kind of event has a bound of its own, so a busy kind cannot push out a rare one.
"""

import enum
import logging
import threading
from collections import Counter, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from cloudprovider.model import CreationFailure, FailureCause, InstanceState, NodeGroup
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.words import counted

log = logging.getLogger(__name__)

MOST_OF_A_KIND = 12
_MOST_NAMES = 3
_LONGEST_DETAIL = 400
_MERGED_WITHIN = timedelta(minutes=1)
_IN_DOUBT = timedelta(minutes=3)  # A change of unknown outcome has shown by then, if it ever does.

_MEANINGS = {
    FailureCause.STOCK_OUT: "the zone is out of stock",
    FailureCause.QUOTA: "a quota is used up",
    FailureCause.RESERVATION: "its reservation is full",
    FailureCause.OTHER: "the cloud refused",
}
FAILURE_CURES = {
    FailureCause.STOCK_OUT: "Wait, or add a group in another zone or of another machine type",
    FailureCause.QUOTA: "Have the quota raised, or add a group of another machine family or region",
    FailureCause.RESERVATION: "Enlarge the reservation, or lower the group's max",
    FailureCause.OTHER: "Correct what the message names, which is usually in the instance template",
}


class EventKind(enum.StrEnum):
    CHANGE = "change"
    REFUSAL = "refusal"
    FAILURE = "failure"
    PREEMPTION = "preemption"
    RESIZE = "resize"
    """By someone else."""
    TEMPLATE = "template"
    CHOICE = "choice"


@dataclass(frozen=True, slots=True)
class Event:
    kind: EventKind
    time: datetime
    summary: str
    vms: int = 0
    """If any, the summary says what became of them."""
    names: tuple[str, ...] = ()
    """Of the first few."""
    detail: str = ""
    failure: CreationFailure | None = None
    hinders_growth: bool = False
    """The autoscaler backs a group off for this."""

    @property
    def cure(self) -> str:
        return FAILURE_CURES[self.failure.cause] if self.failure else ""

    def __str__(self) -> str:
        subject = f"{counted(self.vms, 'VM')} " if self.vms else ""
        more = ", ..." if self.vms > len(self.names) else ""
        names = f" ({', '.join(self.names)}{more})" if self.names else ""
        return subject + self.summary + names + (f": {self.detail}" if self.detail else "")


@dataclass(frozen=True, slots=True)
class Past:
    """One group's history at one moment."""

    events: Sequence[Event] = ()
    """The latest first."""
    failures: Mapping[FailureCause, int] = field(default_factory=dict)
    """How many of its instances have failed so far."""
    first_seen: Mapping[str, datetime | None] = field(default_factory=dict)
    """By instance name. None for those that were there when the group was first read."""


class History:
    """Any thread may call. A group that is not in the fleet has none."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._groups: dict[str, _GroupHistory] = {}

    def by_group(self) -> dict[str, Past]:
        with self._lock:
            return {
                key: Past(each.events(), dict(each.failures), each.first_seen)
                for key, each in self._groups.items()
            }

    def group_put(self, group: NodeGroup) -> CreationFailure | None:
        """Returns a failure that is new, if there is one."""
        now = self._clock.now()
        with self._lock:
            own = self._groups[group.id] = self._groups.get(group.id) or _GroupHistory(group)
            before, own.group = own.group, group
            own.first_seen = {e.name: own.first_seen.get(e.name, now) for e in group.instances}
            if (lost := group.preemptions - before.preemptions) > 0:
                # The provider has logged each by its name.
                own.add(Event(EventKind.PREEMPTION, now, "preempted", lost))
            changes = _template_changes(before, group, now)
            events = own.add(*own.new_failures(now), *changes, *own.resizes(now))
        _log(group, events)
        return next((each.failure for each in events if each.failure), None)

    def group_removed(self, group_id: str) -> None:
        with self._lock:
            self._groups.pop(group_id, None)

    def record(self, group_id: str, kind: EventKind, summary: str, **details: Any) -> None:
        """`details` are further fields of the event."""
        with self._lock:
            if own := self._groups.get(group_id):
                own.add(Event(kind, self._clock.now(), summary, **details))

    def change_began(self, group_id: str) -> None:
        """Until `change_ended`, a new size is not taken for someone else's doing."""
        with self._lock:
            if not (own := self._groups.get(group_id)):
                return
            if not own.changes_under_way:
                instances = own.group.instances
                own.deletable = {e.id for e in instances if e.state is not InstanceState.DELETING}
            own.changes_under_way += 1

    def change_ended(
        self, group_id: str, added: int = 0, deleted: Collection[str] = (), in_doubt: bool = False
    ) -> None:
        """`added` is negative for a decrease, and `deleted` has provider ids."""
        now = self._clock.now()
        with self._lock:
            if not (own := self._groups.get(group_id)):
                return
            own.changes_under_way = max(own.changes_under_way - 1, 0)
            own.size += added - len(own.deletable.intersection(deleted))
            own.deletable.difference_update(deleted)
            own.doubt_began = now if in_doubt else own.doubt_began
            events = own.add(*own.resizes(now))
        _log(own.group, events)


class _GroupHistory:
    def __init__(self, group: NodeGroup) -> None:
        self.group = group
        self.failures = Counter[FailureCause]()
        self.first_seen: dict[str, datetime | None] = dict.fromkeys(e.name for e in group.instances)
        self.size = group.target_size
        """What our own changes account for."""
        self.changes_under_way = 0
        self.deletable: set[str] = set()
        self.doubt_began: datetime | None = None
        self._events: dict[EventKind, deque[Event]] = {}
        self._in_order: Sequence[Event] | None = ()
        self._failed: set[str] = set()

    def events(self) -> Sequence[Event]:
        """The latest first."""
        if self._in_order is None:
            events = (each for some in self._events.values() for each in reversed(some))
            self._in_order = sorted(events, key=lambda each: each.time, reverse=True)
        return self._in_order

    def add(self, *events: Event) -> Sequence[Event]:
        for each in events:
            self._in_order = None
            kept = self._events.setdefault(each.kind, deque(maxlen=MOST_OF_A_KIND))
            vms, names, last = each.vms, each.names, kept[-1] if kept else None
            if last and last.summary == each.summary and each.time - last.time < _MERGED_WITHIN:
                vms, names = kept.pop().vms + vms, last.names + names
            detail = each.detail[:_LONGEST_DETAIL]
            kept.append(replace(each, vms=vms, names=names[:_MOST_NAMES], detail=detail))
        return events

    def new_failures(self, now: datetime) -> Iterator[Event]:
        """An instance that is tried again and fails again counts once."""
        self._failed &= self.first_seen.keys()
        by_code: dict[str, list[CreationFailure]] = {}
        for each in self.group.instances:
            if each.failure and each.name not in self._failed:
                self._failed.add(each.name)
                by_code.setdefault(each.failure.code, []).append(each.failure)
        for failures in by_code.values():
            self.failures.update(each.cause for each in failures)
            yield _of_failures(failures, now)

    def resizes(self, now: datetime) -> Iterator[Event]:
        """While a change of ours is under way, it is not known how much of it the size shows."""
        if self.changes_under_way or (size := self.group.target_size) == self.size:
            return
        is_in_doubt = self.doubt_began and now - self.doubt_began < _IN_DOUBT
        who = "perhaps by a change whose outcome was unknown" if is_in_doubt else "by someone else"
        yield Event(EventKind.RESIZE, now, f"resized from {self.size} to {size} {who}")
        self.size = size


def _log(group: NodeGroup, events: Sequence[Event]) -> None:
    for each in events:
        level = logging.WARNING if each.cure else logging.INFO
        log.log(level, "%s: %s%s", group.label, each, each.cure and f". {each.cure}")


def _of_failures(failures: Sequence[CreationFailure], now: datetime) -> Event:
    first = failures[0]
    summary = f"could not be created, since {_MEANINGS[first.cause]} ({first.code[:100]})"
    detail = first.message[:_LONGEST_DETAIL].rstrip(". ")
    return Event(
        EventKind.FAILURE, now, summary, len(failures), (), detail, first, hinders_growth=True
    )


def _template_changes(before: NodeGroup, after: NodeGroup, now: datetime) -> Iterator[Event]:
    old, new = before.declaration, after.declaration
    # A copy's content is a stand-in until its template has been made, and never changes after.
    if old and new and old.content != new.content and not after.base:
        machines = [each.offering for each in (before, after)]
        detail = f"from {machines[0]} to {machines[1]}" if machines[0] != machines[1] else ""
        yield Event(EventKind.TEMPLATE, now, "its template changed", detail=detail)
