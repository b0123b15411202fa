"""The snapshot as `/status.json` gives it. The page and `migscaler why` are drawn from this alone.

Its fields are public: one may be added, but none changed or removed without a new version.
"""

import enum
import functools
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import TypeAdapter

from cloudprovider.history import Departure, EventKind, Past
from cloudprovider.kubernetes.labels import HOSTNAME_LABEL
from cloudprovider.kubernetes.resources import accelerators_in
from cloudprovider.kubernetes.units import format_resource, parse_quantity
from cloudprovider.model import (
    PROVISION_TIME,
    UTILIZATION_THRESHOLD,
    Certainty,
    Instance,
    InstanceState,
    NodeState,
    NodeTemplate,
    Taint,
)
from cloudprovider.planner.facts import FIRST_BACKOFF
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.limits import Bound, Source
from cloudprovider.planner.machines.options import Option
from cloudprovider.planner.prospects import Obstacle
from cloudprovider.problems import Problem
from cloudprovider.signals.signal import SignalStatus
from cloudprovider.status.replacing import Progress
from cloudprovider.status.snapshot import PoolStatus, Status

_TO_KEEP = "To keep it once the dry run ends, raise its group's min, or pause that"
_LOWERING_MIN: dict[str, str] = {
    Source.CONFIGURATION: "Lower min in node_groups",
    Source.PAUSE: "End the pause",
    Source.UNREAD: "Let the server reach the API server, or write `cluster: false`",
    Source.PROVIDER: "`migscaler check` has the cure",
    Source.POOL_MIN: "Lower the pool's min, or wait for its signal to fall",
    Source.SIGNAL: "Wait for the signal and its cooldown, or change the signal",
    Source.REPLACING: "Wait for the replacement to end",
    Source.DRY_RUN: "End the dry run",
    Source.MEMBERSHIP: "`migscaler check` has the cure",
}
_RAISING_MAX: dict[str, str] = {
    Source.PAUSE: "End the pause",
    Source.SUPPLY: "Have that limit raised, or add another kind of group",
    Source.POOL_MAX: "Raise max in pools",
    Source.POOL_MAX_CPUS: "Raise max_cpus in pools",
    Source.POOL_MAX_COST: "Raise max_cost in pools",
    Source.TRIAL: "Wait for its first VM",
    Source.MACHINES: "",
    Source.OUTDATED: "New nodes come from its base, or from a newer copy",
    Source.UNREAD: "Wait, or see why with `migscaler check`",
    Source.UNREMOVABLE: "The log's audit lines say why they cannot be removed",
    Source.MEMBERSHIP: "`migscaler check` has the cure",
}


@dataclass(frozen=True, slots=True)
class Limit:
    size: int
    source: str
    """One of `limits.Source`."""
    reason: str


class MachineState(enum.StrEnum):
    RUNNING = "running"
    CREATING = "creating"
    DELETING = "deleting"
    STOPPED = "stopped"


@dataclass(frozen=True, slots=True)
class MachineStatus:
    name: str
    provider_id: str
    state: MachineState
    node: NodeState
    since: datetime | None
    """When it was first seen, unless it was there before the server."""
    is_queued: bool
    failure: str
    """The cloud's code."""
    is_outdated: bool = False
    """Its template is not its group's now, or its base's."""


@dataclass(frozen=True, slots=True)
class NextNode:
    labels: Mapping[str, str]
    taints: Sequence[Taint]
    allocatable: Mapping[str, str]
    is_known: bool
    doubted: Sequence[str] = ()
    """Keys of the labels and taints that an unsure reading has given it."""

    def as_template(self) -> NodeTemplate:
        sizes = {name: parse_quantity(text) for name, text in self.allocatable.items()}
        return NodeTemplate("", self.labels, tuple(self.taints), sizes, sizes, not self.is_known)


@dataclass(frozen=True, slots=True)
class Copy:
    """A group that migscaler could make from a base."""

    machine: str
    price: float
    """USD an hour for one node."""
    has_room: bool
    labels: Mapping[str, str | None]
    """Those that differ from the base's next node's. None for one that it lacks."""
    taints: Sequence[Taint]
    allocatable: Mapping[str, str]

    def next_node(self, base: NextNode) -> NextNode:
        labels = {k: v for k, v in {**base.labels, **self.labels}.items() if v is not None}
        return NextNode(labels, self.taints, self.allocatable, is_known=True)


