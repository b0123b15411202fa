"""Tells what a GetOptions call is for, from its place in the autoscaler's loop.

The requests are all alike, but for each group the calls of 1.35 and later come in this order:

1. Refresh, and then TargetSize.
2. The count of ready nodes: two GetOptions for each registered node. The autoscaler has called
   ForNode for that node by then, and does so only once in a loop.
3. ForNode and GetOptions for each machine that has not registered.
4. Scaling up and down. Both call TargetSize again before they call GetOptions.

The number of nodes tells where step 2 ends. So do the first calls of steps 3 and 4, which keeps the
options in force if a later release asks less often. The caller, `Service`, holds a lock.
"""

from collections import defaultdict
from dataclasses import dataclass

from cloudprovider.rpc.front.options import Purpose

_CALLS_PER_NODE = 2
_MOST_CONNECTIONS = 64  # One is the autoscaler's. The others are closed, or a person's.


@dataclass(slots=True)
class GroupCalls:
    """What one connection has asked about one group in its present loop."""

    saw_refresh: bool
    _saw_size: bool = False
    _saw_options: bool = False
    _is_count_over: bool = False
    _startup_calls_due: int = 0

    def registered_node(self) -> None:
        self._startup_calls_due += _CALLS_PER_NODE

    def unregistered_node(self) -> None:
        self._is_count_over = True

    def target_size(self) -> None:
        self._saw_size = True
        self._is_count_over |= self._saw_options

    def options(self) -> Purpose:
        # A call before TargetSize comes from a deletion that an earlier loop began.
        if self._is_count_over or (self.saw_refresh and not self._saw_size):
            return Purpose.OTHER
        self._saw_options = True
        if self._startup_calls_due:
            self._startup_calls_due -= 1
            return Purpose.STARTUP_TIME
        return Purpose.OTHER if self.saw_refresh else Purpose.UNKNOWN


class CallOrder:
    """Follows each connection apart, so that another client cannot disturb the autoscaler's."""

    def __init__(self) -> None:
        self._loops: dict[str, dict[str, GroupCalls]] = {}
        """By peer, the oldest first, and then by group id."""

    def begin_loop(self, peer: str) -> None:
        self._begin(peer, saw_refresh=True)

    def of(self, peer: str, group_id: str) -> GroupCalls:
        if peer not in self._loops:
            self._begin(peer, saw_refresh=False)
        return self._loops[peer][group_id]

    def _begin(self, peer: str, *, saw_refresh: bool) -> None:
        self._loops.pop(peer, None)
        self._loops[peer] = defaultdict(lambda: GroupCalls(saw_refresh))
        if len(self._loops) > _MOST_CONNECTIONS:
            del self._loops[next(iter(self._loops))]
