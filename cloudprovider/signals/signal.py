"""One trigger at work: when its reading lapses, and how long its requests last."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cloudprovider.model import NodeGroup
from cloudprovider.planner.facts import FloorRequest, pool_key
from cloudprovider.problems import Problem
from cloudprovider.runtime.logs import ProblemLog, printable
from cloudprovider.signals.feed import Feed, Reading
from cloudprovider.signals.kinds import rule_for
from cloudprovider.signals.rules import SHARED, Cooldown, Request, Verdict
from cloudprovider.signals.settings.trigger import Trigger

log = logging.getLogger(__name__)

_NO_ANSWER = "its source has not answered yet", "check the address and any firewall"
_NO_READING = Reading(problem=Problem("", *_NO_ANSWER, code="no_answer"))


@dataclass(frozen=True, slots=True)
class SignalStatus:
    entry: str
    """The key of its entry in `node_groups`, or of its pool."""
    name: str
    """Unique within the entry."""
    type: str
    value: float | None
    """The last reading, if any. It may be NaN or infinite. For `load`, the nodes' mean use."""
    requested: int
    """The nodes that the reading asks of all the entry's groups together, before their limits."""
    up: bool
    lapsed: bool
    age: float | None
    """Seconds since the reading was known to be right: zero while a watch keeps it current."""
    problem: str
    """A cause and its cure, safe to print. Never empty unless `up`, but may be set even so."""
    trouble: Problem | None = None
    """The same, as a value."""


class Signal:
    """Not thread-safe: `Demand` holds its lock around every call."""

    def __init__(self, entry: str, name: str, trigger: Trigger, feed: Feed) -> None:
        self.entry = entry
        self.name = name
        self.floors: list[FloorRequest] = []
        """Only those above zero."""
        self._trigger = trigger
        self._topic = trigger.metadata.topic
        self._feed = feed
        self._rule = rule_for(trigger.metadata)
        self._problems = ProblemLog(log)
        self._cooldowns: dict[str, Cooldown] = {}
        self._reading = _NO_READING
        self._verdict = Verdict()
        self._lapsed = False
        self._inputs: object = None
        self._due = math.inf

    def update(self, groups: Sequence[NodeGroup], now: float) -> None:
        """Bring `floors` up to date. It costs little when nothing has changed."""
        self._reading = reading = self._feed.reading(self._topic) or _NO_READING
        inputs = reading, groups, self.name
        if inputs == self._inputs and now < self._due:
            return
        self._inputs = inputs
        lapses_at = math.inf if reading.value is None else reading.down_since + self._trigger.hold
        self._note_lapse(now >= lapses_at)
        if self._lapsed:
            self._verdict = Verdict(self._verdict.value)
        elif reading.value is not None:
            judged = [_as_one(groups)] if self._is_of_pool(groups) else groups
            self._verdict = self._rule.judge(reading.value, judged, now)
        if self._verdict.problem:
            self._problems.report(self, "unusable", f"{self}: {self._verdict.problem}")
        else:
            self._problems.clear(self, "unusable")
        self._set_floors(groups, now)
        expiries = (cooldown.expires for cooldown in self._cooldowns.values())
        self._due = min([math.inf if self._lapsed else lapses_at, *expiries])

    def status(self, now: float) -> SignalStatus:
        reading = self._reading
        age = 0.0 if reading.true_at is None else now - reading.true_at
        problem = reading.problem or self._verdict.problem
        return SignalStatus(
            entry=self.entry,
            name=self.name,
            type=self._trigger.type,
            value=self._verdict.value,
            requested=sum(request.nodes for request in self._verdict.requests.values()),
            up=not reading.problem,
            lapsed=self._lapsed,
            age=None if reading.value is None else age,
            problem=str(problem or ""),
            trouble=problem and problem.about(f"{self.entry}: signal {self.name}"),
        )

    def __str__(self) -> str:
        return f"signal {self.name} of {self.entry}"

    def _is_of_pool(self, groups: Sequence[NodeGroup]) -> bool:
        return bool(groups) and self.entry == pool_key(groups[0].pool)

    def _note_lapse(self, lapsed: bool) -> None:
        if lapsed and not self._lapsed:
            self._rule = rule_for(self._trigger.metadata)  # Its memory is as stale as the reading.
            log.warning(
                "%s: its reading has lapsed after %gs, so it asks for nothing; %s",
                self,
                self._trigger.hold,
                self._reading.problem,
            )
        elif self._lapsed and not lapsed:
            log.info("%s counts again", self)
        self._lapsed = lapsed

    def _set_floors(self, groups: Sequence[NodeGroup], now: float) -> None:
        ids = {group.id for group in groups}
        requests = self._verdict.requests
        self._cooldowns = {
            scope: self._cooldowns.get(scope) or Cooldown(self._trigger.cooldown)
            for scope in (*self._cooldowns, *requests)
            if scope == SHARED or scope in ids
        }
        self.floors = []
        for scope, cooldown in self._cooldowns.items():
            request = requests.get(scope, Request())
            if (held := cooldown.hold(request, now)).nodes:
                reason = self._reason(request, held, groups if scope == SHARED else ())
                self.floors.append(FloorRequest(self.entry, held.nodes, reason, scope))

    def _reason(self, request: Request, held: Request, among: Sequence[NodeGroup]) -> str:
        kind = "" if self.name == self._trigger.type else f" ({self._trigger.type})"
        parts = [held.why if held is request else f"cooling down from when {held.why}"]
        if self._is_of_pool(among):
            parts.append(f"{held.nodes} for pool {among[0].pool}")
        elif len(among) > 1:
            parts.append(f"{held.nodes} split among {len(among)} groups")
        if self._reading.problem:
            parts.append("its reading has lapsed" if self._lapsed else "its source is down")
        return printable(f"signal {self.name}{kind}: {', '.join(parts)}")


def _as_one(groups: Sequence[NodeGroup]) -> NodeGroup:
    """Rounded up for each group by itself, a pool's load would ask for a node in every one."""
    return replace(
        groups[0],
        id=SHARED,
        name=f"pool {groups[0].pool}",
        target_size=sum(group.target_size for group in groups),
        instances=tuple(each for group in groups for each in group.instances),
    )
