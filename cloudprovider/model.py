"""The values that travel between the gRPC edge and a provider.

They are immutable, so any thread may read them, and they name no cloud.
"""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from cloudprovider.problems import Problem

Resources = Mapping[str, Decimal]
"""Amounts by Kubernetes resource name, in base units: cores, bytes or pieces."""
PROVISION_TIME = 900.0
"""Seconds for which the autoscaler waits for a new node, by default."""
STARTUP_TIME = 900.0
"""Likewise, for a registered node to become Ready."""
UNREADY_TIME = 1200.0
"""Likewise, before it removes a node that is unready and unneeded."""
UTILIZATION_THRESHOLD = 0.5
"""Below which it may remove a node, by default."""


class InstanceState(enum.Enum):
    RUNNING = "running"
    CREATING = "creating"
    DELETING = "deleting"


class NodeState(enum.Enum):
    """What the cluster shows of an instance's Node."""

    UNKNOWN = "unknown"
    """The server does not look at the cluster."""
    UNREAD = "unread"
    """It does, but cannot say yet."""
    ABSENT = "absent"
    STARTING = "starting"
    """It registered under 15 minutes ago, and is not Ready or still waits for its GPU."""
    READY = "ready"
    NOT_READY = "not_ready"
    UNMATCHED = "unmatched"
    """It has a Node, or may have, that the autoscaler cannot tie to it."""


class FailureCause(enum.StrEnum):
    STOCK_OUT = "stock_out"
    """The zone has no such machine, so other groups will get none either."""
    QUOTA = "quota"
    RESERVATION = "reservation"
    """The one that the group names is full."""
    OTHER = "other"


@dataclass(frozen=True, slots=True)
class CreationFailure:
    code: str
    message: str
    cause: FailureCause = FailureCause.OTHER
    cure: str = ""
    """If the cloud's words allow a better one than its cause does."""

    @property
    def out_of_resources(self) -> bool:
        return self.cause is not FailureCause.OTHER


@dataclass(frozen=True, slots=True)
class Cost:
    """What one machine costs. The default is for an instance that has none, or a stopped one."""

    hourly: float = 0.0
    """USD."""
    is_spot: bool = False
    spot_saving: float = 0.0
    """How much more an hour the same machine would cost on demand."""
    is_guess: bool = False
    """It is not known what machine this is."""
    cpus: int = 0
    """Zero if that is not known."""


@dataclass(frozen=True, slots=True)
class Instance:
    id: str
    """Spelled exactly as the provider id of its node."""
    name: str
    """The machine's name, which is the node's name up to its first dot."""
    state: InstanceState
    failure: CreationFailure | None = None
    machine_id: str = ""
    """The cloud's own provider id for the machine, where `id` is spelled in some other way."""
    zone: str = ""
    is_current: bool = False
    """It was made from the content that the group's `declaration` describes."""
    node: NodeState = NodeState.UNKNOWN
    """From the cluster, not from the provider."""
    waiting_since: datetime | None = None
    """When it was first seen in the cloud's queue for capacity, while it is there."""
    cost: Cost | None = None
    """Without it, the group's `hourly_price`, unless the instance has failed or is queued."""
    is_off: bool = False
    """It has no machine that runs or boots, whatever its `state`. It may have been stopped."""
    is_outdated: bool = False
    """It is known to be from another template than those that its group uses now."""
    origin: str | None = ""
    """Equal for those of a group's machines that boot alike. None while that is not known."""
    serial: int = 0
    """Changes when the machine is made again under the same name."""
    ordered_at: float | None = None
    """On `Clock.monotonic`, if one of this server's own increases added it."""

    @property
    def machine(self) -> str:
        """The cloud's own provider id, however `id` is spelled."""
        return self.machine_id or self.id


@dataclass(frozen=True, slots=True)
class Machine:
    """What only a read of one machine shows."""

    addresses: tuple[str, ...] = ()
    """Its internal IPv4 addresses."""
    created: datetime | None = None


