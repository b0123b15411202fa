"""Lays the sources over one another, and makes the Node and its explanation from the result."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from cloudprovider.kubelet import allocatable, entries
from cloudprovider.kubelet.allocatable import Step, setting_steps
from cloudprovider.kubelet.distributions import rancher
from cloudprovider.kubelet.distributions.settings import BootSettings
from cloudprovider.kubelet.layers import (
    ARCH_LABEL,
    KUBELET_DEFAULTS,
    OS_LABEL,
    Layer,
    Sourced,
    merge,
)
from cloudprovider.kubelet.overrides import NodeOverrides, OptionOverrides
from cloudprovider.kubernetes.labels import HOSTNAME_LABEL, TYPE_LABEL, ZONE_LABEL
from cloudprovider.kubernetes.units import GIB
from cloudprovider.model import Certainty, Declaration, GroupOptions, NodeTemplate, Taint
from cloudprovider.problems import Problem
from providers.gce.model.names import GCE_IDS, ProviderIdFormat, region_of
from providers.gce.model.resources import BOOT_KEYS, METADATA_KEYS, Hardware, Mig, VmSpec
from providers.gce.prediction import accelerators, capacity, metadata, systems
from providers.gce.prediction.vms import Vm, possible_vms

DEFAULT_GPU_LABEL = "cloud.google.com/gke-accelerator"
DISK_ZONE_LABEL = "topology.gke.io/zone"  # The persistent disk driver's volumes select on it.

_REGION_LABEL = "topology.kubernetes.io/region"
_OLD_NAMES = {
    ARCH_LABEL: f"beta.{ARCH_LABEL}",
    OS_LABEL: f"beta.{OS_LABEL}",
    TYPE_LABEL: "beta.kubernetes.io/instance-type",
    ZONE_LABEL: "failure-domain.beta.kubernetes.io/zone",
    _REGION_LABEL: "failure-domain.beta.kubernetes.io/region",
}


@dataclass(frozen=True, slots=True)
class Prediction:
    node: NodeTemplate
    options: GroupOptions
    hardware: Hardware
    """With instance flexibility, that of the smallest machine."""
    warnings: tuple[Problem, ...]
    """None quotes any metadata."""
    explanation: tuple[Step, ...]
    """Where each value came from, and the sums from the machine down to allocatable."""
    declaration: Declaration


def predict(
    spec: VmSpec,
    overrides: NodeOverrides,
    options: OptionOverrides,
    gpu_label: str,
    id_format: ProviderIdFormat = GCE_IDS,
) -> Prediction:
    """The node that the MIG's next VM becomes. No metadata makes it raise."""
    mig = spec.mig
    boot = metadata.read(spec)
    declared, configured = boot.stated, overrides.layer()
    defaults = allocatable.without_allowed_pods(boot.defaults, declared, configured)
    vms = possible_vms(spec, claims_arm=declared.architecture == "arm64")
    declared = merge(declared, _package_layer(boot, vms[0]))
    zone = configured.labels.get(ZONE_LABEL) or declared.labels.get(ZONE_LABEL)
    settings = merge(
        KUBELET_DEFAULTS,
        _place_layer(mig, zone),
        _machine_layer(vms, gpu_label, declared),
        _controller_layer(boot, id_format),
        defaults,
        declared,
        _architecture_layer(vms, declared),
        configured,
        options.layer(),
    )
    settings = _with_beta_labels(settings)
    resources = allocatable.breakdowns(capacity.estimate(vms, settings), settings)
    warnings = (
        *settings.warnings,
        *capacity.warnings(vms, settings),
        *accelerators.warnings(vms, settings),
        *(warning for resource in resources for warning in resource.warnings),
    )
    return Prediction(
        node=NodeTemplate(
            name=_node_name(mig),
            labels={key: label.value for key, label in sorted(settings.labels.items())},
            taints=tuple(taint.value for taint in settings.taints.values()),
            capacity={resource.name: resource.capacity for resource in resources},
            allocatable={resource.name: resource.allocatable for resource in resources},
            certainty=Certainty.UNSURE if declared.warnings else Certainty.READ,
        ),
        options=GroupOptions(**{name: each.value for name, each in settings.options.items()}),
        hardware=vms[0].hardware,
        warnings=tuple(dict.fromkeys(warnings)),
        explanation=(
            *_machine_steps(spec, vms, boot),
            *(step for resource in resources for step in resource.steps()),
            *setting_steps(settings),
        ),
        declaration=_declaration(spec, vms, declared, configured, defaults),
    )


def _declaration(
    spec: VmSpec, vms: Sequence[Vm], declared: Layer, configured: Layer, defaults: Layer
) -> Declaration:
    mig = spec.mig
    content = hashlib.sha256(f"{spec.template.digest} {mig.overrides_digest}".encode())
    doubted = _keys(declared) - _keys(configured) if declared.warnings else frozenset()
    return Declaration(
        content=content.hexdigest()[:32],
        zone=mig.zones[0],
        region=region_of(mig.ref.location),
        labels=frozenset(merge(declared, configured).labels) - doubted,
        remove_labels=configured.remove_labels,
        remove_taints=configured.remove_taints,
        # A Node's allocatable does not show its static pods, so it must not undo them either.
        configured_resources=allocatable.resources_set_by(configured).union(defaults.static_pods),
        has_one_size=len(vms) == 1,
        is_spot=spec.template.spot,
        doubts=declared.warnings,
        doubted=doubted,
        has_boot_data=any((spec.template.boot, spec.template.metadata, mig.boot, mig.metadata)),
    )


def _keys(layer: Layer) -> frozenset[str]:
    return frozenset((*layer.labels, *(key for key, _ in layer.taints)))


