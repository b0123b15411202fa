"""The VMs that a MIG may make next: one kind, or several under instance flexibility.

A template leaves much to defaults, and may or may not repeat what its machine type brings. This
module settles both, so that the rest sees each GPU and disk once, with its size.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from providers.gce.model import machines
from providers.gce.model.names import region_of
from providers.gce.model.resources import (
    Accelerator,
    Disk,
    Hardware,
    Image,
    InstanceTemplate,
    MachineType,
    Mig,
    Selection,
    VmSpec,
)
from providers.gce.prediction import systems

_AS_TEMPLATE = Selection(machine_types=())
_BLANK_DISK_GIB = 500
_UNKNOWN_IMAGE_GIB = 10  # A guess, on the low side: the size of most public Linux images.
_X86_WITHOUT_SMT = ("t2d", "h3", "h4d")
_BALANCED_BY_DEFAULT = ("c3", "c3d", "m3")


@dataclass(frozen=True, slots=True)
class Vm:
    hardware: Hardware
    cpus: int
    """As many as the guest sees, which may be fewer than are billed."""
    ssds_gib: tuple[int, ...]
    boot_size_source: str
    boot_size_is_guess: bool
    is_confidential: bool
    system: systems.System | None
    """None unless the boot image's name, or a licence, tells."""

    @property
    def machine(self) -> MachineType:
        return self.hardware.machine

    @property
    def boot_disk(self) -> Disk:
        return self.hardware.disks[0]

    @property
    def gpus(self) -> Accelerator | None:
        """A VM has GPUs of one type at most."""
        return next((a for a in self.hardware.accelerators if machines.is_gpu(a.type)), None)


def machines_needed(mig: Mig, template: InstanceTemplate) -> tuple[str, ...]:
    """The names of the machine types that `VmSpec.machines` must hold."""
    names = (name for selection in mig.selections for name in selection.machine_types)
    return tuple(dict.fromkeys(names)) or (template.machine_type,)


def images_needed(mig: Mig, template: InstanceTemplate) -> set[str]:
    """The source images of the boot disks that give no size, or do not tell their OS."""
    boot_disks = (_disks(template, choice)[0] for choice in mig.selections or [_AS_TEMPLATE])
    vague = (disk for disk in boot_disks if not disk.size_gib or not _system(disk, None))
    return {disk.source_image for disk in vague if disk.source_image}


def possible_vms(spec: VmSpec, *, claims_arm: bool) -> list[Vm]:
    """Every VM that the MIG may make, smallest first."""
    vms = []
    for machine in spec.machines:
        choices = [s for s in spec.mig.selections if machine.name in s.machine_types]
        for choice in choices or [_AS_TEMPLATE]:
            vms.append(_vm(spec, machine, _disks(spec.template, choice), claims_arm))
    return sorted(vms, key=lambda vm: (vm.cpus, vm.machine.memory_mib, vm.machine.name))


def _vm(spec: VmSpec, machine: MachineType, disks: list[Disk], claims_arm: bool) -> Vm:
    template, boot = spec.template, disks[0]
    image = spec.images.get(boot.source_image)
    # kOps claims amd64 on any machine, so only a claim of Arm means anything, and only for a
    # type that neither Compute Engine nor the catalogue can place.
    is_unplaced = not machine.architecture and not machines.known_machine(machine.name)
    if is_unplaced and (claims_arm or (image and image.architecture == "arm64")):
        machine = replace(machine, architecture="arm64")
    machine = machines.completed(machine)

    ssds_gib = _ssds_gib(machine, disks)
    hardware = Hardware(
        region=region_of(spec.mig.ref.location),
        machine=machine,
        spot=template.spot,
        flex_start=template.flex_start,
        accelerators=_accelerators(machine, template),
        local_ssd_gib=sum(ssds_gib),
        disks=tuple(_filled(d, machine, spec.images) for d in disks if not d.scratch),
    )
    is_guess = not boot.size_gib and not (image and image.size_gib)
    source = "boot disk" if boot.size_gib else "boot disk, as large as its image"
    return Vm(
        hardware=hardware,
        cpus=_visible_cpus(machine, template),
        ssds_gib=ssds_gib,
        boot_size_source="boot disk of unknown size, a guess" if is_guess else source,
        boot_size_is_guess=is_guess,
        is_confidential=template.confidential,
        system=_system(boot, image),
    )


def _system(boot: Disk, image: Image | None) -> systems.System | None:
    # Anyone may name an image anything, so licences come first.
    marks = (*boot.os_marks, *(image.os_marks if image else ()))
    return systems.named(*marks, boot.source_image.rpartition("/")[2])


def _disks(template: InstanceTemplate, choice: Selection) -> list[Disk]:
    """The boot disk, then the others. A selection's disks take the place of the template's."""
    disks = choice.disks or template.disks
    boot = next((disk for disk in (*disks, *template.disks) if disk.boot), Disk(boot=True))
    return [replace(boot, scratch=False), *(disk for disk in disks if not disk.boot)]


def _filled(disk: Disk, machine: MachineType, images: Mapping[str, Image]) -> Disk:
    image = images.get(disk.source_image)
    # A boot disk is never blank: with no image it comes from a snapshot, of unknown size.
    fallback = _UNKNOWN_IMAGE_GIB if disk.boot or disk.source_image else _BLANK_DISK_GIB
    size = disk.size_gib or (image and image.size_gib) or fallback
    return replace(disk, size_gib=size, type=disk.type or _default_disk_type(machine))


def _default_disk_type(machine: MachineType) -> str:
    family = machines.family_of(machine.name)
    if re.fullmatch(r"[a-z][12][a-z]?", family):
        return "pd-standard"
    return "pd-balanced" if family in _BALANCED_BY_DEFAULT else "hyperdisk-balanced"


def _visible_cpus(machine: MachineType, template: InstanceTemplate) -> int:
    if machine.shared_cpu or machine.cpus == 1:
        return machine.cpus
    has_smt = (
        machine.architecture != "arm64" and machines.family_of(machine.name) not in _X86_WITHOUT_SMT
    )
    most_threads = 2 if has_smt else 1
    cpus = min(machine.cpus, template.visible_cores * most_threads or machine.cpus)
    return cpus // most_threads if template.threads_per_core == 1 else cpus


def _accelerators(machine: MachineType, template: InstanceTemplate) -> tuple[Accelerator, ...]:
    attached = tuple(each for each in template.accelerators if each.count > 0)
    if not machine.accelerators:
        return attached
    # None can be added to built-in ones. A template only repeats them, or picks their variant.
    named = {each.type for each in attached}
    return tuple(
        replace(each, type=f"{each.type}-vws") if f"{each.type}-vws" in named else each
        for each in machine.accelerators
    )


def _ssds_gib(machine: MachineType, disks: list[Disk]) -> tuple[int, ...]:
    # As with accelerators, a template can only repeat the bundled ones.
    if count := machine.local_ssd_count:
        return (machines.bundled_ssd_gib(machine) // count,) * count
    return tuple(disk.size_gib or machines.LOCAL_SSD_GIB for disk in disks if disk.scratch)
