"""The arithmetic of demand: from a reading to a request, and through a cooldown. No I/O."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from cloudprovider.model import InstanceState, NodeGroup
from cloudprovider.problems import Problem
from cloudprovider.signals.settings.cron import CronMetadata
from cloudprovider.signals.settings.load import LoadMetadata
from cloudprovider.signals.settings.metadata import Proportional

SHARED = ""
"""In place of a group's id: a request that the entry's groups split among them."""

_MOST_NODES = 2**31 - 1


@dataclass(frozen=True, slots=True)
class Request:
    nodes: int = 0
    why: str = ""


@dataclass(frozen=True, slots=True)
class Verdict:
    value: float | None = None
    """The reading as one number."""
    requests: Mapping[str, Request] = field(default_factory=dict)
    """By group id, or under SHARED."""
    problem: Problem | None = None
    """Why a reading that arrived is of no use."""


class Rule(Protocol):
    def judge(self, value: Any, groups: Sequence[NodeGroup], now: float) -> Verdict:
        """What a source's `value` asks of an entry's groups. Called when either has changed."""


class ProportionalRule:
    """One node for each so much of a metric."""

    def __init__(self, metadata: Proportional, subject: str) -> None:
        self._metadata = metadata
        self._subject = subject

    def judge(self, value: float, groups: Sequence[NodeGroup], now: float) -> Verdict:
        each = self._metadata.value
        nodes = nodes_for(value, each) if value > self._metadata.activation_value else 0
        why = f"{self._subject} is {value:.10g}, at {each:.10g} a node"
        return Verdict(value, {SHARED: Request(nodes, why)})


class WindowRule:
    """A fixed number of nodes while a window is open."""

    def __init__(self, metadata: CronMetadata) -> None:
        why = f"inside the window from '{metadata.start}' to '{metadata.end}', {metadata.timezone}"
        self._request = Request(metadata.desired_replicas, why)

    def judge(self, value: bool, groups: Sequence[NodeGroup], now: float) -> Verdict:
        request = self._request if value else Request()
        return Verdict(float(request.nodes), {SHARED: request})


def nodes_for(amount: float, each: float) -> int:
    """`amount / each`, rounded up. NaN, infinity and negative amounts ask for nothing."""
    if not 0 < amount < math.inf:
        return 0
    # In floating point 2.1 / 0.3 is a hair above 7, and that hair would cost a VM.
    return max(1, math.ceil(round(min(amount / each, _MOST_NODES), 9)))


class Cooldown:
    """The largest request of the last `period` seconds.

    One timer would not do. Restarted at each fall, it never fires under a slow decline; left
    running, it drops to a level that has lasted only a moment. So each level expires by itself.
    """

    def __init__(self, period: float) -> None:
        self._period = period
        self._current = Request()
        self._past: deque[tuple[Request, float]] = deque()
        """Levels above the current one and when each expires: the highest, and oldest, first."""

    @property
    def expires(self) -> float:
        """When the answer will change although the request does not."""
        return self._past[0][1] if self._past else math.inf

    def hold(self, request: Request, now: float) -> Request:
        if request.nodes < self._current.nodes:
            self._past.append((self._current, now + self._period))
        self._current = request
        while self._past and self._past[-1][0].nodes <= request.nodes:
            self._past.pop()
        while self.expires <= now:
            self._past.popleft()
        return self._past[0][0] if self._past else request


class Use(NamedTuple):
    """Of one resource on one node, in percent."""

    mean: float
    deviation: float = 0.0


Usage = Mapping[str, Use]
"""By the node's name up to its first dot."""


@dataclass(slots=True)
class _History:
    """What is remembered of one group."""

    settles_at: dict[str, float] = field(default_factory=dict)
    """For each running node, when its warm-up ends."""
    last_use: dict[str, float] = field(default_factory=dict)
    request: int | None = None
    """None until one of its nodes has been measured."""


class LoadRule:
    """How many nodes a group's measured use calls for. No I/O.

    The request is the sum of the nodes' use over the target. The trouble is nodes whose use is
    unknown or misleading, and each obvious treatment fails:

    - Counted as idle, a node whose exporter dies lowers the request.
    - Counted at the target, each node that we asked for asks for one more while it boots: a spiral.
    - Counted as measured, a new node spirals too. Booting is hard work, and what it takes over from
      the others stays in their 15-minute means, so the same load is counted twice.
    - Freezing the request while any node is unknown lets one broken node hold a peak for ever.

    So there are two sums. The firm one has only nodes that have settled, each at its last reading,
    and only it can raise the request. The generous one adds whatever the others may be carrying,
    and only it can lower the request. While the request lies between the two, it stays where it is.
    """

    def __init__(self, metadata: LoadMetadata) -> None:
        self._metadata = metadata
        self._histories: dict[str, _History] = {}

    def judge(self, value: Usage, groups: Sequence[NodeGroup], now: float) -> Verdict:
        margin = self._metadata.safe_variance_margin
        self._histories = {group.id: self._aged(group, now) for group in groups}
        requests: dict[str, Request] = {}
        measured: list[float] = []
        unmeasured: list[str] = []
        for group in groups:
            fresh = {
                instance.name: use.mean + margin * use.deviation
                for instance in group.instances
                if (use := value.get(instance.name))
            }
            history = self._histories[group.id]
            requests[group.id] = self._request(group, history, fresh, now)
            measured += fresh.values()
            if not fresh and any(at <= now for at in history.settles_at.values()):
                unmeasured.append(group.name)
        mean = sum(measured) / len(measured) if measured else None
        return Verdict(mean, requests, _unmeasured(unmeasured) if unmeasured else None)

    def _aged(self, group: NodeGroup, now: float) -> _History:
        # Nodes that run when the group is first seen have an unknown age, and count as settled.
        is_known = group.id in self._histories
        history = self._histories[group.id] if is_known else _History()
        newcomers_at = now + self._metadata.warmup if is_known else now
        history.settles_at = {
            instance.name: history.settles_at.get(instance.name, newcomers_at)
            for instance in group.instances
            if instance.state is InstanceState.RUNNING
        }
        return history

    def _request(
        self, group: NodeGroup, history: _History, fresh: Mapping[str, float], now: float
    ) -> Request:
        target = self._metadata.value
        known = {**history.last_use, **fresh}
        history.last_use = {i.name: known[i.name] for i in group.instances if i.name in known}
        firm = generous = 0.0
        for instance in group.instances:
            use, settles_at = known.get(instance.name, 0.0), history.settles_at.get(instance.name)
            if settles_at is not None and settles_at <= now:
                firm += use
            # A running node with no reading keeps at least its own place.
            is_dark = settles_at is not None and instance.name not in fresh
            generous += max(use, target) if is_dark else use
        if history.request is None:
            if not fresh:
                return Request()
            history.request = group.target_size
        least, most = nodes_for(firm, target), nodes_for(generous, target)
        history.request = min(max(history.request, least), most)
        why = f"{self._metadata.resource} use adds up to {firm:.0f}%, at {target:g}% a node"
        if history.request > least:
            why += ", and some nodes are new, leaving or unmeasured"
        return Request(history.request, why)


def _unmeasured(names: Sequence[str]) -> Problem:
    more = f" and {len(names) - 1} more groups" if len(names) > 1 else ""
    text = f"its source has no reading for any node of {names[0]}{more}"
    cure = "check that it measures them, and calls each by its node's name"
    return Problem("", text, cure, code="unmeasured")
