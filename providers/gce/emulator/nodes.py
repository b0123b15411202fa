"""The Node that a VM's kubelet would register, at each stage of the VM's life.

Memory and disk come out a little above the built-in provider's estimates, so a pod that fits a
sound prediction also fits the Node. Nothing is reserved but the kubelet's default eviction
thresholds.

The API server gets a Node whole at first, and then as patches. A patch holds only what differs
between two of our own states, so it undoes nothing that others have written to the Node.
"""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self

from providers.gce.emulator import machines
from providers.gce.emulator.instance import Vm
from providers.gce.emulator.values import TAINT, region_of
from providers.gce.emulator.wire import Json, present

MARK = "migscaler/emulated"
"""The annotation that tells the emulator's Nodes from all others."""
_MIB, _GIB = 1 << 20, 1 << 30
_GPU = "nvidia.com/gpu"
_RANCHER = ("k3s", "rke2")
_TROUBLES = ("MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable")
_BETA_LABELS = {
    "kubernetes.io/arch": "beta.kubernetes.io/arch",
    "kubernetes.io/os": "beta.kubernetes.io/os",
    "node.kubernetes.io/instance-type": "beta.kubernetes.io/instance-type",
    "topology.kubernetes.io/region": "failure-domain.beta.kubernetes.io/region",
    "topology.kubernetes.io/zone": "failure-domain.beta.kubernetes.io/zone",
}
_STAGE_TAINTS = {
    "ready": "node.kubernetes.io/not-ready:NoSchedule",
    "initialized": "node.cloudprovider.kubernetes.io/uninitialized=true:NoSchedule",
}
_UNREACHABLE = [f"node.kubernetes.io/unreachable:{each}" for each in ("NoSchedule", "NoExecute")]


@dataclass(frozen=True, slots=True)
class NodeState:
    """The parts of a Node that its kubelet and the controllers write."""

    provider_id: str
    labels: dict[str, str]
    taints: list[Json]
    capacity: dict[str, str]
    allocatable: dict[str, str]
    conditions: dict[str, str]
    address: str
    annotations: dict[str, str]

    def unreachable(self) -> Self:
        """As the node controller leaves it once the kubelet has gone silent."""
        starting = _taint(_STAGE_TAINTS["ready"])
        return replace(
            self,
            taints=[
                *(each for each in self.taints if each != starting),
                *map(_taint, _UNREACHABLE),
            ],
            conditions=dict.fromkeys(self.conditions, "Unknown") | {"NetworkUnavailable": "False"},
        )


def name(vm: Vm) -> str:
    # In DNS, the project example.com:acme is acme.example.com.
    project = ".".join(reversed(vm.project.split(":")))
    host = vm.node.name.format(name=vm.name, address=vm.address.replace(".", "-"))
    hostname = {
        "short": host,
        "zonal": f"{host}.{vm.zone}.c.{project}.internal",
        "global": f"{host}.c.{project}.internal",
    }[vm.node.hostname]
    return f"{hostname}-{int(vm.id) % 2**32:08x}" if vm.node.with_node_id else hostname


def provider_id(vm: Vm, gce_pattern: str) -> str:
    """The id that the Node has once it is initialized, which may be empty."""
    patterns = {"gce": gce_pattern, "k3s": "k3s://{node}", "rke2": "rke2://{node}", "none": ""}
    own = vm.node.provider_id
    pattern = patterns[vm.node.cloud_controller] if own is None else own
    return pattern.format(project=vm.project, zone=vm.zone, name=vm.name, node=name(vm))


def state(vm: Vm, gce_pattern: str) -> NodeState:
    capacity, allocatable = _resources(vm)
    controller = vm.node.cloud_controller
    temporary = [taint for stage, taint in _STAGE_TAINTS.items() if stage in vm.awaited]
    return NodeState(
        provider_id="" if "initialized" in vm.awaited else provider_id(vm, gce_pattern),
        labels=_labels(vm),
        taints=[_taint(text) for text in (*vm.node.taints, *temporary)],
        capacity=capacity,
        allocatable=allocatable,
        conditions={"Ready": str("ready" not in vm.awaited)} | dict.fromkeys(_TROUBLES, "False"),
        address="" if "initialized" in vm.awaited else vm.address,
        annotations={f"{controller}.io/internal-ip": vm.address} if controller in _RANCHER else {},
    )


