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
from typing import Any, NamedTuple

from cloudprovider.model import CreationFailure, FailureCause, Instance, InstanceState, NodeGroup
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.words import counted

log = logging.getLogger(__name__)

MOST_OF_A_KIND = 12
_MOST_NAMES = 3
_LONGEST_DETAIL = 400
_MERGED_WITHIN = timedelta(minutes=1)
_ONE_SPELL = timedelta(hours=1)  # Longer than the longest wait between two tries.
_MOST_VMS = 2000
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


SOMEONE_ELSE = "someone else"


def cure_for(failure: CreationFailure) -> str:
    return failure.cure or FAILURE_CURES[failure.cause]


class Notice(NamedTuple):
    """For an Event on a Node. Its text follows "This node"."""

    node: str
    level: int
    code: str
    text: str


@dataclass(frozen=True, slots=True)
class Departure:
    """A VM that has been deleted."""

    name: str
    group: str
    time: datetime
    why: str
    """It follows "deleted"."""


class EventKind(enum.StrEnum):
    CHANGE = "change"
    REFUSAL = "refusal"
    FAILURE = "failure"
    PREEMPTION = "preemption"
    RESIZE = "resize"
    """Not by this server."""
    REMOVAL = "removal"
    """Likewise."""
    TEMPLATE = "template"
    CHOICE = "choice"


