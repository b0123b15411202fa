"""When a group's options must be left out of a GetOptions reply. No I/O.

From 1.35 the autoscaler reads a node's start-up time from the reply, which has no field for it.
So any options make it zero: a node that is still starting counts as broken, and another is bought.
The zero also carries over to the nodes that follow, even those in no group.

Leaving the options out for as long as a node starts would be worse. The autoscaler would use its
own times meanwhile, and delete idle nodes and slow VMs that the group asks it to keep. But it reads
the start-up time in just one step of its loop, the count of ready nodes, and that step reads no
other option. So only that step's calls get an empty reply. `call_order` tells which they are.
"""

import enum
from collections import defaultdict
from dataclasses import dataclass

from cloudprovider.model import GroupOptions, NodeState

_CALLS_PER_NODE = 2
_MOST_CONNECTIONS = 64  # One is the autoscaler's. The others are closed, or a person's.
_UNSEEN = frozenset({NodeState.UNKNOWN, NodeState.UNREAD})
# A Node that has just registered may reach the autoscaler before it reaches us.
_MAY_BE_STARTING = _UNSEEN | {NodeState.STARTING, NodeState.ABSENT}
# Each time after which the autoscaler deletes a machine, and the machines that it applies to.
_TIMES = {
    "scale_down_unneeded_time": _UNSEEN | {NodeState.READY},
    "scale_down_unready_time": _UNSEEN | {NodeState.NOT_READY, NodeState.STARTING},
    "max_node_provision_time": _UNSEEN | {NodeState.ABSENT, NodeState.UNMATCHED},
}


class Purpose(enum.Enum):
    """What the autoscaler wants the options for."""

    STARTUP_TIME = enum.auto()
    OTHER = enum.auto()
    UNKNOWN = enum.auto()
    """Its loop began on another connection, as after a restart or a change of replica."""


def withholds(
    purpose: Purpose, options: GroupOptions, defaults: GroupOptions, nodes: frozenset[NodeState]
) -> bool:
    """Whether to give an empty reply to an autoscaler that has the fault.

    `defaults` are its own times, and `nodes` the states that the group's machines are in.
    """
    if purpose is not Purpose.UNKNOWN:
        return purpose is Purpose.STARTUP_TIME
    # Either reply may be wrong, for the rest of one loop. A spare VM is removed again, so it is a
    # cheaper harm than a machine deleted early or a group that grows by halves.
    if options.zero_or_max_node_scaling or nodes.isdisjoint(_MAY_BE_STARTING):
        return False
    return not any(
        (getattr(options, name) or 0) > (getattr(defaults, name) or 0) and nodes & affected
        for name, affected in _TIMES.items()
    )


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
    """Tells what a GetOptions call is for, from its place in the autoscaler's loop.

    The requests are all alike, but for each group the calls of 1.35 and later come in this order:

    1. Refresh, and then TargetSize. 2. The count of ready nodes: two GetOptions for each registered
    node. The autoscaler has called ForNode for that node by then, and does so only once in a loop.
    3. ForNode and GetOptions for each machine that has not registered. 4. Scaling up and down. Both
    call TargetSize again before they call GetOptions.

    The number of nodes tells where step 2 ends. So do the first calls of steps 3 and 4, which keeps
    the options in force if a later release asks less often. The caller, `Service`, holds a lock.

    Follows each connection apart, so that another client cannot disturb the autoscaler's.
    """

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