def unschedulable_node(mig: Mig) -> NodeTemplate:
    """A stand-in for a node that cannot be predicted; an error would stop all groups growing.

    A pod can tolerate a cordon, but none fits a node with room for no pods. CPU and memory are
    not zero, because the autoscaler divides by them.
    """
    resources = {"cpu": Decimal(1), "memory": Decimal(GIB), "pods": Decimal(0)}
    return NodeTemplate(
        name=_node_name(mig),
        labels={key: label.value for key, label in _place_layer(mig).labels.items()},
        taints=(Taint("node.kubernetes.io/unschedulable", "", "NoSchedule"),),
        capacity=resources,
        allocatable=resources,
        unschedulable=True,
        certainty=Certainty.UNSURE,
    )


def _node_name(mig: Mig) -> str:
    """Fits a label's 63 characters, and differs between namesakes in other zones or projects."""
    return f"{mig.ref.name[:45]}-template-{hashlib.sha256(mig.ref.id.encode()).hexdigest()[:8]}"


def _place_layer(mig: Mig, stated_zone: Sourced[str] | None = None) -> Layer:
    # Nobody knows the zone of a multi-zone MIG's next VM. Without the label, no pod with a zonal
    # spread constraint would ever wake the group. A wrong guess costs one spare VM, since the
    # autoscaler then copies that real node instead of this one.
    source = f"a guess: the first of the MIG's {len(mig.zones)} zones" if mig.zones[1:] else "MIG"
    zone = stated_zone or Sourced(mig.zones[0], source)
    labels = {
        HOSTNAME_LABEL: Sourced(_node_name(mig), "made from the MIG's name"),
        _REGION_LABEL: Sourced(region_of(mig.ref.location), "MIG"),
        ZONE_LABEL: zone,
        DISK_ZONE_LABEL: zone,
    }
    return Layer(labels=labels)


def _controller_layer(boot: BootSettings, id_format: ProviderIdFormat) -> Layer:
    """k3s' and RKE2's own cloud controllers know nothing of the machine or its place.

    The disk driver's zone label stays: that driver sets it, and without it no pod asks for it.
    """
    scheme = id_format.pattern.partition("://")[0]
    if scheme in rancher.NAMES:
        name = Sourced(scheme, f"the cloud controller of {scheme}, by gce.provider_id")
    elif boot.own_controller and not boot.has_external_controller:
        name = Sourced(boot.own_controller, f"the cloud controller of {boot.own_controller}")
    else:
        return Layer()
    lacking = frozenset(k for key in (ZONE_LABEL, _REGION_LABEL) for k in (key, _OLD_NAMES[key]))
    return Layer(labels={TYPE_LABEL: name}, remove_labels=lacking)


def _package_layer(boot: BootSettings, vm: Vm) -> Layer:
    own = vm.system.package_format if vm.system else ""
    if not (own and boot.package_format) or own == boot.package_format:
        return Layer()
    return entries.unsure("the kubelet's flags", "this system's packages read another file")


def _with_beta_labels(settings: Layer) -> Layer:
    """The kubelet and cloud controllers still set these, and old charts still select on them."""
    beta = {
        old: Sourced(settings.labels[key].value, f"the same as {key}")
        for key, old in _OLD_NAMES.items()
        if key in settings.labels and old not in settings.remove_labels
    }
    return replace(settings, labels={**beta, **settings.labels})


def _architecture_layer(vms: Sequence[Vm], declared: Layer) -> Layer:
    """The one matter on which the machine outranks the metadata."""
    architecture = Sourced(vms[0].machine.architecture, "machine type")
    labels = {ARCH_LABEL: architecture}
    if f"beta.{ARCH_LABEL}" in declared.labels:
        labels[f"beta.{ARCH_LABEL}"] = architecture
    if len({(vm.machine.architecture, vm.gpus and vm.gpus.type) for vm in vms}) == 1:
        return Layer(labels=labels)
    text = (
        "the MIG's machine types differ in architecture or GPU type, so a pod that needs one "
        "may get another"
    )
    warning = Problem("", text, "give each kind a MIG of its own", code="mixed_machines")
    return Layer(labels=labels, warnings=(warning,))


def _machine_layer(vms: Sequence[Vm], gpu_label: str, declared: Layer) -> Layer:
    smallest = vms[0]
    labels = {
        TYPE_LABEL: Sourced(smallest.machine.name, "machine type"),
        OS_LABEL: Sourced("linux", "default"),
    }
    if (declared.os_distribution or "").startswith("windows"):
        labels[OS_LABEL] = Sourced("windows", "kube-env os_distribution")
    elif smallest.system is systems.WINDOWS:
        labels[OS_LABEL] = Sourced("windows", "the boot disk's features, licence or image")
    if gpu_label and smallest.gpus and all(vm.gpus for vm in vms):
        labels[gpu_label] = Sourced(smallest.gpus.type, "GPU type")
    return Layer(labels=labels)


def _machine_steps(spec: VmSpec, vms: Sequence[Vm], boot: BootSettings) -> Iterator[Step]:
    source = f"instance template {spec.template.name}"
    flexible = f"instance flexibility: the smallest of {len(vms)}"
    yield Step("machine type", vms[0].machine.name, flexible if spec.mig.selections else source)
    yield Step("provisioning", spec.template.provisioning, source)
    if boot.distribution:
        yield Step("distribution", boot.distribution.value, boot.distribution.source)
    for item in (*BOOT_KEYS, *METADATA_KEYS):
        if item in spec.mig.metadata or item in spec.mig.boot:
            yield Step("metadata", item, "the MIG's all-instances config")
        elif item in spec.template.metadata or item in spec.template.boot:
            yield Step("metadata", item, source)
