"""The Nodes as our two sources show them together: the view, and the autoscaler's calls. No I/O.

The view says more of each Node. But there may be none, it may be stale, and it may even be of
another cluster, whereas the calls show exactly the Nodes that the autoscaler acts on.
"""

import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.kubernetes.census import Census
from cloudprovider.runtime.clock import Clock

# For how many seconds each source's word holds. The view's is renewed every 30 s or sooner.
_VIEW_HOLDS = 60.0
_LOOP_HOLDS = 300.0  # A guess, well above the loop of the largest cluster.


@dataclass(frozen=True, slots=True)
class Sighting:
    """Times are on `Clock.monotonic`."""

    nodes: Mapping[str, ClusterNode] = field(default_factory=dict)
    """By name."""
    unregistered: frozenset[str] = frozenset()
    """The ids for which the autoscaler has found no Node."""
    has_view: bool = False
    """It has been read, even if not lately."""
    view_until: float = -math.inf
    loop_until: float = -math.inf
    first_loop: datetime | None = None
    """When the calls had first shown every Node."""
    leaving: frozenset[str] = frozenset()
    """The names of the Nodes that are marked so."""

    def is_live(self, node: ClusterNode) -> bool:
        """Whether it is Ready or, if that is not known, has been seen to register."""
        if node.is_ready is None:
            return self.first_loop is not None and node.created > self.first_loop
        return node.is_ready

    @property
    def current_until(self) -> float:
        return max(self.view_until, self.loop_until)

    @property
    def shows_absence_until(self) -> float:
        """A view that has worked will work again, so it is worth waiting for."""
        return self.view_until if self.has_view else self.loop_until


class Sources:
    """Thread-safe, and no method takes long."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._viewed: Mapping[str, ClusterNode] | None = None
        self._view_until = -math.inf
        self._called: dict[str, ClusterNode] = {}
        self._unregistered: frozenset[str] = frozenset()
        self._loop_until = -math.inf
        self._first_loop: datetime | None = None

    def see_view(self, nodes: Mapping[str, ClusterNode] | None, *, is_fresh: bool) -> None:
        with self._lock:
            # The calls take some loops to show that a Node has gone.
            for name in (self._viewed or {}).keys() - (nodes or {}).keys():
                self._called.pop(name, None)
            self._viewed = nodes
            self._view_until = self._clock.monotonic() + _VIEW_HOLDS if is_fresh else -math.inf

    def see_calls(self, census: Census) -> bool:
        """True if it may show something that the view does not."""
        now, instant = self._clock.now(), self._clock.monotonic()
        shown = {each.name: ClusterNode.shown(each, now) for each in census.shown}
        with self._lock:
            for name in census.gone:
                self._called.pop(name, None)
            for name, node in shown.items():
                last = self._called.get(name)
                is_same = last and last.provider_id == node.provider_id
                if last and is_same and last.is_leaving != node.is_leaving:  # It is no new Node.
                    shown[name] = replace(node, created=last.created)
            self._called |= shown
            if census.unregistered is not None:
                self._unregistered, self._loop_until = census.unregistered, instant + _LOOP_HOLDS
                self._first_loop = self._first_loop or now
            viewed = self._viewed or {}
            is_ahead = any(name not in viewed for name in census.gone) or any(
                name not in viewed or _replaces(each, viewed[name]) for name, each in shown.items()
            )
            return is_ahead or instant > self._view_until

    def sighting(self) -> Sighting:
        with self._lock:
            nodes = {**self._called, **(self._viewed or {})}
            if self._viewed:
                nodes |= {name: n for name, n in self._called.items() if _replaces(n, nodes[name])}
            has_view = self._viewed is not None
            times = self._view_until, self._loop_until, self._first_loop
            is_viewed = self._clock.monotonic() <= self._view_until
            latest = nodes if is_viewed else nodes | self._called
            leaving = frozenset(name for name, e in latest.items() if e.is_leaving)
            return Sighting(nodes, self._unregistered, has_view, *times, leaving)


def _replaces(called: ClusterNode, viewed: ClusterNode) -> bool:
    """A provider id never changes, so the view has missed that the Node was made or given one."""
    return called.provider_id not in ("", viewed.provider_id) and called.created >= viewed.created