@dataclass(frozen=True, slots=True)
class Taint:
    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        return (
            f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"
        )


class Certainty(enum.StrEnum):
    """What a predicted node rests on."""

    LEARNED = "learned"
    """A real node that booted from the same content."""
    READ = "read"
    """What the machine boots from, with nothing there that was not understood."""
    UNSURE = "unsure"


@dataclass(frozen=True, slots=True)
class NodeTemplate:
    """The node that a group's next machine is expected to become."""

    name: str
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    capacity: Resources
    allocatable: Resources
    unschedulable: bool = False
    certainty: Certainty = Certainty.READ


@dataclass(frozen=True, slots=True)
class Declaration:
    """Where a group's template came from, so that real Nodes can correct it."""

    content: str
    """A digest of all that its next machine boots from. It is equal across zones."""
    zone: str
    region: str
    labels: frozenset[str] = frozenset()
    """Keys of the template's labels that someone has stated, as opposed to predicted."""
    remove_labels: frozenset[str] = frozenset()
    remove_taints: frozenset[str] = frozenset()
    configured_resources: frozenset[str] = frozenset()
    """Those whose size the configuration sets or lowers. A Node cannot raise them."""
    has_one_size: bool = True
    """False if the cloud chooses among machine types."""
    is_spot: bool = False
    configured_price: float | None = None
    network: str = ""
    """Its machines' addresses mean nothing outside it."""
    doubts: tuple[Problem, ...] = ()
    """Why the template is unsure."""
    doubted: frozenset[str] = frozenset()
    """Keys of the labels and taints that an unsure reading has given it."""
    has_boot_data: bool = True
    """Without any, its image alone decides what its nodes are."""


@dataclass(frozen=True, slots=True)
class GroupOptions:
    """Autoscaler settings that one group overrides. None keeps the default; times are seconds."""

    scale_down_utilization_threshold: float | None = None
    scale_down_gpu_utilization_threshold: float | None = None
    scale_down_unneeded_time: float | None = None
    scale_down_unready_time: float | None = None
    max_node_provision_time: float | None = None
    zero_or_max_node_scaling: bool | None = None
    ignore_daemonsets_utilization: bool | None = None

    def threshold(self, *, has_gpus: bool) -> float:
        """The utilization up to which a node may be removed, under the default flags."""
        plain, gpu = (
            self.scale_down_utilization_threshold,
            self.scale_down_gpu_utilization_threshold,
        )
        return UTILIZATION_THRESHOLD if (own := gpu if has_gpus else plain) is None else own


@dataclass(frozen=True, slots=True)
class Offering:
    """What the cloud sells, and runs out of. Groups with an equal one share their stock-outs."""

    zone: str
    """The region, for a group that may use several zones."""
    machine_type: str
    is_spot: bool = False
    stock: str = ""
    """A word for machines that have a stock of their own, such as reserved ones."""
    series: str = field(default="", compare=False)
    """Its machine's family, whose sizes tend to run out together."""

    @property
    def product(self) -> str:
        return f"{self.stock} {self.machine_type}".lstrip()

    def __str__(self) -> str:
        return f"{'spot ' if self.is_spot else ''}{self.product} in {self.zone}"


@dataclass(frozen=True, slots=True)
class Supply:
    """What is known of a group's next machines before they are asked for."""

    room: int | None = None
    """The most that can be added, where that is certain. It lowers the reported maximum."""
    shortage: str = ""
    """Why there is no more `room`."""
    reserved: int = 0
    """How many can be added that are already paid for."""
    risk: str = ""
    """Why more may not come, or not last. Other groups are then tried first."""
    prepaid: int = 0
    """How many of its present machines may be in a reservation. Moving them would save nothing."""
    budget: str = ""
    """Equal for groups that share their `room`."""


