"""All that is known of the server at one moment. Metrics and every command draw from it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Generic, TypeVar

from cloudprovider.config.reloader import ReloadStatus
from cloudprovider.history import Departure, Past
from cloudprovider.kubernetes.observation import ClusterStatus, NodeReport
from cloudprovider.model import NodeGroup
from cloudprovider.planner.facts import Pool
from cloudprovider.planner.plan import Plan
from cloudprovider.planner.replacing.executor import Result
from cloudprovider.planner.room import free_in
from cloudprovider.problems import Level, Problem
from cloudprovider.rpc.messages import CallStats
from cloudprovider.signals.signal import SignalStatus
from cloudprovider.status.replacing import Progress, progress_in

CloudT_co = TypeVar("CloudT_co", covariant=True)


def doubts_about(group: NodeGroup) -> list[Problem]:
    return [each.about(group.label, Level.WARNING) for each in group.doubts]


@dataclass(frozen=True, slots=True)
class Budget:
    key: str
    """`max_cpus` or `max_cost`."""
    used: float | None
    """None if that is not known."""
    limit: float

    def __str__(self) -> str:
        used = "An unknown part" if self.used is None else f"{round(self.used, 2):g}"
        return f"{used} of its {self.key} of {self.limit:g} is used"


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
    """How replacing its nodes is going, if any is due."""
    moves: Mapping[str, int]
    """The nodes that it has tried to replace so far, by result."""
    hourly_cost: float = 0.0
    """USD an hour for the machines that its groups have now."""
    budgets: Sequence[Budget] = ()


@dataclass(frozen=True)
class Status(Generic[CloudT_co]):
    """A command that runs without a server leaves the server's own parts empty."""

    plan: Plan
    cloud: CloudT_co
    """What the provider says of itself."""
    signals: Sequence[SignalStatus] = ()
    calls: Mapping[str, CallStats] = field(default_factory=dict)
    reloads: Sequence[ReloadStatus] = ()
    certificate_expiries: Mapping[str, datetime] = field(default_factory=dict)
    failed_handshakes: int = 0
    dropped_log_lines: int = 0
    cluster: ClusterStatus | None = None
    histories: Mapping[str, Past] = field(default_factory=dict)
    """By group id."""
    last_loop: datetime | None = None
    spent: Mapping[tuple[str, bool], float] = field(default_factory=dict)
    """USD since the start, by pool and by whether it was for spot machines."""
    ties: Mapping[str, NodeReport] = field(default_factory=dict)
    """By group id, how its machines are tied to Nodes."""
    departures: Sequence[Departure] = ()

    @cached_property
    def pools(self) -> list[PoolStatus]:
        return [self._of_pool(pool) for pool in self.plan.facts.pools.values()]

    @cached_property
    def replacing(self) -> list[Progress]:
        return progress_in(self.plan)

    def node_warnings(self, group_id: str) -> list[Problem]:
        reports = (self.ties, self.cluster.groups if self.cluster else {})
        found = [each for some in reports if group_id in some for each in some[group_id].warnings]
        plan = self.plan.groups.get(group_id)
        return [*found, *doubts_about(plan.group)] if plan else found

    def _of_pool(self, pool: Pool) -> PoolStatus:
        groups = [each for each in self.plan.groups.values() if each.group.pool == pool.name]
        free = free_in(pool, [each.group for each in groups], self.plan.facts.unread).free
        replacing, moves = self.plan.memory.replacing.get(pool.name), dict.fromkeys(Result, 0)
        for (_, result), count in replacing.results.items() if replacing else ():
            moves[result] += count
        return PoolStatus(
            name=pool.name,
            group_ids=[each.group.id for each in groups],
            size=sum(each.limits.size for each in groups),
            min=pool.min,
            min_in_force=sum(each.limits.minimum for each in groups),
            max=pool.max,
            moving=next((each.summary for each in self.replacing if each.pool == pool.name), ""),
            moves={key.value: count for key, count in moves.items()} if replacing else {},
            hourly_cost=sum(each.group.hourly_cost for each in groups),
            budgets=[
                Budget(key, limit - free[key] if free[key] > -math.inf else None, limit)
                for key, limit in pool.caps.items()
                if key != "max"
            ],
        )
