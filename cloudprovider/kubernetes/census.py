"""What the autoscaler's calls show of the cluster's Nodes. No I/O.

In each loop it asks whose every Node is. After that it asks about each machine for which it has
found none, so by then the list of Nodes is whole.
"""

from dataclasses import dataclass

from cachetools import LRUCache

from cloudprovider.model import Node

_LOOPS_KEPT = 2  # A loop may be abandoned halfway, so one that misses a Node proves nothing.
_MOST_CONNECTIONS = 64  # One is the autoscaler's. The others are closed, or a person's.
_MOST_NODES = 100_000
_LONGEST = 1000


@dataclass(frozen=True, slots=True)
class Census:
    """What has changed since the last one."""

    shown: tuple[Node, ...] = ()
    gone: tuple[str, ...] = ()
    """Names of Nodes."""
    unregistered: frozenset[str] | None = None
    """The ids that a loop has found no Node for. None unless it has asked about every Node."""


class CensusTaker:
    """It follows each connection's loops apart. It has no lock of its own."""

    def __init__(self) -> None:
        self._nodes: dict[str, tuple[str, tuple[str, ...], bool]] = {}
        self._loop_of: dict[str, int] = {}
        """By name, the last loop that showed each."""
        self._loop = 0
        self._has_asked = LRUCache[str, bool](_MOST_CONNECTIONS)
        """For each connection that is in a loop, whether that has asked about any node yet."""
        self._shown: dict[str, Node] = {}
        self._unregistered: set[str] = set()
        self._has_new_claims = False
        self._is_full = False

    def node(
        self, peer: str, name: str, provider_id: str, addresses: tuple[str, ...], is_leaving: bool
    ) -> None:
        self._asked(peer)
        if self._nodes.get(name) != (provider_id, addresses, is_leaving):
            if len(self._nodes) >= _MOST_NODES or len(name) + len(provider_id) > _LONGEST:
                self._is_full = True
                return
            self._nodes[name] = provider_id, addresses, is_leaving
            self._shown[name] = Node(provider_id, name, addresses=addresses, is_leaving=is_leaving)
        self._loop_of[name] = self._loop

    def unregistered(self, peer: str, provider_id: str) -> None:
        is_bounded = len(self._unregistered) < _MOST_NODES and len(provider_id) <= _LONGEST
        if self._asked(peer) and is_bounded and provider_id not in self._unregistered:
            self._unregistered.add(provider_id)
            self._has_new_claims = True

    def begin_loop(self, peer: str) -> Census | None:
        has_ended_one, self._has_asked[peer] = self._has_asked.get(peer), False
        if not has_ended_one:
            return self.news()
        gone = tuple(name for name, n in self._loop_of.items() if n <= self._loop - _LOOPS_KEPT)
        for name in gone:
            del self._nodes[name], self._loop_of[name]
        census = self._take(gone, is_whole=True)
        self._loop, self._unregistered, self._is_full = self._loop + 1, set(), False
        return census

    def news(self) -> Census | None:
        """What the present loop has shown so far, if that is anything new."""
        if not self._shown and not self._has_new_claims:
            return None
        return self._take((), is_whole=self._has_new_claims)

    def _asked(self, peer: str) -> bool:
        if is_in_loop := peer in self._has_asked:
            self._has_asked[peer] = True
        return is_in_loop

    def _take(self, gone: tuple[str, ...], *, is_whole: bool) -> Census:
        shown, self._shown, self._has_new_claims = tuple(self._shown.values()), {}, False
        unregistered = frozenset(self._unregistered) if is_whole and not self._is_full else None
        return Census(shown, gone, unregistered)