@dataclass(frozen=True, slots=True)
class GroupEvent:
    time: datetime
    kind: EventKind
    text: str
    cure: str
    hinders_growth: bool = False
    is_growth: bool = False
    since: datetime | None = None
    """If it has been repeated, its first time. `time` is then its last."""


@dataclass(frozen=True, slots=True)
class GroupStatus:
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
    obstacle: Obstacle | None
    obstacle_reason: str
    risk: str
    reserved: int
    next_node: NextNode
    machines: Sequence[MachineStatus]
    trouble: Sequence[Problem]
    history: Sequence[GroupEvent]
    """The latest first."""
    is_left_alone: bool = False
    """Its VMs are not known to be this cluster's."""
    obstacle_cure: str = ""
    remarks: Sequence[str] = ()
    """Its risk, and the notes that add something to the reasons for `min` and `max`."""
    provision_time: float = PROVISION_TIME
    """Seconds for which the autoscaler waits for one of its nodes."""
    prediction: Certainty = Certainty.READ
    doubts: Sequence[str] = ()
    """Why it is unsure."""
    trial: str = ""
    """What is said of a VM that is wanted or starting here, to learn its node."""
    base: str = ""
    """If migscaler makes and removes it, the name of the group that it is a copy of."""
    choice: str = ""
    """Why its machine is on offer, or else why it was first chosen."""
    copies: Sequence[Copy] = ()
    """Those that do not exist."""
    threshold: float = UTILIZATION_THRESHOLD
    """The share of a node that its pods may request, for it still to be removed."""
    ignores_daemon_sets: bool = False
    """In that share."""

    @property
    def running(self) -> int:
        return sum(each.state is MachineState.RUNNING for each in self.machines)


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
    is_partial: bool = False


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
    groups: Sequence[GroupStatus]
    quotas: Sequence[Quota]
    signals: Sequence[SignalStatus]
    backoff: float = FIRST_BACKOFF
    """Seconds for which a group that got no VM is passed over at first."""
    replacing: Sequence[Progress] = ()
    deleted: Sequence[Departure] = ()
    """The latest first."""
    would_delete: Sequence[Problem] = ()
    """In a dry run. Each has a VM's name as its subject."""
    is_partial: bool = False
    """Some groups have not been read."""
    namespace: str = ""
    """Of its ConfigMaps. Empty without the view."""


def document_of(status: Status[object], cloud: CloudSummary, now: datetime) -> Document:
    cluster, plan, groups = status.cluster, status.plan, []
    copies = defaultdict[str, list[Option]](list)
    for option in plan.memory.choices.options.all if plan.facts.waiting else ():
        if option.group.id not in plan.groups:
            copies[option.group.base].append(option)
    for key, each in plan.groups.items():
        own = [*cloud.trouble_by_group.get(key, ()), *status.node_warnings(key)]
        own += plan.problems.get(key, ())
        outdated = {instance.name for instance in plan.facts.outdated(each.group)}
        groups.append(_group(each, status.histories.get(key, Past()), own, copies[key], outdated))
    trouble = [*cloud.trouble, *(each for reload in status.reloads for each in reload.problems)]
    trouble += filter(None, (each.trouble for each in status.signals))
    trouble += (problem for each in status.replacing for problem in each.problems())
    if cluster:
        trouble += filter(None, (cluster.problem, *cluster.failures))
    return Document(
        version=1,
        time=now,
        ready=plan.facts.is_ready,
        dry_run=plan.facts.dry_run,
        last_loop=status.last_loop,
        trouble=trouble,
        pools=status.pools,
        groups=groups,
        quotas=cloud.quotas,
        signals=status.signals,
        backoff=plan.facts.first_backoff,
        replacing=status.replacing,
        deleted=status.departures,
        would_delete=[
            Problem(name, f"would probably be deleted, since {why}", _TO_KEEP, code="would_delete")
            for name, _, why in plan.memory.preview.vms.values()
        ],
        is_partial=cloud.is_partial or not plan.facts.is_ready,
        namespace=cluster.namespace if cluster else "",
    )


