"""The messages between the main process and the front.

They arrive in order. That is why a read shows every acknowledged change: a group's new `Replies`
are sent before the change's `Outcome`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cloudprovider.model import GroupOptions, NodeState

LATENCY_BUCKETS = (0.0001, 0.001, 0.01, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0)


@dataclass(slots=True)
class CallStats:
    """One method's calls so far."""

    failures: dict[str, int] = field(default_factory=dict)
    buckets: list[int] = field(default_factory=lambda: [0] * (len(LATENCY_BUCKETS) + 1))
    seconds: float = 0.0


@dataclass(frozen=True, slots=True)
class Credentials:
    chain: bytes
    key: bytes = field(repr=False)
    authorities: bytes
    allowed_clients: frozenset[str]


@dataclass(frozen=True, slots=True)
class Start:
    """The first message to the front."""

    address: str
    credentials: Credentials | None
    gpu_label: str
    gpu_types: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Replies:
    """One group's encoded reply to each read."""

    group_id: str
    group: bytes
    """A NodeGroup as field 1: NodeGroupForNode's reply, and one item of NodeGroups'."""
    target_size: bytes
    nodes: bytes
    template: bytes
    size: int
    min_size: int
    max_size: int
    options: GroupOptions | None
    provider_ids: tuple[str, ...]
    disowned: frozenset[str]
    """Names of Nodes that are in no group, although they have one of those ids."""
    node_states: frozenset[NodeState]
    """Those that its machines are in. Empty for a group without options."""
    needing_gpu_label: frozenset[str] = frozenset()
    """The provider ids of the nodes that should come with the GPU label."""
    leaving: "Replies | None" = None
    """For the group of its leaving nodes, while it has any."""


@dataclass(frozen=True, slots=True)
class Removed:
    group_id: str


@dataclass(frozen=True, slots=True)
class Ready:
    """Every group has been sent. The front sends it back once it answers reads."""


@dataclass(frozen=True, slots=True)
class Stop:
    """Finish the calls in flight and exit."""


@dataclass(frozen=True, slots=True)
class Call:
    """A call that the front cannot answer by itself."""

    number: int
    method: str
    request: bytes
    deadline: float
    """On the monotonic clock, which the two processes share."""
    caller: str
    is_from_autoscaler: bool = False
    was_listed: bool = False
    """For an increase: it fits under the maximum that NodeGroups gave in the present loop."""


@dataclass(frozen=True, slots=True)
class Outcome:
    number: int
    code: str = "OK"
    reply: bytes = b""
    message: str = ""
    changed: str = ""
    """The id of the group that the call has changed."""


@dataclass(frozen=True, slots=True)
class LoopBegan:
    """The autoscaler called Refresh."""

    provision_time: float | None = None
    """Its own, as an earlier loop has shown it."""


@dataclass(frozen=True, slots=True)
class MissingGpuLabel:
    """The first node of a GPU group that was seen without the GPU label."""

    group_id: str
    name: str


@dataclass(frozen=True, slots=True)
class StatsRequest:
    """Asks for `Stats`."""


@dataclass(frozen=True, slots=True)
class Stats:
    by_method: Mapping[str, CallStats]
