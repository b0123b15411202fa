"""A group's `template:` and `options:` blocks: the last word on its node."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, WithJsonSchema

from cloudprovider.config.schema import (
    Count,
    Duration,
    LabelKey,
    LabelValue,
    Quantity,
    Section,
    TaintText,
    from_text,
    mistake,
)
from cloudprovider.kubelet.layers import Layer, Sourced, T, Threshold, sourced, sourced_taints

_SOURCE = "configuration"
_KUBELET_RESOURCES = ("cpu", "memory", "ephemeral-storage", "pods")


def _resource_name(name: str) -> str:
    if name not in _KUBELET_RESOURCES and "/" not in name and not name.startswith("hugepages-"):
        raise ValueError(
            f"must be {', '.join(_KUBELET_RESOURCES)}, hugepages-SIZE, "
            "or a name with a domain, such as nvidia.com/gpu"
        )
    return name


def _above_zero(seconds: float) -> float:
    if not seconds:
        raise mistake("must be above zero, or every new VM counts as failed", "try 15m")
    return seconds


_ResourceName = Annotated[
    LabelKey,
    AfterValidator(_resource_name),
    WithJsonSchema(
        {
            "type": "string",
            "anyOf": [{"enum": list(_KUBELET_RESOURCES)}, {"pattern": "/|^hugepages-"}],
        }
    ),
]
_Reservable = Literal["cpu", "memory", "ephemeral-storage", "pid"]
_Signal = Literal[
    "memory.available",
    "nodefs.available",
    "nodefs.inodesFree",
    "imagefs.available",
    "imagefs.inodesFree",
    "containerfs.available",
    "containerfs.inodesFree",
    "pid.available",
]
_Fraction = Annotated[float, Field(ge=0, le=1)]


class NodeOverrides(Section):
    """What the group's nodes look like. It describes them, and changes nothing on them."""

    labels: dict[LabelKey, LabelValue] = Field(default_factory=dict)
    """Labels that the nodes register with."""
    taints: tuple[TaintText, ...] = ()
    """Taints that the nodes keep, each `key=value:Effect` or `key:Effect`."""
    remove_labels: tuple[LabelKey, ...] = ()
    """Keys of labels that are predicted, but that the real nodes lack."""
    remove_taints: tuple[LabelKey, ...] = ()
    """Keys of taints in the metadata that the nodes lose once they have started."""
    resources: dict[_ResourceName, Quantity] = Field(default_factory=dict)
    """Capacities: extended resources, huge pages, or a real figure in place of an estimate."""
    kube_reserved: dict[_Reservable, Quantity] = Field(default_factory=dict)
    """The kubelet's `kubeReserved`."""
    system_reserved: dict[_Reservable, Quantity] = Field(default_factory=dict)
    """The kubelet's `systemReserved`."""
    static_pods: dict[Literal["cpu", "memory"], Quantity] = Field(default_factory=dict)
    """What the node's static pods request in all, in place of the distribution's kube-proxy."""
    eviction_hard: dict[_Signal, Annotated[Threshold, from_text(Threshold.parse)]] = Field(
        default_factory=dict
    )
    """The kubelet's `evictionHard`, as quantities or percentages."""
    max_pods: Annotated[Count, Field(ge=1)] | None = None
    """The kubelet's `maxPods`; 110 unless the metadata says otherwise."""
    ephemeral_ssds: Count | None = None
    """How many local SSDs back ephemeral storage. 0 means that the boot disk does."""

    def layer(self) -> Layer:
        pods = {} if self.max_pods is None else {"pods": Decimal(self.max_pods)}
        return Layer(
            labels=sourced(self.labels, _SOURCE),
            taints=sourced_taints(self.taints, _SOURCE),
            remove_labels=frozenset(self.remove_labels),
            remove_taints=frozenset(self.remove_taints),
            resources=sourced(self.resources | pods, _SOURCE),
            kube_reserved=_sourced(self.kube_reserved),
            system_reserved=_sourced(self.system_reserved),
            static_pods=_sourced(self.static_pods),
            eviction_hard=_sourced(self.eviction_hard),
            ephemeral_ssds=self.ephemeral_ssds,
            boot_disk_is_ephemeral=None if self.ephemeral_ssds is None else True,
        )


class OptionOverrides(Section):
    """Autoscaler settings for this group alone. An absent one keeps the autoscaler's flag."""

    scale_down_utilization_threshold: _Fraction | None = None
    """A node whose requests are below this share of its allocatable may be removed."""
    scale_down_gpu_utilization_threshold: _Fraction | None = None
    """The same for a GPU node, which is judged by its GPUs alone."""
    scale_down_unneeded_time: Duration | None = None
    """How long a node is unneeded before it is removed."""
    scale_down_unready_time: Duration | None = None
    """How long an unready node is unneeded before it is removed."""
    max_node_provision_time: Annotated[Duration, AfterValidator(_above_zero)] | None = None
    """How long a new VM has to register as a node."""
    zero_or_max_node_scaling: bool | None = None
    """Scale only to zero or to `max`, all at once. Needs cluster-autoscaler 1.33 or later."""
    ignore_daemonsets_utilization: bool | None = None
    """Leave DaemonSet pods out of utilization. Needs cluster-autoscaler 1.33 or later."""

    def layer(self, source: str = _SOURCE) -> Layer:
        given = {name: value for name, value in self if value is not None}
        return Layer(options=sourced(given, source))


def _sourced(values: Mapping[Any, T]) -> dict[str, Sourced[T]]:
    """Widens keys that the schema limits to a few names back to any text."""
    return sourced(values, _SOURCE)
