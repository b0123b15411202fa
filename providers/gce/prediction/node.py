"""Lays the sources over one another, and makes the Node and its explanation from the result."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from cloudprovider.kubernetes.units import GIB
from cloudprovider.model import GroupOptions, NodeTemplate, Taint
from providers.gce.model.names import region_of
from providers.gce.model.resources import METADATA_KEYS, Hardware, Mig, VmSpec
from providers.gce.prediction import allocatable, capacity, metadata
from providers.gce.prediction.overrides import NodeOverrides, OptionOverrides
from providers.gce.prediction.settings import ARCH_LABEL, OS_LABEL, Settings, Sourced, Step
from providers.gce.prediction.vms import Vm, possible_vms

DEFAULT_GPU_LABEL = "cloud.google.com/gke-accelerator"

_HOSTNAME_LABEL = "kubernetes.io/hostname"
_ZONE_LABEL = "topology.kubernetes.io/zone"
_DISK_ZONE_LABEL = "topology.gke.io/zone"  # The persistent disk driver's volumes select on it.


@dataclass(frozen=True, slots=True)
class Prediction:
    node: NodeTemplate
    options: GroupOptions
    hardware: Hardware
    """With instance flexibility, that of the smallest machine."""
    warnings: tuple[str, ...]
    """Each gives a cause and a cure, and quotes no metadata."""
    explanation: tuple[Step, ...]
    """Where each value came from, and the sums from the machine down to allocatable."""


def predict(
    spec: VmSpec, overrides: NodeOverrides, options: OptionOverrides, gpu_label: str
) -> Prediction:
    """The node that the MIG's next VM becomes. No metadata makes it raise."""
    mig, settings = spec.mig, Settings()
    metadata.lay_over(settings, {**spec.template.metadata, **mig.metadata})
    vms = possible_vms(spec, claims_arm=settings.claims_arm)
    _correct_architecture(settings, vms[0])
    overrides.lay_over(settings)
    options.lay_over(settings)

    labels = _place_labels(mig, settings) | _machine_labels(vms, gpu_label, settings)
    labels |= settings.labels
    settings.labels = {k: labels[k] for k in sorted(labels) if k not in overrides.remove_labels}
    budgets = allocatable.budgets(capacity.estimate(vms, settings), settings)
    return Prediction(
        node=NodeTemplate(
            name=_node_name(mig),
            labels={key: label.value for key, label in settings.labels.items()},
            taints=tuple(taint.value for taint in settings.taints.values()),
            capacity={budget.name: budget.capacity for budget in budgets},
            allocatable={budget.name: budget.allocatable for budget in budgets},
        ),
        options=GroupOptions(**{name: each.value for name, each in settings.options.items()}),
        hardware=vms[0].hardware,
        warnings=tuple(settings.warnings),
        explanation=(
            *_machine_steps(spec, vms),
            *(step for budget in budgets for step in budget.steps()),
            *_setting_steps(settings),
        ),
    )


def unschedulable_node(mig: Mig) -> NodeTemplate:
    """A stand-in for a node that cannot be predicted; an error would stop all groups growing.

    A pod can tolerate a cordon, but none fits a node with room for no pods. CPU and memory are
    not zero, because the autoscaler divides by them.
    """
    resources = {"cpu": Decimal(1), "memory": Decimal(GIB), "pods": Decimal(0)}
    return NodeTemplate(
        name=_node_name(mig),
        labels={key: label.value for key, label in _place_labels(mig, Settings()).items()},
        taints=(Taint("node.kubernetes.io/unschedulable", "", "NoSchedule"),),
        capacity=resources,
        allocatable=resources,
        unschedulable=True,
    )


def _node_name(mig: Mig) -> str:
    """Fits a label's 63 characters, and differs between namesakes in other zones or projects."""
    return f"{mig.ref.name[:45]}-template-{hashlib.sha256(mig.ref.id.encode()).hexdigest()[:8]}"


def _place_labels(mig: Mig, settings: Settings) -> dict[str, Sourced[str]]:
    # Nobody knows the zone of a multi-zone MIG's next VM. Without the label, no pod with a zonal
    # spread constraint would ever wake the group. A wrong guess costs a spare VM and then mends
    # itself, because the autoscaler prefers a real node to this one.
    source = f"a guess: the first of the MIG's {len(mig.zones)} zones" if mig.zones[1:] else "MIG"
    zone = settings.labels.get(_ZONE_LABEL) or Sourced(mig.zones[0], source)
    return {
        _HOSTNAME_LABEL: Sourced(_node_name(mig), "made from the MIG's name"),
        "topology.kubernetes.io/region": Sourced(region_of(mig.ref.location), "MIG"),
        _ZONE_LABEL: zone,
        _DISK_ZONE_LABEL: zone,
    }


def _correct_architecture(settings: Settings, vm: Vm) -> None:
    """The one matter on which the machine outranks the metadata."""
    architecture = Sourced(vm.machine.architecture, "machine type")
    settings.labels[ARCH_LABEL] = architecture
    if f"beta.{ARCH_LABEL}" in settings.labels:
        settings.labels[f"beta.{ARCH_LABEL}"] = architecture


def _machine_labels(
    vms: Sequence[Vm], gpu_label: str, settings: Settings
) -> dict[str, Sourced[str]]:
    smallest = vms[0]
    if len({(vm.machine.architecture, vm.gpus and vm.gpus.type) for vm in vms}) > 1:
        settings.warn(
            "the MIG's machine types differ in architecture or GPU type, so a pod that needs one "
            "may get another; give each kind a MIG of its own"
        )
    labels = {
        "node.kubernetes.io/instance-type": Sourced(smallest.machine.name, "machine type"),
        OS_LABEL: Sourced("linux", "default"),
    }
    if settings.distribution.startswith("windows"):
        labels[OS_LABEL] = Sourced("windows", "kube-env os_distribution")
    elif smallest.distribution == "windows":
        labels[OS_LABEL] = Sourced("windows", "name of the boot image")
    if gpu_label and smallest.gpus and all(vm.gpus for vm in vms):
        labels[gpu_label] = Sourced(smallest.gpus.type, "GPU type")
    return labels


def _machine_steps(spec: VmSpec, vms: Sequence[Vm]) -> Iterator[Step]:
    source = f"instance template {spec.template.name}"
    flexible = f"instance flexibility: the smallest of {len(vms)}"
    yield Step("machine type", vms[0].machine.name, flexible if spec.mig.selections else source)
    yield Step("provisioning", "spot" if spec.template.spot else "standard", source)
    for item in METADATA_KEYS:
        if item in spec.mig.metadata:
            yield Step("metadata", item, "the MIG's all-instances config")
        elif item in spec.template.metadata:
            yield Step("metadata", item, source)


def _setting_steps(settings: Settings) -> Iterator[Step]:
    for key, label in settings.labels.items():
        yield Step(f"label {key}", label.value, label.source)
    for (key, effect), taint in settings.taints.items():
        yield Step(f"taint {key}", f"{taint.value.value}:{effect}".lstrip(":"), taint.source)
    for name, option in settings.options.items():
        value = str(option.value).lower()
        shown = value.removesuffix(".0") + "s" if name.endswith("_time") else value
        yield Step(f"option {name}", shown, option.source)
