"""The hardware of a node that is in no group, as far as its labels tell."""

import re
from collections.abc import Mapping

from providers.gce.model import machines, names
from providers.gce.model.resources import Accelerator, Hardware, MachineType
from providers.gce.prices.estimates import PLAIN_FAMILY
from providers.gce.prices.table import FAMILY, TYPICAL_GIB_PER_VCPU, is_region

_TYPE_LABELS = ("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type")
_PLACE_LABELS = (
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
    "topology.gke.io/zone",
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
)
_SPOT_LABELS = (
    ("cloud.google.com/gke-spot", "true"),
    ("cloud.google.com/gke-preemptible", "true"),
    ("cloud.google.com/gke-provisioning", "spot"),
    ("cloud.google.com/gke-provisioning", "preemptible"),
)
_GPU_COUNT_LABELS = ("cloud.google.com/gke-accelerator-count", "nvidia.com/gpu.count")

_SHAPE = re.compile(rf"{FAMILY}-(?P<shape>[a-z]+)-(?P<cpus>[1-9][0-9]{{0,3}})(?:-[a-z]+)*")
_GIB_PER_VCPU = {"highcpu": 2, "highmem": 8}  # Guesses, from the newest families.
_ORDINARY = MachineType(f"{PLAIN_FAMILY}-standard-4", 4, 16384)  # A guess at a typical node.


def hardware_of(labels: Mapping[str, str], region: str, gpu_label: str) -> tuple[Hardware, bool]:
    """The node's hardware, without disks, and whether its machine type had to be guessed."""
    types = [labels.get(label, "") for label in _TYPE_LABELS]
    known = next(filter(None, map(machines.known_machine, types)), None)
    machine = known or next(filter(None, map(_from_name, types)), _ORDINARY)
    places = (names.region_of(labels.get(label, "")) for label in _PLACE_LABELS)
    hardware = Hardware(
        region=next(filter(is_region, places), region),
        machine=machine,
        spot=any(labels.get(label, "").lower() == value for label, value in _SPOT_LABELS),
        accelerators=machine.accelerators or _attached_gpus(labels, gpu_label),
        local_ssd_gib=machines.bundled_ssd_gib(machine),
    )
    return hardware, known is None


def _from_name(name: str) -> MachineType | None:
    """A type newer than our catalogue, sized by what names like n9-highmem-16 usually mean."""
    if not (match := _SHAPE.fullmatch(name)):
        return None
    cpus = int(match["cpus"])
    gib = cpus * _GIB_PER_VCPU.get(match["shape"], TYPICAL_GIB_PER_VCPU)
    return MachineType(name, cpus, gib * 1024)


def _attached_gpus(labels: Mapping[str, str], gpu_label: str) -> tuple[Accelerator, ...]:
    gpu = labels.get(gpu_label, "")
    if gpu.lower() in ("", "false", "none", "0"):
        return ()
    counts = (labels.get(label, "") for label in _GPU_COUNT_LABELS)
    count = next((text for text in counts if re.fullmatch("[1-9][0-9]?", text)), "1")
    return (Accelerator(gpu, int(count)),)
