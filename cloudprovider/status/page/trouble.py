"""What needs an operator's attention, the worst first."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from cloudprovider.history import EventKind
from cloudprovider.planner.limits import Source
from cloudprovider.planner.prospects import Obstacle
from cloudprovider.problems import Level, Problem
from cloudprovider.status.document import Document, GroupStatus, cure_for_max
from cloudprovider.status.page.formats import ago

_LATELY = timedelta(hours=1)
_SILENT = timedelta(minutes=5)  # Several loops, even of the largest cluster.
_SETBACKS = {
    EventKind.FAILURE: ("Creation failed", Level.FAILURE),
    EventKind.REFUSAL: ("Change refused", Level.WARNING),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Card(Problem):
    """A problem as the page shows it."""

    label: str
    group: GroupStatus | None = None
    time: datetime | None = None


def topics_of(document: Document, groups: Iterable[GroupStatus]) -> list[list[Card]]:
    """Cards that share a cure make one topic, since one stock-out can hit hundreds of groups."""
    cards = [*_of_server(document), *(_card(each) for each in document.trouble)]
    cards += [each for group in groups for each in cards_of(group, document.time)]
    topics: dict[tuple[str, str], list[Card]] = {}
    for each in cards:
        topics.setdefault((each.label, each.cure), []).append(each)
    for topic in topics.values():
        topic.sort(key=lambda each: each.time or document.time, reverse=True)
    return sorted(topics.values(), key=lambda topic: topic[0].level is not Level.FAILURE)


def cards_of(group: GroupStatus, now: datetime) -> list[Card]:
    found = []
    for kind, (label, level) in _SETBACKS.items():
        last = next((each for each in group.history if each.kind is kind), None)
        if last and now - last.time < _LATELY:
            found.append(
                Card("", last.text, last.cure, level, label=label, group=group, time=last.time)
            )
    # A setback of its own says more than the obstacle that it has led to.
    if group.obstacle and (not found or group.obstacle is Obstacle.STALLED):
        text, cure = group.obstacle_reason, group.obstacle_cure
        found.append(Card("", text, cure, label="Passed over", group=group))
    problems = list(group.trouble)
    if _is_at_max(group):
        text = f"cannot grow past {group.max.size}: {group.max.reason}"
        cure = cure_for_max(group.max)
        # The provider may have said the same, with a cure that is more exact.
        same = next((each for each in problems if each.code == Source.SUPPLY), None)
        if same and group.max.source == Source.SUPPLY:
            problems.remove(same)
            text, cure = same.text, same.cure
        found.append(Card("", text, cure, label="At its max", group=group))
    found += [_card(each, group) for each in problems]
    return sorted(found, key=lambda each: each.level is not Level.FAILURE)


def _is_at_max(group: GroupStatus) -> bool:
    """Not one that is configured to have one size, nor one whose trouble says more."""
    if group.max.source == Source.MEMBERSHIP:
        return False
    is_configured = group.min.source == group.max.source == Source.CONFIGURATION
    return group.size >= group.max.size and not (is_configured and group.min.size == group.max.size)


def _card(problem: Problem, group: GroupStatus | None = None) -> Card:
    label = problem.level.capitalize()
    return Card(
        problem.subject, problem.text, problem.cure, problem.level, label=label, group=group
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
