"""The other machine types that could boot from a MIG's instance template, and what must change."""

import re
from collections.abc import Iterator
from dataclasses import replace

from providers.gce.model.machines import family_of, predefined_machines
from providers.gce.model.resources import Disk, MachineType, VmSpec
from providers.gce.prediction.vms import possible_vms

_CPUS = range(2, 33)
_PD = ("pd-balanced", "pd-standard", "pd-ssd")
_HYPERDISK = ("hyperdisk-balanced",)
# The general-purpose and compute series, each with the disks that it boots from. The first is
# taken in place of any other.
_SERIES = {
    **dict.fromkeys(("e2", "n1", "n2", "n2d", "t2a", "t2d", "c2", "c2d"), _PD),
    **dict.fromkeys(("c3", "c3d"), ("pd-balanced", "pd-ssd", *_HYPERDISK)),
    **dict.fromkeys(("n4", "n4a", "n4d", "c4", "c4a", "c4d"), _HYPERDISK),
}
_NEEDS_GVNIC = re.compile(r"[a-z][3-9][a-z]?|t2a")


def variants_of(spec: VmSpec, *, has_gvnic: bool) -> Iterator[VmSpec]:
    """`has_gvnic` is of its image. There are none for a template that is tied to its machine."""
    template, (vm, *others) = spec.template, possible_vms(spec, claims_arm=False)
    is_special = vm.hardware.accelerators or vm.ssds_gib or template.confidential
    is_tied = template.flex_start or template.affinity.names or template.visible_cores
    if others or is_special or is_tied or template.placement_policy or template.min_cpu_platform:
        return
    has_gvnic |= _needs_gvnic(vm.machine)
    for machine in predefined_machines():
        disk_types = _SERIES.get(family_of(machine.name))
        is_plain = not (machine.shared_cpu or machine.local_ssd_count) and machine.cpus in _CPUS
        can_boot = machine.architecture == vm.machine.architecture and (
            has_gvnic or not _needs_gvnic(machine)
        )
        if disk_types and is_plain and can_boot and machine.name != vm.machine.name:
            disks = tuple(_suited(each, disk_types) for each in vm.hardware.disks)
            own = replace(template, machine_type=machine.name, disks=disks)
            yield replace(spec, template=own, machines=(machine,))


def _needs_gvnic(machine: MachineType) -> bool:
    return bool(_NEEDS_GVNIC.fullmatch(family_of(machine.name)))


def _suited(disk: Disk, types: tuple[str, ...]) -> Disk:
    return disk if disk.type in types else replace(disk, type=types[0])
