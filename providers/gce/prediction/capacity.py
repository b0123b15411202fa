"""Estimates the capacity that a kubelet reports: what is left once the OS has taken its share.

Each estimate is a sum of terms, so that it can be shown as well as added up. Accuracy, and how it
was measured, is in docs/node-templates.md.
"""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal

from cloudprovider.kubelet.allocatable import Terms, total
from cloudprovider.kubelet.layers import Layer, Sourced
from cloudprovider.kubernetes.units import GIB, MIB
from cloudprovider.problems import Problem
from providers.gce.prediction import accelerators, systems
from providers.gce.prediction.systems import System
from providers.gce.prediction.vms import Vm

# Of what Linux keeps out of MemTotal, two parts can be worked out:
_PAGE_DESCRIPTOR_SHARE = 64 / 4096  # 64 bytes describe each 4 KiB page.
_BOUNCE_BUFFER_MIB = 64  # For 32-bit DMA, once some memory lies above the 4 GiB line,
_BOUNCE_BUFFER_ABOVE_MIB = 3072  # which is from 3 GiB, since devices take the last GiB below it.
# A confidential VM does all its DMA through that buffer, so it is larger.
_CONFIDENTIAL_BUFFER_SHARE, _CONFIDENTIAL_BUFFER_MOST_MIB = 0.06, 1024
# The rest varies with the kernel, so these two are fitted to real nodes. They are about as large
# as they can be with every one of those still within 0.5 % or 48 MiB.
_KERNEL_IMAGE_MIB = 44
_HASH_TABLE_SHARE = 0.0037

# Red Hat's defaults, as recalled. One real Rocky Linux node bears out the first.
_CRASH_KERNEL_MIB, _LARGE_CRASH_KERNEL_MIB, _LARGE_FROM_MIB = 256, 512, 64 * 1024
_ARM_EXTRA_MIB = 64  # Of a crash kernel, and of a boot disk's partitions.

_SSD_FILE_SYSTEM_SHARE = Decimal(7) / 375  # That of cluster-autoscaler's built-in GCE provider.
_SSD_LABEL = "cloud.google.com/gke-ephemeral-storage-local-ssd"


def estimate(vms: Sequence[Vm], settings: Layer) -> dict[str, Terms]:
    """The capacity of each resource, taken from whichever of the VMs has the least of it."""
    candidates = {
        "cpu": [_cpu(vm) for vm in vms],
        "memory": [_memory(vm, system_of(vm, settings)) for vm in vms],
        accelerators.GPU: [accelerators.gpus(vm, settings) for vm in vms],
        accelerators.TPU: [accelerators.tpus(vm) for vm in vms],
        "ephemeral-storage": [_storage(vm, settings) for vm in vms],
    }
    least = {name: min(each, key=total) for name, each in candidates.items()}
    return {name: terms for name, terms in least.items() if terms}


def warnings(vms: Sequence[Vm], settings: Layer) -> Iterator[Problem]:
    """What makes the estimate of storage doubtful, unless a stated figure takes its place."""
    if "ephemeral-storage" in settings.resources:
        return
    for vm in vms:
        if (settings.ephemeral_ssds or 0) > len(vm.ssds_gib):
            text = "more local SSDs are said to back ephemeral storage than the VM has"
            yield Problem("", text, "attach them, or set template.ephemeral_ssds", code="few_ssds")
        uses_boot_disk = settings.boot_disk_is_ephemeral and not _ephemeral_ssds(vm, settings)
        if uses_boot_disk and vm.boot_size_is_guess:
            size = f"{vm.boot_disk.size_gib} GiB"
            text = f"the boot disk has no size and its image's is unknown, so {size} is assumed"
            cure = "give it a size, or grant compute.images.get on the image"
            yield Problem("", text, cure, code="unknown_disk_size")


def system_of(vm: Vm, settings: Layer) -> System:
    """The image outranks the metadata, which hand-written files and kOps fill in loosely."""
    return vm.system or systems.named(settings.os_distribution or "") or systems.UNKNOWN


