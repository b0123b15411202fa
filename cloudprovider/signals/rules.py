"""The arithmetic of demand: from a reading to a request, and through a cooldown. No I/O."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from cloudprovider.model import NodeGroup
from cloudprovider.problems import Problem
from cloudprovider.signals.settings.cron import CronMetadata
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