def _group(
    plan: GroupPlan,
    past: Past,
    trouble: Sequence[Problem],
    copies: Sequence[Option],
    outdated: Collection[str],
) -> GroupStatus:
    group, limits, prospects = plan.group, plan.limits, plan.prospects
    node, offering, obstacle = group.template, group.offering, prospects.obstacle
    return GroupStatus(
        id=group.id,
        name=group.name,
        path=group.label,
        entry=group.entry,
        pool=group.pool,
        priority=group.priority,
        zone=group.zone,
        machine_type=offering.machine_type if offering else "",
        is_spot=bool(offering and offering.is_spot),
        size=limits.size,
        min=_limit(limits.minimum, limits.minimum_set_by, "min"),
        max=_limit(limits.maximum, limits.maximum_set_by, "max"),
        notes=plan.notes,
        node_price=prospects.price,
        hourly_cost=group.hourly_cost,
        obstacle=Obstacle(obstacle.code) if obstacle else None,
        obstacle_reason=obstacle.text if obstacle else "",
        risk=prospects.risk,
        reserved=prospects.reserved,
        next_node=NextNode(
            labels=node.labels,
            taints=node.taints,
            allocatable=_quantities(node),
            is_known=not node.unschedulable,
            doubted=sorted(group.declaration.doubted) if group.doubts and group.declaration else (),
        ),
        machines=[_machine(each, past, outdated) for each in group.instances],
        trouble=trouble,
        history=[
            GroupEvent(e.time, e.kind, str(e), e.cure, e.hinders_growth, e.is_growth, e.since)
            for e in past.events
        ],
        is_left_alone=plan.is_left_alone,
        obstacle_cure=obstacle.cure if obstacle else "",
        remarks=plan.remarks,
        provision_time=plan.health.provision_time,
        prediction=node.certainty,
        doubts=[each.text for each in group.doubts],
        trial=plan.trial,
        base=group.base.rpartition("/")[2],
        choice=plan.choice or group.reason,
        copies=[_copy(each, node) for each in copies],
        threshold=plan.options.threshold(has_gpus=bool(accelerators_in(node.allocatable))),
        ignores_daemon_sets=bool(plan.options.ignore_daemonsets_utilization),
    )


def _copy(option: Option, base: NodeTemplate) -> Copy:
    group, node = option.group, option.group.template
    labels = {
        key: node.labels.get(key)
        for key in sorted({*base.labels, *node.labels} - {HOSTNAME_LABEL})
        if node.labels.get(key) != base.labels.get(key)
    }
    machine, has_room = str(group.offering), bool(option.room)
    return Copy(machine, group.hourly_price, has_room, labels, node.taints, _quantities(node))


def _quantities(node: NodeTemplate) -> dict[str, str]:
    return {name: format_resource(name, amount) for name, amount in node.allocatable.items()}


def _limit(size: int, bound: Bound | None, key: str) -> Limit:
    if bound is None:
        return Limit(size, "configuration", f"the configured {key}")
    return Limit(size, bound.source.value, bound.reason)


def _machine(instance: Instance, past: Past, outdated: Collection[str]) -> MachineStatus:
    is_stopped = instance.is_off and instance.state is InstanceState.RUNNING
    return MachineStatus(
        name=instance.name,
        provider_id=instance.id,
        state=MachineState.STOPPED if is_stopped else MachineState(instance.state.value),
        node=instance.node,
        since=instance.waiting_since or past.first_seen.get(instance.name),
        is_queued=instance.waiting_since is not None,
        failure=instance.failure.code if instance.failure else "",
        is_outdated=instance.name in outdated,
    )


def cure_for_min(limit: Limit) -> str:
    return _LOWERING_MIN.get(limit.source, "")


def cure_for_max(group: GroupStatus) -> str:
    """The provider knows best what limits the supply."""
    own = (each.cure for each in group.trouble if each.code == group.max.source == Source.SUPPLY)
    return next(own, "") or _RAISING_MAX.get(group.max.source, "Raise max in node_groups")


def encode(document: Document) -> bytes:
    """A number that JSON lacks, such as NaN, becomes null."""
    return _adapter().dump_json(document)


def decode(data: bytes) -> Document:
    """Raises ValueError. Fields that a later release has added are left out."""
    return _adapter().validate_json(data)


@functools.cache
def _adapter() -> TypeAdapter[Document]:
    return TypeAdapter(Document)