def _cpu(vm: Vm) -> Terms:
    terms = [Sourced(Decimal(vm.machine.cpus), f"machine type {vm.machine.name}")]
    if hidden := vm.machine.cpus - vm.cpus:
        terms.append(Sourced(Decimal(-hidden), "instance template: threads or cores turned off"))
    return terms


def _memory(vm: Vm, system: System) -> Terms:
    mib = vm.machine.memory_mib
    terms = [
        Sourced(Decimal(mib * MIB), f"machine type {vm.machine.name}"),
        _less(mib * _PAGE_DESCRIPTOR_SHARE, "kernel: page descriptors, 1/64"),
        _less(_KERNEL_IMAGE_MIB, "kernel: its image, and firmware"),
        _less(mib * _HASH_TABLE_SHARE, f"kernel: hash tables and margin, {_HASH_TABLE_SHARE:.2%}"),
    ]
    if vm.is_confidential:
        terms.append(_less(_confidential_buffer(mib), "kernel: a confidential VM's bounce buffer"))
    elif mib > _BOUNCE_BUFFER_ABOVE_MIB:
        terms.append(_less(_BOUNCE_BUFFER_MIB, "kernel: DMA bounce buffer"))
    if (larger := system.least_kernel_mib - _KERNEL_IMAGE_MIB - mib * _HASH_TABLE_SHARE) > 0:
        terms.append(_less(larger, f"kernel: larger on {system.name}"))
    if system.margin_mib:
        terms.append(_less(system.margin_mib, f"margin for {system.name}, a guess"))
    if system.may_have_crash_kernel:
        crash = _LARGE_CRASH_KERNEL_MIB if mib >= _LARGE_FROM_MIB else _CRASH_KERNEL_MIB
        terms.append(_less(crash + _arm_extra(vm), f"room for a crash kernel on {system.name}"))
    return terms


def _confidential_buffer(memory_mib: int) -> int:
    """Linux rounds it up to a power of two."""
    wanted = max(memory_mib * _CONFIDENTIAL_BUFFER_SHARE, _BOUNCE_BUFFER_MIB)
    return min(1 << math.ceil(math.log2(wanted)), _CONFIDENTIAL_BUFFER_MOST_MIB)


def _storage(vm: Vm, settings: Layer) -> Terms:
    if ssds := _ephemeral_ssds(vm, settings):
        return [
            Sourced(Decimal(sum(ssds) * GIB), f"local SSDs: {len(ssds)}"),
            _less(round(sum(ssds) * 1024 * _SSD_FILE_SYSTEM_SHARE), "file system"),
        ]
    if not settings.boot_disk_is_ephemeral:
        return []
    system = system_of(vm, settings)
    whole = _boot_disk(vm, system)
    if not (limit := settings.ephemeral_limit):
        return whole
    part = [limit, _less(float(limit.value) / MIB * system.file_system_share, "file system")]
    return min(whole, part, key=total)


def _ephemeral_ssds(vm: Vm, settings: Layer) -> tuple[int, ...]:
    if settings.ephemeral_ssds is not None:
        return vm.ssds_gib[: settings.ephemeral_ssds]
    label = settings.labels.get(_SSD_LABEL)
    uses_all = settings.all_ssds_are_ephemeral or (label and label.value == "true")
    return vm.ssds_gib if uses_all else ()


def _boot_disk(vm: Vm, system: System) -> Terms:
    mib = vm.boot_disk.size_gib * 1024
    taken = mib * system.file_system_share + system.partitions_mib + _arm_extra(vm)
    return [
        Sourced(Decimal(mib * MIB), vm.boot_size_source),
        _less(taken, f"partitions and file system of {system.name}"),
    ]


def _arm_extra(vm: Vm) -> int:
    return _ARM_EXTRA_MIB if vm.machine.architecture == "arm64" else 0


def _less(mib: float, reason: str) -> Sourced[Decimal]:
    return Sourced(Decimal(-math.ceil(mib) * MIB), reason)
