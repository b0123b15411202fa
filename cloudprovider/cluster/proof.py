"""Decides whether a machine may be deleted. Every deletion passes `objection`. No I/O.

The autoscaler asks for a deletion in two ways. Either it names a Node that it has drained. Or it
has found no Node with the machine's id, calls the machine unregistered, and drains nothing.

The obvious check is to look for the machine's Node, and to agree if there is none. But "none was
found" is also what a busy machine looks like if its Node has another name, is away for a moment, or
is in another cluster, and whenever our own knowledge is out of date. So the burden is the other way
round: a running machine stays, unless all of this is shown.

1. It was made for this cluster. We bought it, or it has had a Node here, or one that boots alike in
   the same group has had one lately.
2. What we know of the Nodes is current.
3. No Node is its own, or resembles it by name or by address.
4. Each Node that is nobody's is accounted for: something shows that it is not this machine's.
5. All that has held for a good while, without a gap.

By 1, its pods can only be this cluster's. By 2 to 4, no Node of this cluster stands for it. And
Kubernetes deletes the pods of a Node that has been missing for a minute, so by 5 it has none.

A Node that is named has been drained, but that says nothing of another Node of the same machine.
So that deletion is refused while the machine may have a second Node that is live.
"""

import enum
from dataclasses import dataclass

from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.model import Instance, InstanceState

WAIT_IF_NEVER_JOINED = 60.0
"""Seconds. The autoscaler has waited for its own provision time, too."""
WAIT = 600.0
"""A guess at how long a Node that has been deleted may take to register again."""


@dataclass(frozen=True, slots=True)
class Request:
    """How a deletion names one machine."""

    node_name: str = ""
    """Empty if it gives only the id, as a person does who has chosen the machine itself."""
    is_unregistered: bool = False
    is_from_autoscaler: bool = False


@dataclass(frozen=True, slots=True)
class Evidence:
    """What is known of one machine. The default is nothing."""

    is_group_left_alone: bool = False
    is_ours: bool = False
    is_current: bool = False
    """Every Node is known, from the view or from one of the autoscaler's recent loops."""
    shows_absence: bool = False
    """The same, and there is no view that has gone stale."""
    nodes: tuple[ClusterNode, ...] = ()
    """Those that are its own, or resemble it."""
    live: tuple[ClusterNode, ...] = ()
    """Those that are or may well be its own, and that may have pods."""
    unaccounted: ClusterNode | None = None
    is_address_read: bool = False
    """Or it cannot be, or need not be since its Node is named after it."""
    absent_for: float = 0.0
    """For how many seconds it has been seen to run without a Node."""
    has_never_joined: bool = False
    """It has been followed since it was bought, and no Node has resembled it."""


class Doubt(enum.Enum):
    LEFT_ALONE = enum.auto()
    TWIN = enum.auto()
    HAS_NODE = enum.auto()
    NOT_CURRENT = enum.auto()
    NOT_OURS = enum.auto()
    UNACCOUNTED = enum.auto()
    TOO_SOON = enum.auto()

    @property
    def passes(self) -> bool:
        """Whether time alone is likely to remove it."""
        return self in (Doubt.NOT_CURRENT, Doubt.TOO_SOON)


@dataclass(frozen=True, slots=True)
class Objection:
    doubt: Doubt
    text: str
    """It follows the machine's name."""
    cure: str


_NOT_CURRENT = Objection(
    Doubt.NOT_CURRENT,
    "may have a node, and the cluster's Nodes cannot be read now",
    "Try again after the autoscaler's next loop; if the view is failing, the log says why",
)
_UNREAD = Objection(
    Doubt.NOT_CURRENT,
    "may have taken over another's Node, and its address has not been read yet",
    "Try again",
)
_BY_HAND = "If it is of no use, delete it yourself"


def objection(instance: Instance, request: Request, evidence: Evidence) -> Objection | None:
    """Why the machine must stay, or None if it may go."""
    if evidence.is_group_left_alone:
        text = "is in a group whose VMs are not known to be this cluster's"
        return Objection(Doubt.LEFT_ALONE, text, "`migscaler check` says more")
    if not request.is_unregistered:
        return _to_named(request, evidence)
    if instance.state is InstanceState.CREATING:
        # Nothing runs yet, unless a Node says otherwise. A failure is newer than any Node's state.
        return _has_node(evidence.live[0]) if evidence.live and not instance.failure else None
    return _to_unregistered(evidence)


def _to_named(request: Request, evidence: Evidence) -> Objection | None:
    if not request.node_name:
        return None
    if twin := next((each for each in evidence.live if each.name != request.node_name), None):
        text = f"also has the node {twin.name}, which has not been drained"
        return Objection(Doubt.TWIN, text, "Delete whichever of its Nodes is dead")
    if not request.is_from_autoscaler:
        return None  # A person need not wait for a loop.
    if not evidence.is_current:
        return _NOT_CURRENT  # Just after a start, a second Node would not be known yet.
    return None if evidence.is_address_read else _UNREAD


def _to_unregistered(evidence: Evidence) -> Objection | None:
    if evidence.nodes:
        return _has_node(evidence.nodes[0])
    if not evidence.shows_absence:
        return _NOT_CURRENT
    if not evidence.is_ours:
        return Objection(Doubt.NOT_OURS, "has no node here, but may be another cluster's", _BY_HAND)
    if stray := evidence.unaccounted:
        text = f"has no known node, but {stray.name} is no other VM's and may be its own"
        cure = f"Give that Node its VM's provider id. {_BY_HAND}"
        return Objection(Doubt.UNACCOUNTED, text, cure)
    wait = WAIT_IF_NEVER_JOINED if evidence.has_never_joined else WAIT
    if evidence.absent_for < wait:
        text = f"has been seen without a node for under {wait:.0f} s"
        return Objection(Doubt.TOO_SOON, text, "It can go after that")
    if not evidence.is_address_read:
        return _UNREAD
    return None


def _has_node(node: ClusterNode) -> Objection:
    text = f"is said to have no node, but {node.name} is its own, or may be"
    return Objection(Doubt.HAS_NODE, text, "`migscaler check` compares the two")
