"""The Node that a VM's kubelet would register.

Memory and disk come out a little above the built-in provider's estimates, so a pod that fits a
sound prediction also fits the Node. Nothing is reserved but the kubelet's default eviction
thresholds.
"""

import re
from datetime import UTC, datetime

from providers.gce.emulator import machines
from providers.gce.emulator.fleet import TAINT, region_of
from providers.gce.emulator.records import Vm
from providers.gce.emulator.wire import Json, present

MARK = "migscaler/emulated"
"""The annotation that tells the emulator's Nodes from all others."""

_MIB, _GIB = 1 << 20, 1 << 30
_CONDITIONS = {
    "Ready": "True",
    "MemoryPressure": "False",
    "DiskPressure": "False",
    "PIDPressure": "False",
    "NetworkUnavailable": "False",
}


def node(vm: Vm, provider_id: str) -> Json:
    machine, template = machines.get(vm.machine_type), vm.template
    gpu_type, gpus = machine.gpu_type, machine.gpus
    if template.gpu_type and template.gpu_count:
        gpu_type, gpus = template.gpu_type, template.gpu_count
    architecture = "arm64" if machine.architecture == "ARM64" else "amd64"
    labels = {
        "kubernetes.io/arch": architecture,
        "kubernetes.io/hostname": vm.name,
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": machine.name,
        "topology.gke.io/zone": vm.zone,
        "topology.kubernetes.io/region": region_of(vm.zone),
        "topology.kubernetes.io/zone": vm.zone,
        "cloud.google.com/gke-accelerator": gpu_type,
    }
    cores = template.visible_cores or machine.cpus // machine.threads_per_core
    memory = _memory(machine.memory_mib * _MIB)
    disk = _disk((template.disk_size_gb or template.image_size_gb) * _GIB, template.image)
    capacity = {
        "cpu": str(cores * (template.threads_per_core or machine.threads_per_core)),
        "memory": f"{memory // 1024}Ki",
        "ephemeral-storage": f"{disk // 1024}Ki",
        "pods": "110",
        "nvidia.com/gpu": str(gpus) if gpus else None,
    }
    allocatable = capacity | {
        "memory": f"{(memory - 100 * _MIB) // 1024}Ki",
        "ephemeral-storage": str(disk * 9 // 10),
    }
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": vm.name,
            "labels": present(**labels) | vm.node.labels,
            "annotations": {MARK: "true"},
        },
        "spec": {"providerID": provider_id, "taints": [_taint(text) for text in vm.node.taints]},
        "status": {
            "capacity": present(**capacity) | vm.node.resources,
            "allocatable": present(**allocatable) | vm.node.resources,
            "conditions": [
                {
                    "type": kind,
                    "status": status,
                    "lastHeartbeatTime": now,
                    "lastTransitionTime": now,
                }
                for kind, status in _CONDITIONS.items()
            ],
        },
    }


def _memory(installed: int) -> int:
    """What the kernel leaves: it keeps a share for its page tables, and some fixed buffers."""
    buffers = (76 if installed > 3 * _GIB else 12) * _MIB
    return installed - installed // 64 - buffers - min(installed // 600, 240 * _MIB)


def _disk(size: int, image: str) -> int:
    """What the image's own partitions and the file system leave."""
    if "ubuntu" in image:
        return size - size * 3 // 100 - 150 * _MIB
    return max(size - size // 64 - 4 * _GIB, _GIB)


def _taint(text: str) -> Json:
    match = re.fullmatch(TAINT, text)
    assert match is not None
    return present(key=match[1], value=match[2] or None, effect=match[3])
