"""The Nodes as our two sources show them together: the view, and the autoscaler's calls. No I/O.

The view says more of each Node. But there may be none, it may be stale, and it may even be of
another cluster, whereas the calls show exactly the Nodes that the autoscaler acts on.
"""

import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field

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
            self._called |= shown
            if census.unregistered is not None:
                self._unregistered, self._loop_until = census.unregistered, instant + _LOOP_HOLDS
            viewed = self._viewed or {}
            return instant > self._view_until or any(
                n not in viewed for n in (*census.gone, *shown)
            )

    def sighting(self) -> Sighting:
        with self._lock:
            nodes = {**self._called, **(self._viewed or {})}
            if self._viewed and self._clock.monotonic() > self._view_until:
                called = self._called.items()
                nodes |= {name: n for name, n in called if n.provider_id != nodes[name].provider_id}
            has_view = self._viewed is not None
            return Sighting(nodes, self._unregistered, has_view, self._view_until, self._loop_until)