def _labels(vm: Vm) -> dict[str, str]:
    is_arm = machines.get(vm.machine_type).architecture == "ARM64"
    labels = {
        "kubernetes.io/arch": "arm64" if is_arm else "amd64",
        "kubernetes.io/hostname": name(vm),
        "kubernetes.io/os": "linux",
    }
    if "initialized" not in vm.awaited:
        labels |= _cloud_labels(vm)
    if vm.node.gpu_label and (gpu_type := _gpus(vm)[0]):
        labels["cloud.google.com/gke-accelerator"] = gpu_type
    if vm.node.beta_labels:
        labels |= {beta: labels[key] for key, beta in _BETA_LABELS.items() if key in labels}
    return labels | vm.node.labels


def _cloud_labels(vm: Vm) -> dict[str, str]:
    controller = vm.node.cloud_controller
    if controller == "none":
        return {}
    if controller != "gce":
        return {"node.kubernetes.io/instance-type": controller}
    return {
        "node.kubernetes.io/instance-type": machines.get(vm.machine_type).name,
        "topology.gke.io/zone": vm.zone,
        "topology.kubernetes.io/region": region_of(vm.zone),
        "topology.kubernetes.io/zone": vm.zone,
    }


def _gpus(vm: Vm) -> tuple[str | None, int]:
    if vm.template.gpu_type and vm.template.gpu_count:
        return vm.template.gpu_type, vm.template.gpu_count
    machine = machines.get(vm.machine_type)
    return machine.gpu_type, machine.gpus


def _resources(vm: Vm) -> tuple[dict[str, str], dict[str, str]]:
    """Capacity and allocatable."""
    machine, template = machines.get(vm.machine_type), vm.template
    cores = template.visible_cores or machine.cpus // machine.threads_per_core
    memory = _memory(machine.memory_mib * _MIB)
    disk = _disk((template.disk_size_gb or template.image_size_gb) * _GIB, template.image)
    capacity = {
        "cpu": str(cores * (template.threads_per_core or machine.threads_per_core)),
        "memory": f"{memory // 1024}Ki",
        "ephemeral-storage": f"{disk // 1024}Ki",
        "pods": "110",
    }
    if gpus := _gpus(vm)[1]:
        capacity[_GPU] = str(gpus)
    allocatable = capacity | {
        "memory": f"{(memory - 100 * _MIB) // 1024}Ki",
        "ephemeral-storage": str(disk * 9 // 10),
    }
    capacity |= vm.node.resources
    allocatable |= vm.node.resources | vm.node.allocatable
    if "gpu_driver" in vm.awaited:
        capacity.pop(_GPU, None)
        allocatable.pop(_GPU, None)
    return capacity, allocatable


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


def manifest(name: str, state: NodeState) -> Json:
    annotations = {MARK: "true", **state.annotations}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": state.labels, "annotations": annotations},
        "spec": {"providerID": state.provider_id, "taints": state.taints},
        "status": {
            "capacity": state.capacity,
            "allocatable": state.allocatable,
            "conditions": _conditions(state.conditions),
            "addresses": _addresses(state),
        },
    }


def csi_node(name: str) -> Json:
    """Every kubelet registers one, and newer autoscalers require it."""
    driver = {"name": "pd.csi.storage.gke.io", "nodeID": name}
    return {"metadata": {"name": name}, "spec": {"drivers": [driver]}}


def status_patch(old: NodeState, new: NodeState) -> Json:
    """A strategic merge patch, in which conditions merge by their type."""
    return {
        "status": {
            "capacity": _changed(old.capacity, new.capacity),
            "allocatable": _changed(old.allocatable, new.allocatable),
            "conditions": _conditions(_changed(old.conditions, new.conditions)),
            "addresses": _addresses(new),
        }
    }


def patch(old: NodeState, new: NodeState, found: Json) -> Json:
    """A merge patch. Taints can only be replaced whole, so it fails if `found` is out of date."""
    dropped = [each for each in old.taints if each not in new.taints]
    taints = [each for each in found["spec"].get("taints", []) if each not in dropped]
    taken = {(each["key"], each["effect"]) for each in (*old.taints, *taints)}
    taints += [each for each in new.taints if (each["key"], each["effect"]) not in taken]
    labels = found["metadata"].get("labels", {})
    added = {k: v for k, v in _changed(old.labels, new.labels).items() if k not in labels}
    return {
        "metadata": {"resourceVersion": found["metadata"]["resourceVersion"], "labels": added},
        "spec": present(providerID=new.provider_id or None, taints=taints),
    }


def _addresses(state: NodeState) -> list[Json]:
    return [{"type": "InternalIP", "address": state.address}] if state.address else []


def _changed(old: dict[str, str], new: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in new.items() if old.get(key) != value}


def _conditions(statuses: dict[str, str]) -> list[Json]:
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    return [
        {"type": kind, "status": status, "lastHeartbeatTime": now, "lastTransitionTime": now}
        for kind, status in statuses.items()
    ]
