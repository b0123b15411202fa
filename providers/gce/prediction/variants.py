"""The other machines that could boot from a MIG's instance template, or why there are none."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from providers.gce.model import series
from providers.gce.model.machines import family_of, predefined_machines
from providers.gce.model.resources import InstanceTemplate, MachineType, VmSpec
from providers.gce.prediction.vms import Vm, possible_vms


def tie_of(spec: VmSpec) -> str:
    """Why its template suits no other machine. Empty if it does."""
    template, (vm, *_) = spec.template, possible_vms(spec, claims_arm=False)
    has_other_disk = any(each.type not in series.ORDINARY_DISKS for each in vm.hardware.disks)
    ties = {
        "Compute Engine picks its machine, by instance flexibility": spec.mig.selections,
        "it has local SSDs": vm.ssds_gib,
        "it has TPUs": vm.hardware.accelerators and not vm.gpus,
        "it is flex-start": template.flex_start,
        "it names a reservation": template.affinity.names,
        "it sets how many cores are visible": template.visible_cores,
        "it has a placement policy": template.placement_policy,
        "it has a disk of a type that few machines take": has_other_disk,
        template.tie: template.tie,
    }
    return next((text for text, applies in ties.items() if applies), "")


def variants_of(
    spec: VmSpec, names: Collection[str], cpus: range, *, has_gvnic: bool
) -> Iterator[VmSpec]:
    """Of the series in `names`, or of any. `has_gvnic` is of its image. Its own may be one."""
    template, (vm,) = spec.template, possible_vms(spec, claims_arm=False)
    has_gvnic |= series.is_recent(family_of(vm.machine.name))
    for machine in predefined_machines():
        family = family_of(machine.name)
        is_wanted = machine.cpus in cpus and (family in names or not names)
        can_boot = has_gvnic or not series.is_recent(family)
        if is_wanted and can_boot and _is_alike(machine, vm, template):
            disks = (
                replace(e, type=series.disk_type_for(family, e.type)) for e in vm.hardware.disks
            )
            is_same_series = family == family_of(vm.machine.name)
            own = replace(
                template,
                machine_type=machine.name,
                disks=tuple(disks),
                min_cpu_platform=template.min_cpu_platform if is_same_series else "",
            )
            yield replace(spec, template=own, machines=(machine,))


def _is_alike(machine: MachineType, vm: Vm, template: InstanceTemplate) -> bool:
    family, own = family_of(machine.name), vm.machine
    if machine.shared_cpu or machine.local_ssd_count or machine.accelerators != own.accelerators:
        return False
    if vm.gpus:  # One that is attached allows only so many CPUs.
        return family == family_of(own.name) and (
            bool(own.accelerators) or machine.cpus <= own.cpus
        )
    if template.confidential or template.threads_per_core or template.needs_its_series:
        return family == family_of(own.name)
    return family in series.DISK_TYPES and machine.architecture == own.architecture
