"""What the page shows and how it words that: which groups, and what needs attention.

A page is bounded, so it costs a browser the same in any fleet.
"""

import heapq
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from cloudprovider.history import EventKind
from cloudprovider.kubernetes.units import GIB, parse_quantity
from cloudprovider.model import NodeState
from cloudprovider.planner.facts import pool_key
from cloudprovider.planner.limits import STEERING, Source
from cloudprovider.planner.prospects import Obstacle
from cloudprovider.problems import Level, Problem
from cloudprovider.signals.signal import SignalStatus
from cloudprovider.status.document import (
    Document,
    GroupEvent,
    GroupStatus,
    MachineState,
    MachineStatus,
    Quota,
    cure_for_max,
)
from cloudprovider.status.snapshot import PoolStatus

_NODES = {
    NodeState.ABSENT: "without a Node",
    NodeState.STARTING: "starting",
    NodeState.READY: "Ready",
    NodeState.NOT_READY: "not Ready",
    NodeState.UNMATCHED: "not matched to a Node",
}
_IN_BYTES = ("memory", "ephemeral-storage")
_SOON = timedelta(minutes=5)
_LATELY = timedelta(hours=1)
_SILENT = timedelta(minutes=5)  # Several loops, even of the largest cluster.
_SETBACKS = {
    EventKind.FAILURE: ("Creation failed", Level.FAILURE),
    EventKind.REFUSAL: ("Change refused", Level.WARNING),
}
GROUPS_ON_A_PAGE = 100
_MOST_EVENTS = 20
_MOST_WORDS = 8


def number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount < 100 else f"${amount:,.0f}"


def percent(part: float, whole: float) -> str:
    """A length for SVG."""
    return f"{100 * min(max(part / whole, 0), 1) if whole else 0:.4g}%"


