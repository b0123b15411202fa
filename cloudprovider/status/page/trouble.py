"""What needs an operator's attention, the worst first."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from cloudprovider.history import FAILURE_CURES, EventKind
from cloudprovider.limits import Source
from cloudprovider.model import FailureCause, ObstacleKind
from cloudprovider.problems import Level, Problem
from cloudprovider.status.cures import cure_for_max
from cloudprovider.status.document import Document, Group
from cloudprovider.status.page.formats import ago

_LATELY = timedelta(hours=1)
_SILENT = timedelta(minutes=5)  # Several loops, even of the largest cluster.
_SETBACKS = {
    EventKind.FAILURE: ("Creation failed", Level.FAILURE),
    EventKind.REFUSAL: ("Change refused", Level.WARNING),
}
_CURES = {
    ObstacleKind.STOCK_OUT: FAILURE_CURES[FailureCause.STOCK_OUT],
    ObstacleKind.FAILURE: "It is tried again after a while. Its history has the cause",
    ObstacleKind.STALLED: "Give the autoscaler --enforce-node-group-min-size, or see its log",
}


@dataclass(frozen=True, slots=True)
class Concern:
    label: str
    level: Level
    text: str
    cure: str
    subject: str = ""
    group: Group | None = None
    time: datetime | None = None


def topics_of(document: Document, groups: Iterable[Group]) -> list[list[Concern]]:
    """Concerns that share a cure make one topic, since one stock-out can hit hundreds of groups."""
    concerns = [*_of_server(document), *(_of_finding(each) for each in document.trouble)]
    concerns += [each for group in groups for each in concerns_of(group, document.time)]
    topics: dict[tuple[str, str], list[Concern]] = {}
    for each in concerns:
        topics.setdefault((each.label, each.cure), []).append(each)
    for topic in topics.values():
        topic.sort(key=lambda each: each.time or document.time, reverse=True)
    return sorted(topics.values(), key=lambda topic: topic[0].level is not Level.FAILURE)


def concerns_of(group: Group, now: datetime) -> list[Concern]:
    found = []
    for kind, (label, level) in _SETBACKS.items():
        last = next((each for each in group.history if each.kind is kind), None)
        if last and now - last.time < _LATELY:
            found.append(Concern(label, level, last.text, last.cure, group=group, time=last.time))
    # A setback of its own says more than the obstacle that it has led to.
    if group.obstacle and (not found or group.obstacle is ObstacleKind.STALLED):
        text, cure = group.obstacle_reason, _CURES[group.obstacle]
        found.append(Concern("Passed over", Level.WARNING, text, cure, group=group))
    findings = [_of_finding(each, group) for each in group.trouble]
    if _is_at_max(group):
        text, cure = (
            f"cannot grow past {group.max.size}: {group.max.reason}",
            cure_for_max(group.max),
        )
        # The provider may have said the same, with a cure that is more exact.
        if same := next((each for each in findings if each.text.endswith(group.max.reason)), None):
            findings.remove(same)
            text, cure = same.text, same.cure
        found.append(Concern("At its max", Level.WARNING, text, cure, group=group))
    found += findings
    return sorted(found, key=lambda each: each.level is not Level.FAILURE)


def _is_at_max(group: Group) -> bool:
    """Not one that is configured to have one size, nor one whose trouble says more."""
    if group.max.source == Source.MEMBERSHIP:
        return False
    is_configured = group.min.source == group.max.source == Source.CONFIGURATION
    return group.size >= group.max.size and not (is_configured and group.min.size == group.max.size)


def _of_finding(finding: Problem, group: Group | None = None) -> Concern:
    label = finding.level.capitalize()
    return Concern(label, finding.level, finding.text, finding.cure, finding.subject, group)


def _of_server(document: Document) -> Iterator[Concern]:
    last = document.last_loop
    if not document.ready:
        text = "The node groups have not all been read yet, so nothing scales"
        yield Concern("Not ready", Level.FAILURE, text, "If this lasts, the log says why")
    elif not last or document.time - last > _SILENT:
        when = f"last called this replica {ago(last, document.time)}" if last else None
        text = f"The autoscaler {when or 'has not called this replica'}"
        cure = "Unless it calls another replica, see that it runs, and what its log says"
        yield Concern("No autoscaler", Level.WARNING, text, cure)
    if document.dry_run:
        text = "Changes are logged and not made"
        yield Concern("Dry run", Level.WARNING, text, "To scale, restart without --dry-run")
