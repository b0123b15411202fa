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
from providers.gce.prediction.vms import Vm

GPU = "nvidia.com/gpu"

# Of what Linux keeps out of MemTotal, two parts can be worked out:
_PAGE_DESCRIPTOR_SHARE = 64 / 4096  # 64 bytes describe each 4 KiB page.
_BOUNCE_BUFFER_MIB = 64  # For 32-bit DMA, once some memory lies above the 4 GiB line,
_BOUNCE_BUFFER_ABOVE_MIB = 3072  # which is from 3 GiB, since devices take the last GiB below it.
# The rest varies with the kernel, so these two are fitted to real nodes. They are about as large
# as they can be with every one of those still within 0.5 % or 48 MiB.
_KERNEL_IMAGE_MIB = 44
_HASH_TABLE_SHARE = 0.0037

# The file system's share of a boot disk, and the GiB in other partitions. These figures, the
# margin and the local SSD's share are those of cluster-autoscaler's built-in GCE provider.
_DISK_LAYOUTS = {"cos": (0.015635, 4.148), "ubuntu": (0.03083, 0.171)}
_COS_ARM_EXTRA_MIB = 64
_DISK_MARGIN_SHARE, _DISK_MARGIN_MOST_MIB = 0.001, 100
_SSD_FILE_SYSTEM_SHARE = Decimal(7) / 375


def estimate(vms: Sequence[Vm], settings: Layer) -> dict[str, Terms]:
    """The capacity of each resource, taken from whichever of the VMs has the least of it."""
    candidates = {
        "cpu": [_cpu(vm) for vm in vms],
        "memory": [_memory(vm) for vm in vms],
        GPU: [_gpus(vm) for vm in vms],
        "ephemeral-storage": [_storage(vm, settings) for vm in vms],
    }
    least = {name: min(each, key=total) for name, each in candidates.items()}
    return {name: terms for name, terms in least.items() if terms}


def warnings(vms: Sequence[Vm], settings: Layer) -> Iterator[str]:
    """What makes the estimate of storage doubtful, unless a stated figure takes its place."""
    if "ephemeral-storage" in settings.resources:
        return
    for vm in vms:
        if (settings.ephemeral_ssds or 0) > len(vm.ssds_gib):
            yield (
                "more local SSDs are said to back ephemeral storage than the VM has; attach them, "
                "or set template.ephemeral_ssds"
            )
        uses_boot_disk = settings.boot_disk_is_ephemeral and not _ephemeral_ssds(vm, settings)
        if uses_boot_disk and vm.boot_size_is_guess:
            yield (
                "the boot disk has no size and its image's is unknown, so "
                f"{vm.boot_disk.size_gib} GiB is assumed; give it a size, or grant "
                "compute.images.get on the image"
            )


def _cpu(vm: Vm) -> Terms:
    terms = [Sourced(Decimal(vm.machine.cpus), f"machine type {vm.machine.name}")]
    if hidden := vm.machine.cpus - vm.cpus:
        terms.append(Sourced(Decimal(-hidden), "instance template: threads or cores turned off"))
    return terms


def _memory(vm: Vm) -> Terms:
    mib = vm.machine.memory_mib
    terms = [
        Sourced(Decimal(mib * MIB), f"machine type {vm.machine.name}"),
        _less(mib * _PAGE_DESCRIPTOR_SHARE, "kernel: page descriptors, 1/64"),
        _less(_KERNEL_IMAGE_MIB, "kernel: its image, and firmware"),
        _less(mib * _HASH_TABLE_SHARE, f"kernel: hash tables and margin, {_HASH_TABLE_SHARE:.2%}"),
    ]
    if mib > _BOUNCE_BUFFER_ABOVE_MIB:
        terms.append(_less(_BOUNCE_BUFFER_MIB, "kernel: DMA bounce buffer"))
    return terms


def _gpus(vm: Vm) -> Terms:
    if not (gpus := vm.gpus):
        return []
    source = f"machine type {vm.machine.name}" if vm.machine.accelerators else "instance template"
    return [Sourced(Decimal(gpus.count), source)]


def _storage(vm: Vm, settings: Layer) -> Terms:
    if ssds := _ephemeral_ssds(vm, settings):
        return [
            Sourced(Decimal(sum(ssds) * GIB), f"local SSDs: {len(ssds)}"),
            _less(round(sum(ssds) * 1024 * _SSD_FILE_SYSTEM_SHARE), "file system"),
        ]
    if not settings.boot_disk_is_ephemeral:
        return []
    return _boot_disk(vm, settings.os_distribution or vm.distribution)


def _ephemeral_ssds(vm: Vm, settings: Layer) -> tuple[int, ...]:
    return vm.ssds_gib[: settings.ephemeral_ssds or 0]


def _boot_disk(vm: Vm, distribution: str) -> Terms:
    mib = vm.boot_disk.size_gib * 1024
    taken = {name: mib * share + gib * 1024 for name, (share, gib) in _DISK_LAYOUTS.items()}
    if vm.machine.architecture == "arm64":
        taken["cos"] += _COS_ARM_EXTRA_MIB
    if distribution in taken:
        layout = _less(taken[distribution], f"partitions and file system of {distribution}")
    else:
        layout = _less(max(taken.values()), "partitions and file system, a guess on the safe side")
    return [
        Sourced(Decimal(mib * MIB), vm.boot_size_source),
        layout,
        _less(min(mib * _DISK_MARGIN_SHARE, _DISK_MARGIN_MOST_MIB), "margin"),
    ]


def _less(mib: float, reason: str) -> Sourced[Decimal]:
    return Sourced(Decimal(-math.ceil(mib) * MIB), reason)
