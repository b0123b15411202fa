"""All that is known of the server at one moment. Metrics and every command draw from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, TypeVar

from cloudprovider.limits import Limits
from cloudprovider.model import FailureCause, NodeGroup
from cloudprovider.status.calls import CallStats
from cloudprovider.status.findings import Finding
from cloudprovider.status.history import Event

CloudT_co = TypeVar("CloudT_co", covariant=True)


@dataclass(frozen=True, slots=True)
class GroupStatus:
    group: NodeGroup
    """As the autoscaler hears of it."""
    limits: Limits
    failures: Mapping[FailureCause, int]
    """How many of its instances have failed so far."""
    events: Sequence[Event] = ()
    """The latest first."""
    first_seen: Mapping[str, datetime | None] = field(default_factory=dict)
    """By instance name."""


@dataclass(frozen=True, slots=True)
class FleetStatus:
    ready: bool
    groups: Mapping[str, GroupStatus]
    """By id, in order."""
    dry_run: bool = False
    last_loop: datetime | None = None


@dataclass(frozen=True, slots=True)
class PoolStatus:
    name: str
    group_ids: Sequence[str]
    size: int
    min: int
    min_in_force: int
    """The sum of its groups' minimums, whatever holds them."""
    max: int | None
    moving: str
    """What moving back is doing, if anything."""
    moves: Mapping[str, int]
    """The tries at moving back so far, by result."""
    hourly_cost: float = 0.0
    """USD an hour for the machines that its groups have now."""


def pool_key(name: str) -> str:
    """Stands for a pool where an entry's key stands for an entry."""
    return f"pool={name}"


@dataclass(frozen=True, slots=True)
class SignalStatus:
    entry: str
    """The key of its entry in `node_groups`, or of its pool."""
    name: str
    """Unique within the entry."""
    type: str
    value: float | None
    """The last reading, if any. It may be NaN or infinite. For `load`, the nodes' mean use."""
    requested: int
    """The nodes that the reading asks of all the entry's groups together, before their limits."""
    up: bool
    lapsed: bool
    age: float | None
    """Seconds since the reading was known to be right: zero while a watch keeps it current."""
    problem: str
    """A cause and its cure, safe to print. Never empty unless `up`, but may be set even so."""


@dataclass(frozen=True, slots=True)
class ReloadStatus:
    """Of one set of watched files."""

    name: str
    successes: int
    failures: int
    problem: str
    """Why the files on disk are not the ones in use."""


@dataclass(frozen=True, slots=True)
class NodeReport:
    """How one group compares with its Nodes."""

    warnings: Sequence[Finding] = ()
    details: Sequence[Finding] = ()
    """For `check` alone: what is in order, what may pass by itself, and what learning mends."""
    learned_from: str = ""
    """The name of a node that the group's template was corrected by, if any."""


@dataclass(frozen=True, slots=True)
class ClusterStatus:
    node_count: int | None
    """None until the Nodes have been read."""
    problem: str
    """Why they are not current, with the cure."""
    failures: Sequence[str]
    """What else cannot be done in the cluster, each with its cure."""
    groups: Mapping[str, NodeReport]


@dataclass(frozen=True)
class Status(Generic[CloudT_co]):
    """A command that runs without a server leaves the server's own parts empty."""

    fleet: FleetStatus
    cloud: CloudT_co
    """What the provider says of itself."""
    signals: Sequence[SignalStatus] = ()
    calls: Mapping[str, CallStats] = field(default_factory=dict)
    reloads: Sequence[ReloadStatus] = ()
    certificate_expiries: Mapping[str, datetime] = field(default_factory=dict)
    failed_handshakes: int = 0
    dropped_log_lines: int = 0
    cluster: ClusterStatus | None = None
    pools: Sequence[PoolStatus] = ()
    spent: Mapping[tuple[str, bool], float] = field(default_factory=dict)
    """USD since the start, by pool and by whether it was for spot machines."""
    ties: Mapping[str, NodeReport] = field(default_factory=dict)
    """By group id, how its machines are tied to Nodes."""

    def node_warnings(self, group_id: str) -> list[Finding]:
        reports = (self.ties, self.cluster.groups if self.cluster else {})
        return [each for some in reports if group_id in some for each in some[group_id].warnings]
