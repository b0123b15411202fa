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

from cloudprovider.model import GroupOptions, NodeState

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