@dataclass(frozen=True, slots=True)
class Event:
    kind: EventKind
    time: datetime
    """Of the last time, if it has been repeated."""
    summary: str
    vms: int = 0
    """If any, the summary says what became of them."""
    names: tuple[str, ...] = ()
    """Of the first few."""
    detail: str = ""
    failure: CreationFailure | None = None
    hinders_growth: bool = False
    """The autoscaler backs a group off for this."""
    is_growth: bool = False
    since: datetime | None = None
    """Of the first time, if it has been repeated."""

    @property
    def cure(self) -> str:
        return cure_for(self.failure) if self.failure else ""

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
        self._departures = deque[Departure](maxlen=_MOST_VMS)
        self.notices = deque[Notice](maxlen=_MOST_VMS)
        """The view takes them out."""
        self.awaits_authors = False
        """Set by a provider that will `attribute` each change that this server has not made."""

    def by_group(self) -> dict[str, Past]:
        with self._lock:
            return {
                key: Past(each.events(), dict(each.failures), each.first_seen)
                for key, each in self._groups.items()
            }

    def departures(self) -> list[Departure]:
        """The latest first."""
        with self._lock:
            return list(reversed(self._departures))

    def group_put(self, group: NodeGroup) -> CreationFailure | None:
        """Returns a failure that is new, if there is one."""
        now = self._clock.now()
        with self._lock:
            own = self._groups[group.id] = self._groups.get(group.id) or _GroupHistory(group)
            before, own.group = own.group, group
            started = own.follow_instances(before.instances, now)
            if (lost := group.preemptions - before.preemptions) > 0:
                # The provider has logged each by its name.
                own.add(Event(EventKind.PREEMPTION, now, "preempted", lost))
            changes = _template_changes(before, group, now)
            events = [*own.add(*own.new_failures(now), *changes), *self._of_others(own, now)]
        for why, names in started.items():
            log.info("%s: new VMs, ordered %s: %s", group.label, why, ", ".join(names))
        _log(group, events)
        return next((each.failure for each in events if each.failure), None)

    def unattributed(self) -> list[str]:
        """The ids of the groups that others have changed."""
        with self._lock:
            return [key for key, each in self._groups.items() if each.unattributed]

    def attribute(self, group_id: str, author: str) -> None:
        with self._lock:
            own = self._groups.get(group_id)
            events = self._attributed(own, author) if own else ()
        if own:
            _log(own.group, events)

    def _of_others(self, own: "_GroupHistory", now: datetime) -> Sequence[Event]:
        events = own.add(*own.resizes(now))
        return events if self.awaits_authors else [*events, *self._attributed(own, SOMEONE_ELSE)]

    def _attributed(self, own: "_GroupHistory", author: str) -> Sequence[Event]:
        events, own.unattributed = own.unattributed, []
        for each in events:
            why = f"by {author}"
            self._departures += (Departure(n, own.group.label, each.time, why) for n in each.names)
        return own.add(*(replace(e, summary=f"{e.summary} by {author}") for e in events))

    def take_purchases(self, ids: Collection[str]) -> dict[str, str]:
        """By id, why each of these instances was ordered, if by this server. Only once."""
        with self._lock:
            found: dict[str, str] = {}
            for own in (each for each in self._groups.values() if each.started):
                found |= {key: own.started.pop(key) for key in [*own.started] if key in ids}
            return found

    def reason_for(self, group_id: str, names: Collection[str] = ()) -> str:
        """Why these instances are to be deleted or, with none, why the group is to grow."""
        with self._lock:
            if not (own := self._groups.get(group_id)):
                return ""
            if not names:
                return own.growth
            return "; ".join(sorted({own.going[name] for name in names if name in own.going}))

    def note_deleted(self, group: str, reasons: Mapping[str, str]) -> None:
        """`reasons` is by the VM's name, and `group` is a label."""
        now = self._clock.now()
        with self._lock:
            self._departures += (Departure(name, group, now, why) for name, why in reasons.items())

    def group_removed(self, group_id: str) -> None:
        with self._lock:
            self._groups.pop(group_id, None)

    def record(self, group_id: str, kind: EventKind, summary: str, **details: Any) -> None:
        """`details` are further fields of the event."""
        with self._lock:
            if own := self._groups.get(group_id):
                own.add(Event(kind, self._clock.now(), summary, **details))

    def change_began(self, group_id: str, growth: str = "", going: Mapping[str, str] = {}) -> None:
        """Until `change_ended`, a new size is not taken for someone else's doing.

        `growth` says why VMs are ordered, and `going` why each is deleted, by its name.
        """
        with self._lock:
            if not (own := self._groups.get(group_id)):
                return
            own.growth = growth or own.growth
            own.going |= going
            if not own.changes_under_way:
                instances = own.group.instances
                own.deletable = {e.id for e in instances if e.state is not InstanceState.DELETING}
            own.changes_under_way += 1

    def change_ended(
        self,
        group_id: str,
        added: int = 0,
        deleted: Collection[str] = (),
        in_doubt: bool = False,
        spared: Collection[str] = (),
    ) -> None:
        """`added` is negative for a decrease. `deleted` has provider ids, and `spared` names."""
        now = self._clock.now()
        with self._lock:
            if not (own := self._groups.get(group_id)):
                return
            own.changes_under_way = max(own.changes_under_way - 1, 0)
            own.size += added - len(own.deletable.intersection(deleted))
            own.deletable.difference_update(deleted)
            own.doubt_began = now if in_doubt else own.doubt_began
            for name in () if in_doubt else spared:
                own.going.pop(name, None)
            events = self._of_others(own, now)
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
        self.growth = ""
        self.going: dict[str, str] = {}
        self.started: dict[str, str] = {}
        """By id, why each was ordered, until it has a Node."""
        self.unattributed: list[Event] = []
        self._ordered: dict[str, str] = {}
        self._grew_at: datetime | None = None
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
            new = replace(each, detail=each.detail[:_LONGEST_DETAIL])
            if kept and self._repeats(new, last := kept[-1]):
                vms, names = kept.pop().vms + new.vms, last.names + new.names
                new = replace(new, vms=vms, names=names, since=last.since or last.time)
            kept.append(replace(new, names=new.names[:_MOST_NAMES]))
        return events

    def _repeats(self, event: Event, last: Event) -> bool:
        has_other_reason = event.kind is EventKind.CHANGE and event.detail != last.detail
        is_one_spell = event.failure and not (self._grew_at and self._grew_at > last.time)
        is_soon = event.time - last.time < (_ONE_SPELL if is_one_spell else _MERGED_WITHIN)
        return is_soon and event.summary == last.summary and not has_other_reason

    def follow_instances(self, before: Sequence[Instance], now: datetime) -> dict[str, list[str]]:
        """Returns the names of those that this server has ordered, and that now run, by why."""
        instances, started = self.group.instances, dict[str, list[str]]()
        new = [each for each in instances if each.name not in self.first_seen]
        self._ordered |= {e.name: self.growth for e in new if e.ordered_at is not None}
        self.first_seen = {e.name: self.first_seen.get(e.name, now) for e in instances}
        for each in instances if self._ordered else ():
            if each.state is InstanceState.RUNNING and (why := self._ordered.pop(each.name, "")):
                started.setdefault(why, []).append(each.name)
                self.started[each.id], self._grew_at = why, now
        staying = {each.name for each in instances if each.state is not InstanceState.DELETING}
        gone = (
            e.name for e in before if e.state is InstanceState.RUNNING and e.name not in staying
        )
        if names := tuple(name for name in gone if name not in self.going):
            self.unattributed.append(Event(EventKind.REMOVAL, now, "removed", len(names), names))
        self._ordered = {k: e for k, e in self._ordered.items() if k in staying}
        self.going = {k: e for k, e in self.going.items() if k in self.first_seen}
        ids = {each.id for each in instances} if self.started else ()
        self.started = {k: e for k, e in self.started.items() if k in ids}
        return started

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
        text = f"resized from {self.size} to {size}"
        if self.doubt_began and now - self.doubt_began < _IN_DOUBT:
            yield Event(
                EventKind.RESIZE, now, f"{text} perhaps by a change whose outcome was unknown"
            )
        else:
            self.unattributed.append(Event(EventKind.RESIZE, now, text))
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