@dataclass(frozen=True, slots=True)
class Unread:
    """Groups of a pool that may exist, and that cannot be put into the fleet yet."""

    pool: str
    name: str
    most: int | None
    """How many machines they may have. None if nothing bounds that."""


@dataclass(frozen=True, slots=True)
class NodeGroup:
    """One group as its cloud and its configuration have it. What is decided of it is its plan."""

    id: str
    name: str
    entry: str
    """Identifies the configuration entry that selected the group; several groups may share one."""
    min_size: int
    max_size: int
    target_size: int
    instances: tuple[Instance, ...]
    template: NodeTemplate
    options: GroupOptions = GroupOptions()
    hourly_price: float = 0.0
    """USD for one node."""
    notes: tuple[str, ...] = ()
    """Any trouble, for its debug string."""
    path: str = ""
    """A name that is unique like the id, and short enough for people and metric labels."""
    hold: str = ""
    """Why it cannot shrink now. Its size is then reported as its minimum, so no node is drained."""
    departed: tuple[str, ...] = ()
    """Ids of instances that have just left without ever becoming a node.

    The autoscaler goes on asking about those, and skips its loop if no group owns them.
    """
    declaration: Declaration | None = None
    """Without it, nothing is learned from the group's Nodes, and they are not labelled."""
    pool: str = ""
    """The name of the pool whose limits it shares."""
    priority: int = 0
    """Higher ones are grown first."""
    offering: Offering | None = None
    supply: Supply = Supply()
    preemptions: int = 0
    """How many of its machines the cloud has taken back so far."""
    unshown: int = 0
    """How many machines it may have beyond its size, for as long as it cannot be read."""
    maybe_leaving: frozenset[str] = frozenset()
    """The names of instances that a deletion of unknown outcome may have taken."""
    dearest: Cost | None = None
    """The most that its next machine may take of a budget. Without it, its template's and price."""
    base: str = ""
    """If this server makes and removes it, the id of the group that it is a copy of."""
    base_path: str = ""
    reason: str = ""
    """Why the machine of such a copy was first chosen."""
    is_paused: bool = False
    """By its entry."""

    @property
    def label(self) -> str:
        """What messages call it."""
        return self.path or self.name

    @property
    def zone(self) -> str:
        """Empty if it is not known."""
        place = self.offering or self.declaration
        return place.zone if place else self.template.labels.get("topology.kubernetes.io/zone", "")

    @property
    def doubts(self) -> tuple[Problem, ...]:
        """Why its template is unsure, for as long as it is."""
        is_unsure = self.template.certainty is Certainty.UNSURE
        return self.declaration.doubts if is_unsure and self.declaration else ()

    @property
    def costs(self) -> Mapping[str, Cost]:
        """By id, of each instance that costs something."""
        sold = self.offering or self.declaration
        usual = Cost(self.hourly_price, bool(sold and sold.is_spot))
        return {
            each.id: cost
            for each in self.instances
            if (cost := each.cost or (None if each.failure or each.waiting_since else usual))
            and cost.hourly
        }

    @property
    def hourly_cost(self) -> float:
        """USD for the machines that it has now."""
        return sum((each.hourly for each in self.costs.values()), 0.0)

    @property
    def provider_ids(self) -> tuple[str, ...]:
        """Every id for which this group is the answer to "whose node is this?"."""
        return (*(each.id for each in self.instances), *self.departed)


@dataclass(frozen=True, slots=True)
class Node:
    """A node as the autoscaler describes it. The protocol carries no capacity."""

    provider_id: str
    name: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    addresses: tuple[str, ...] = ()
    """Those that its annotations give."""
    is_leaving: bool = False
    """Likewise."""


@dataclass(frozen=True, slots=True)
class Container:
    requests: Resources = field(default_factory=dict)
    limits: Resources = field(default_factory=dict)
    sidecar: bool = False


@dataclass(frozen=True, slots=True)
class Pod:
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    overhead: Resources = field(default_factory=dict)
    pod_level: Container = Container()
