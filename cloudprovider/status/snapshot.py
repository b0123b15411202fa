"""All that is known of the server at one moment. Metrics and every command draw from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, TypeVar

from cloudprovider.config.reloader import ReloadStatus
from cloudprovider.fleet import FleetStatus, PoolStatus
from cloudprovider.kubernetes.observation import ClusterStatus, NodeReport
from cloudprovider.problems import Problem
from cloudprovider.rpc.messages import CallStats
from cloudprovider.signals.signal import SignalStatus

CloudT_co = TypeVar("CloudT_co", covariant=True)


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
