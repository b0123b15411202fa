"""The snapshot as `/status.json` gives it. The page and `migscaler why` are drawn from this alone.

Its fields are public: one may be added, but none changed or removed without a new version.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from cloudprovider.fleet import GroupStatus, PoolStatus
from cloudprovider.history import EventKind
from cloudprovider.kubernetes.units import format_resource
from cloudprovider.limits import Bound
from cloudprovider.model import Instance, InstanceState, NodeState, ObstacleKind, Taint
from cloudprovider.problems import Problem
from cloudprovider.signals.signal import SignalStatus
from cloudprovider.status.snapshot import Status


@dataclass(frozen=True, slots=True)
class Limit:
    size: int
    source: str
    """One of `limits.Source`."""
    reason: str


@dataclass(frozen=True, slots=True)
class Machine:
    name: str
    provider_id: str
    state: InstanceState
    node: NodeState
    since: datetime | None
    """When it was first seen, unless it was there before the server."""
    is_queued: bool
    failure: str
    """The cloud's code."""


@dataclass(frozen=True, slots=True)
class NextNode:
    labels: Mapping[str, str]
    taints: Sequence[Taint]
    allocatable: Mapping[str, str]
    is_known: bool


@dataclass(frozen=True, slots=True)
class Happening:
    time: datetime
    kind: EventKind
    text: str
    cure: str
    hinders_growth: bool = False


@dataclass(frozen=True, slots=True)
class Group:
    id: str
    name: str
    path: str
    entry: str
    pool: str
    priority: int
    zone: str
    machine_type: str
    is_spot: bool
    size: int
    min: Limit
    max: Limit
    notes: Sequence[str]
    node_price: float
    """USD an hour for one node."""
    hourly_cost: float = field(default=0.0, kw_only=True)
    """USD an hour for the machines that it has now."""
    obstacle: ObstacleKind | None
    obstacle_reason: str
    risk: str
    reserved: int
    next_node: NextNode
    machines: Sequence[Machine]
    trouble: Sequence[Problem]
    history: Sequence[Happening]
    """The latest first."""
    is_left_alone: bool = False
    """Its VMs are not known to be this cluster's."""


@dataclass(frozen=True, slots=True)
class Quota:
    name: str
    used: float
    limit: float


@dataclass(frozen=True, slots=True)
class CloudSummary:
    """What a provider adds."""

    trouble_by_group: Mapping[str, Sequence[Problem]] = field(default_factory=dict)
    trouble: Sequence[Problem] = ()
    quotas: Sequence[Quota] = ()


@dataclass(frozen=True, slots=True)
class Document:
    version: Literal[1]
    time: datetime
    ready: bool
    dry_run: bool
    last_loop: datetime | None
    """When the autoscaler last began a loop with this replica."""
    trouble: Sequence[Problem]
    """That of no one group."""
    pools: Sequence[PoolStatus]
    groups: Sequence[Group]
    quotas: Sequence[Quota]
    signals: Sequence[SignalStatus]


def document_of(status: Status[object], cloud: CloudSummary, now: datetime) -> Document:
    cluster, groups = status.cluster, []
    for group_id, each in status.fleet.groups.items():
        own = (*cloud.trouble_by_group.get(group_id, ()), *status.node_warnings(group_id))
        groups.append(_group(each, own))
    trouble = [*cloud.trouble, *(each for reload in status.reloads for each in reload.problems)]
    trouble += filter(None, (each.trouble for each in status.signals))
    if cluster:
        trouble += filter(None, (cluster.problem, *cluster.failures))
    return Document(
        version=1,
        time=now,
        ready=status.fleet.ready,
        dry_run=status.fleet.dry_run,
        last_loop=status.fleet.last_loop,
        trouble=trouble,
        pools=status.pools,
        groups=groups,
        quotas=cloud.quotas,
        signals=status.signals,
    )


def _group(status: GroupStatus, trouble: Sequence[Problem]) -> Group:
    group, limits = status.group, status.limits
    node, offering, obstacle = group.template, group.offering, group.obstacle
    return Group(
        id=group.id,
        name=group.name,
        path=group.path or group.name,
        entry=group.entry,
        pool=group.pool,
        priority=group.priority,
        zone=group.zone,
        machine_type=offering.machine_type if offering else "",
        is_spot=bool(offering and offering.is_spot),
        size=group.target_size,
        min=_limit(limits.minimum, limits.minimum_set_by, "min"),
        max=_limit(limits.maximum, limits.maximum_set_by, "max"),
        notes=group.notes,
        node_price=group.hourly_price,
        hourly_cost=group.hourly_cost,
        obstacle=obstacle.kind if obstacle else None,
        obstacle_reason=obstacle.reason if obstacle else "",
        risk=group.supply.risk,
        reserved=group.supply.reserved,
        next_node=NextNode(
            labels=node.labels,
            taints=node.taints,
            allocatable={name: format_resource(name, n) for name, n in node.allocatable.items()},
            is_known=not node.unschedulable,
        ),
        machines=[_machine(each, status) for each in (*group.instances, *group.set_aside)],
        trouble=trouble,
        history=[
            Happening(each.time, each.kind, str(each), each.cure, each.hinders_growth)
            for each in status.events
        ],
        is_left_alone=group.left_alone,
    )


def _limit(size: int, bound: Bound | None, key: str) -> Limit:
    if bound is None:
        return Limit(size, "configuration", f"the configured {key}")
    return Limit(size, bound.source.value, bound.reason)


def _machine(instance: Instance, status: GroupStatus) -> Machine:
    return Machine(
        name=instance.name,
        provider_id=instance.id,
        state=instance.state,
        node=instance.node,
        since=instance.waiting_since or status.first_seen.get(instance.name),
        is_queued=instance.waiting_since is not None,
        failure=instance.failure.code if instance.failure else "",
    )
