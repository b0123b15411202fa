"""All that is known of the server at one moment. Metrics and every command draw from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, TypeVar

from cloudprovider.config.reloader import ReloadStatus
from cloudprovider.history import Event
from cloudprovider.kubernetes.observation import ClusterStatus, NodeReport
from cloudprovider.limits import Limits
from cloudprovider.model import FailureCause, NodeGroup
from cloudprovider.problems import Problem
from cloudprovider.rpc.messages import CallStats
from cloudprovider.signals.signal import SignalStatus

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

    def node_warnings(self, group_id: str) -> list[Problem]:
        reports = (self.ties, self.cluster.groups if self.cluster else {})
        return [each for some in reports if group_id in some for each in some[group_id].warnings]
