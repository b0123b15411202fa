"""Why a template that Compute Engine accepted can give no VM.

A template is hardly checked when it is inserted. Its flaws come out when a group is made from it,
or later still, on each member. The stage is known for two of them and guessed for the rest, as are
most of the codes and messages. A fleet's own templates are never judged.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from providers.gce.emulator import machines
from providers.gce.emulator.bodies import Properties
from providers.gce.emulator.fleet import Fleet
from providers.gce.emulator.machines import Machine
from providers.gce.emulator.values import region_of
from providers.gce.emulator.wire import Json

_PD = ("pd-standard", "pd-balanced", "pd-ssd")
_HYPERDISK = "hyperdisk-balanced"
_BOOT_DISKS = {
    series: disks
    for names, disks in {
        "e2 n1 n2 n2d t2a t2d c2 c2d a2": _PD,
        "g2": ("pd-balanced", "pd-ssd"),
        "c3 c3d z3 a3": ("pd-balanced", "pd-ssd", _HYPERDISK),
        "h3": ("pd-balanced", _HYPERDISK),
        "m1 m2 m3": (*_PD, _HYPERDISK),
    }.items()
    for series in names.split()
}
"""Every later series boots from Hyperdisk alone."""
_PLATFORMS = {
    "n1": ("Sandy Bridge", "Ivy Bridge", "Haswell", "Broadwell", "Skylake"),
    "n2": ("Cascade Lake", "Ice Lake"),
    "n2d": ("Rome", "Milan"),
    # These are guesses, and so is that any other series takes none.
    "c2": ("Cascade Lake",),
    "c2d": ("Milan",),
    "t2d": ("Milan",),
    "c3": ("Sapphire Rapids",),
    "c3d": ("Genoa",),
}
_NEVER_SPOT = ("a4x", "h3", "m2")


class Flaw(NamedTuple):
    stage: Literal["operation", "members"]
    message: str
    code: str = "INVALID_USAGE"
    is_stage_known: bool = False


def find(properties: Properties, image: Json, zone: str, fleet: Fleet) -> list[Flaw]:
    name = properties.machine_type
    machine = machines.find(name)
    if machine is None or not fleet.offers(zone, name):
        why = f"Machine type with name '{name}' does not exist in zone '{zone}'."
        return [Flaw("operation", why, "INVALID_FIELD_VALUE")]
    return [
        *_of_scheduling(properties, machine),
        *_of_disks(properties, machine),
        *_of_network(properties, machine, image, zone),
        *_of_hardware(properties, machine, image),
    ]


def _of_scheduling(properties: Properties, machine: Machine) -> Iterator[Flaw]:
    scheduling, series = properties.scheduling, machines.series(machine.name)
    terminates = scheduling.on_host_maintenance == "TERMINATE"
    if scheduling.provisioning_model != "SPOT" and not scheduling.preemptible:
        if terminates and series == "e2":
            why = "e2 instances do not support onHostMaintenance=TERMINATE unless preemptible."
            yield Flaw("operation", why)
        has_gpus = machine.gpus or any(g.accelerator_count for g in properties.guest_accelerators)
        if not terminates and (has_gpus or _is_metal(machine) or series == "h4d"):
            yield Flaw("operation", f"{machine.name} must have onHostMaintenance be TERMINATE.")
        return
    if scheduling.instance_termination_action == "DELETE":
        why = "Spot VMs with termination action DELETE cannot be used in a managed instance group."
        yield Flaw("operation", why, "UNSUPPORTED_OPERATION", is_stage_known=True)
    if not terminates:
        yield Flaw("operation", "Preemptible VMs must have onHostMaintenance be TERMINATE.")
    if scheduling.automatic_restart:
        yield Flaw("operation", "Preemptible VMs must have automaticRestart be false.")
    if scheduling.max_run_duration:
        yield Flaw("operation", "Spot VMs in a managed instance group take no maxRunDuration.")
    if series in _NEVER_SPOT or _is_metal(machine):
        yield Flaw("members", f"{machine.name} is not offered as a spot VM.")


def _of_disks(properties: Properties, machine: Machine) -> Iterator[Flaw]:
    series = machines.series(machine.name)
    bootable = (_HYPERDISK,)
    allowed = bootable if machine.name == "a3-ultragpu-8g" else _BOOT_DISKS.get(series, bootable)
    for disk in properties.disks:
        new = disk.initialize_params
        kind = new.disk_type or allowed[0]
        if disk.interface == "SCSI" and _is_modern(machine):
            yield Flaw("members", f"The SCSI interface cannot be used by {machine.name}.")
        if disk.type == "SCRATCH":
            if series == "e2":
                yield Flaw("members", f"Local SSD cannot be used by {machine.name}.")
            continue
        if kind not in allowed and (disk is properties.boot_disk or kind in _PD):
            why = f"{kind} disk type cannot be used by {machine.name} machine type."
            yield Flaw("members", why, "UNSUPPORTED_OPERATION", is_stage_known=True)
        if kind in _PD and (new.provisioned_iops or new.provisioned_throughput):
            yield Flaw("members", f"IOPS and throughput cannot be provisioned for {kind}.")


def _of_network(properties: Properties, machine: Machine, image: Json, zone: str) -> Iterator[Flaw]:
    needs_gvnic = _is_modern(machine) and not _is_metal(machine)
    has_driver = {"type": "GVNIC"} in image.get("guestOsFeatures", ())
    for nic in properties.network_interfaces:
        if needs_gvnic and nic.nic_type == "VIRTIO_NET":
            yield Flaw("members", f"{machine.name} needs the NIC type GVNIC, not VIRTIO_NET.")
        if (needs_gvnic or nic.nic_type == "GVNIC") and not has_driver:
            yield Flaw("members", f"The image '{image['name']}' lacks the guest OS feature GVNIC.")
        region = re.search(r"(?:^|/)regions/([^/]+)/", nic.subnetwork)
        if region and region[1] != region_of(zone):
            yield Flaw("operation", f"The subnetwork must be in region {region_of(zone)}.")


def _of_hardware(properties: Properties, machine: Machine, image: Json) -> Iterator[Flaw]:
    series, architecture = machines.series(machine.name), machine.architecture or "X86_64"
    if image["architecture"] != architecture:
        why = f"The boot disk's architecture ({image['architecture']}) is not {architecture}."
        yield Flaw("operation", why)
    platform = properties.min_cpu_platform or "automatic"
    if platform.lower() != "automatic" and not platform.endswith(_PLATFORMS.get(series, ())):
        yield Flaw("members", f"The CPU platform '{platform}' cannot be used by {machine.name}.")
    for gpu in properties.guest_accelerators:
        if gpu.accelerator_count and series != "n1" and gpu.accelerator_type != machine.gpu_type:
            why = f"The accelerator {gpu.accelerator_type} cannot be used by {machine.name}."
            yield Flaw("members", why)


def _is_modern(machine: Machine) -> bool:
    """Of the third generation or later, or Arm."""
    return machine.architecture == "ARM64" or bool(re.match(r"[a-z]+[3-9]", machine.name))


def _is_metal(machine: Machine) -> bool:
    return machine.name.endswith("-metal")