def duration(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def ago(time: datetime, now: datetime) -> str:
    return f"{duration((now - time).total_seconds())} ago"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def pairs(mapping: Mapping[str, str], between: str) -> list[str]:
    return [f"{key}{between}{value}" for key, value in mapping.items()]


def sizes(allocatable: Mapping[str, str]) -> list[str]:
    return [
        f"{name} {parse_quantity(text) / GIB:.1f} GiB" if name in _IN_BYTES else f"{name} {text}"
        for name, text in allocatable.items()
    ]


def short_names(groups: Sequence[GroupStatus]) -> dict[str, str]:
    """By path. A name that repeats comes with its place."""
    uses = Counter(each.name for each in groups)
    return {
        e.path: f"{e.name} ({e.zone or e.path})" if uses[e.name] > 1 else e.name for e in groups
    }


def names_by_state(machines: Iterable[MachineStatus]) -> list[tuple[str, list[str]]]:
    names: dict[str, list[str]] = {}
    for each in machines:
        names.setdefault(_state(each), []).append(each.name)
    return sorted(names.items())


def _state(machine: MachineStatus) -> str:
    if machine.failure:
        return f"failed with {machine.failure}"
    if machine.is_queued:
        return "queued"
    if machine.state is not MachineState.RUNNING:
        return machine.state
    return _NODES.get(machine.node, "running")


@dataclass(frozen=True, slots=True)
class Selection:
    search: str
    matches: Sequence[GroupStatus]
    """On all the pages."""
    number: int
    pages: int
    sections: Sequence[tuple[PoolStatus | None, Sequence[GroupStatus]]]
    """This page's groups by pool. Those of no pool come last."""
    signals: Sequence[SignalStatus]
    quotas: Sequence[Quota]
    """The fullest first."""
    events: Sequence[tuple[GroupStatus, GroupEvent]]
    """The latest first."""


def select(document: Document, search: str, number: int) -> Selection:
    """A number that is out of range, as it may be once the fleet shrinks, gets the nearest page."""
    matches, name = sorted(_matches(document.groups, search), key=_order), search.casefold()
    first = {each.pool for each in matches if each.name == name}
    matches.sort(
        key=lambda each: (each.pool not in first, not each.pool, each.pool, each.name != name)
    )
    pages = max(math.ceil(len(matches) / GROUPS_ON_A_PAGE), 1)
    number = min(max(number, 1), pages)
    shown = matches[(number - 1) * GROUPS_ON_A_PAGE : number * GROUPS_ON_A_PAGE]
    pools = {pool.name: pool for pool in document.pools}
    sections = [
        (pools.get(name), list(groups))
        for name, groups in itertools.groupby(shown, lambda group: group.pool)
    ]
    if number == 1 and not search:
        sections[:0] = [(pool, []) for pool in document.pools if not pool.group_ids]
    owners = {key for group in matches for key in (group.entry, pool_key(group.pool))}
    signals = [each for each in document.signals if not search or each.entry in owners]
    events = ((group, each) for group in matches for each in group.history[:_MOST_EVENTS])
    latest = heapq.nlargest(_MOST_EVENTS, events, key=lambda pair: pair[1].time)
    quotas = sorted(document.quotas, key=lambda e: -e.used / e.limit if e.limit else -1)
    return Selection(search, matches, number, pages, sections, signals, quotas, latest)


def _matches(groups: Sequence[GroupStatus], search: str) -> Sequence[GroupStatus]:
    """Links name a group by its path, which may be the start of others'."""
    if named := [group for group in groups if group.path == search]:
        return named
    words = search.casefold().split()[:_MOST_WORDS]
    return [group for group in groups if all(map(_text(group).__contains__, words))]


def _text(group: GroupStatus) -> str:
    kind = "spot" if group.is_spot else "on-demand"
    return " ".join((group.path, group.zone, group.pool, group.machine_type, kind)).casefold()


def _order(group: GroupStatus) -> tuple[bool, str, int, str, str]:
    """Nothing in it changes with a group's state, so rows stay put while someone reads them."""
    return not group.pool, group.pool, -group.priority, group.name, group.path


@dataclass(frozen=True, slots=True, kw_only=True)
class Card(Problem):
    """A problem as the page shows it."""

    label: str
    group: GroupStatus | None = None
    time: datetime | None = None
    """When it began."""


def topics_of(document: Document, groups: Iterable[GroupStatus]) -> list[list[Card]]:
    """Cards of one kind make one topic, since one stock-out can hit hundreds of groups."""
    cards = [*_of_server(document), *(_card(each) for each in document.trouble)]
    cards += [replace(_card(each), label="Would delete") for each in document.would_delete]
    cards += [each for group in groups for each in cards_of(group, document.time)]
    topics: dict[tuple[str, str], list[Card]] = {}
    for each in cards:
        topics.setdefault((each.label, each.code or each.cure), []).append(each)
    for topic in topics.values():
        topic.sort(key=lambda each: each.time or document.time, reverse=True)
    return sorted(topics.values(), key=lambda topic: topic[0].level is not Level.FAILURE)


def cards_of(group: GroupStatus, now: datetime) -> list[Card]:
    found = []
    for kind, (label, level) in _SETBACKS.items():
        last = next((each for each in group.history if each.kind is kind), None)
        if last and now - last.time < _LATELY:
            began = last.since or last.time
            found.append(
                Card("", last.text, last.cure, level, label=label, group=group, time=began)
            )
    problems = [each for each in group.trouble if not (found and each.code == "creation_failed")]
    # A setback of its own says more than the obstacle that it has led to.
    if group.obstacle and (not found or group.obstacle is Obstacle.STALLED):
        text, cure = group.obstacle_reason, group.obstacle_cure
        found.append(Card("", text, cure, label="Passed over", group=group))
    if group.max.source == Source.PAUSE:
        found.append(Card("", f"is {group.max.reason}", label="Paused", group=group))
    elif _is_at_max(group):
        text = f"cannot grow past {group.max.size}: {group.max.reason}"
        cure = cure_for_max(group)
        # The provider may have said the same, with a cure that is more exact.
        same = next((each for each in problems if each.code == Source.SUPPLY), None)
        if same and group.max.source == Source.SUPPLY:
            problems.remove(same)
            text = same.text
        found.append(Card("", text, cure, label="At its max", group=group))
    found += [_card(each, group) for each in problems]
    return sorted(found, key=lambda each: each.level is not Level.FAILURE)


def successors(groups: Sequence[GroupStatus]) -> dict[str, GroupStatus]:
    """By the path of a group that has failed: the first of its pool or entry to grow after that."""
    orders, found = defaultdict[str, list[tuple[datetime, GroupStatus]]](list), {}
    failed = {e.path: last for e in groups if (last := _latest(e, lambda x: x.hinders_growth))}
    for each in groups:
        last, failure = _latest(each, lambda event: event.is_growth), failed.get(each.path)
        if last and not (failure and failure.time >= last.time):
            orders[each.pool or each.entry].append((last.time, each))
    for each in (each for each in groups if each.path in failed):
        failure, others = failed[each.path], orders[each.pool or each.entry]
        start, end = failure.since or failure.time, failure.time + _SOON
        later = [pair for pair in others if start <= pair[0] <= end and pair[1] is not each]
        if later:
            found[each.path] = min(later, key=lambda pair: pair[0])[1]
    return found


def _latest(group: GroupStatus, is_wanted: Callable[[GroupEvent], bool]) -> GroupEvent | None:
    return next(filter(is_wanted, group.history), None)


def _is_at_max(group: GroupStatus) -> bool:
    """Not one that is configured to have one size, nor one whose trouble says more."""
    if group.max.source in (Source.MEMBERSHIP, *STEERING):
        return False
    is_configured = group.min.source == group.max.source == Source.CONFIGURATION
    return group.size >= group.max.size and not (is_configured and group.min.size == group.max.size)


def _card(problem: Problem, group: GroupStatus | None = None) -> Card:
    subject, text, cure, level = problem.subject, problem.text, problem.cure, problem.level
    return Card(
        subject, text, cure, level, code=problem.code, label=level.capitalize(), group=group
    )


def _of_server(document: Document) -> Iterator[Card]:
    last = document.last_loop
    if not document.ready:
        text = "The node groups have not all been read yet, so nothing scales"
        yield Card("", text, "If this lasts, the log says why", Level.FAILURE, label="Not ready")
    elif not last or document.time - last > _SILENT:
        when = f"last called this replica {ago(last, document.time)}" if last else None
        text = f"The autoscaler {when or 'has not called this replica'}"
        cure = "Unless it calls another replica, see that it runs, and what its log says"
        yield Card("", text, cure, label="No autoscaler")
    if document.dry_run:
        text = "Changes are logged and not made"
        yield Card("", text, "To scale, restart without --dry-run", label="Dry run")
