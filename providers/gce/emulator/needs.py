"""What a VM takes of each quota, by Google's table of metrics."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from providers.gce.emulator import machines, values
from providers.gce.emulator.behaviour import Behaviour
from providers.gce.emulator.fleet import Shape, TemplateSpec

_DISK_METRICS = {
    "pd-standard": "DISKS_TOTAL_GB",
    "pd-balanced": "SSD_TOTAL_GB",
    "pd-ssd": "SSD_TOTAL_GB",
    "hyperdisk-balanced": "HDB_TOTAL_GB",
}


class Metric(NamedTuple):
    name: str
    family: str = ""


def of_machine(
    shape: Shape, behaviour: Behaviour, takes_preemptible: Callable[[str], bool] = lambda _: False
) -> Counter[Metric]:
    """The CPUs, GPUs and local SSDs, which a reservation holds in advance."""
    machine, series = machines.get(shape.machine_type), _series(shape.machine_type)
    gpu_type, gpus = shape.gpus
    gpu = re.sub(r"^nvidia-(tesla-)?|-vws$", "", gpu_type).upper().replace("-", "_")
    if gpu not in values.METERED_GPUS:  # Known of the H100, and a guess for later ones.
        gpu = re.sub(r"_\d+GB$", "", gpu)
    # Each resource's standard metric, its preemptible one, and the amount.
    resources = [
        (_cpu_metric(series, behaviour), "PREEMPTIBLE_CPUS", machine.cpus),
        (_gpu_metric(gpu, behaviour), f"PREEMPTIBLE_NVIDIA_{gpu}_GPUS", gpus),
        (
            Metric("LOCAL_SSD_TOTAL_GB_PER_VM_FAMILY", series),
            "PREEMPTIBLE_LOCAL_SSD_GB",
            shape.local_ssd_gib,
        ),
    ]
    needs = Counter({Metric("GPUS_ALL_REGIONS"): gpus})
    for standard, preemptible, amount in resources:
        if standard:
            needs[Metric(preemptible) if takes_preemptible(preemptible) else standard] = amount
    if _cpu_metric(series, behaviour):
        needs[Metric("CPUS_ALL_REGIONS")] = machine.cpus
    return +needs


def of_instance(template: TemplateSpec, *, is_on: bool) -> Counter[Metric]:
    """The rest. A VM that is stopped keeps all but its address."""
    needs = Counter({Metric("INSTANCES"): 1})
    if disk := _DISK_METRICS.get(template.disk_type or _default_disk(template.machine_type)):
        needs[Metric(disk)] = template.disk_size_gb or template.image_size_gb
    if is_on and template.external_ip:
        needs[Metric("IN_USE_ADDRESSES")] = 1
    return needs


def _series(machine_type: str) -> str:
    series = machine_type.partition("-")[0].upper()
    return "N1" if series in ("CUSTOM", "F1", "G1") else series


def _cpu_metric(series: str, behaviour: Behaviour) -> Metric | None:
    if series[0] in "AG":
        return None
    if series in ("N1", "E2"):
        return Metric(behaviour.e2_quota if series == "E2" else "CPUS")
    if series in values.METERED_SERIES:
        return Metric(f"{series}_CPUS")
    return Metric("CPUS_PER_VM_FAMILY", series)


def _gpu_metric(gpu: str, behaviour: Behaviour) -> Metric:
    if gpu in values.METERED_GPUS and (gpu != "L4" or behaviour.l4_quota == "NVIDIA_L4_GPUS"):
        return Metric(f"NVIDIA_{gpu}_GPUS")
    return Metric("GPUS_PER_GPU_FAMILY", f"NVIDIA_{gpu}")


def _default_disk(machine_type: str) -> str:
    series = _series(machine_type)
    if series[1] in "12":
        return "pd-standard"
    return "pd-balanced" if series in ("C3", "C3D", "M3") else "hyperdisk-balanced"
