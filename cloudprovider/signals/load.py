"""How many nodes a group's measured use calls for. No I/O.

The request is the sum of the nodes' use over the target. The trouble is nodes whose use is unknown
or misleading, and each obvious treatment fails:

- Counted as idle, a node whose exporter dies lowers the request.
- Counted at the target, each node that we asked for asks for one more while it boots: a spiral.
- Counted as measured, a new node spirals too. Booting is hard work, and what it takes over from
  the others stays in their 15-minute means, so the same load is counted twice.
- Freezing the request while any node is unknown lets one broken node hold a peak for ever.

So there are two sums. The firm one has only nodes that have settled, each at its last reading, and
only it can raise the request. The generous one adds whatever the others may be carrying, and only
it can lower the request. While the request lies between the two, it stays where it is.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cloudprovider.model import InstanceState, NodeGroup
from cloudprovider.problems import Problem
from cloudprovider.signals.rules import Request, Verdict, nodes_for
from cloudprovider.signals.settings.load import LoadMetadata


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
