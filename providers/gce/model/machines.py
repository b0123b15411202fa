"""What a machine type's name says about it.

Compute Engine's answer about a machine type may leave out its architecture, GPUs and local SSDs,
and never says what is billed. A node's labels give only the name. The packaged catalogue and the
rules of each family fill those gaps.
"""

import csv
import functools
import re
from collections.abc import Mapping
from dataclasses import replace
from importlib import resources

from providers.gce.model.resources import Accelerator, MachineType

LOCAL_SSD_GIB = 375
"""The size of a local SSD that a template attaches."""

_WORKSTATION_GPUS = (
    "nvidia-l4",
    "nvidia-rtx-pro-6000",
    "nvidia-tesla-p100",
    "nvidia-tesla-p4",
    "nvidia-tesla-t4",
)
GPU_TYPES = frozenset(
    {
        "nvidia-a100-80gb",
        "nvidia-b200",
        "nvidia-gb200",
        "nvidia-gb300",
        "nvidia-h100-80gb",
        "nvidia-h100-mega-80gb",
        "nvidia-h200-141gb",
        "nvidia-tesla-a100",
        "nvidia-tesla-v100",
        *_WORKSTATION_GPUS,
        *(f"{name}-vws" for name in _WORKSTATION_GPUS),
    }
)

_CUSTOM = re.compile(
    r"(?:(?:[a-z][0-9][a-z0-9]{0,6}-)?custom-(?P<cpus>[1-9][0-9]{0,3})"
    r"|e2-custom-(?P<share>micro|small|medium))"
    r"-(?P<memory>[1-9][0-9]{0,7})(?:-ext)?"
)
# Arm series end their generation with an "a" (t2a, c4a, n4a), except those built on NVIDIA Grace.
_ARM_FAMILY = re.compile(r"[a-z][0-9]+a|a4x")
_TPU_MACHINE = re.compile(r"(?:ct|tpu)[0-9].*-([0-9]{1,3})t(?:-tpu)?")
_SHARED_CORE = ("e2-micro", "e2-small", "e2-medium", "f1-micro", "g1-small")
_E2_SHARES = {"micro": 0.25, "small": 0.5, "medium": 1.0}
_GPU_SHARES = {"g4-standard-6": 0.125, "g4-standard-12": 0.25, "g4-standard-24": 0.5}
# Compute Engine counts bundled SSDs but gives no size. These are guesses from the totals.
_LARGE_SSD_GIB = {"a4x": 3000, "z3": 3000}


def known_machine(name: str) -> MachineType | None:
    """A predefined type from the catalogue, or a custom one from its name; otherwise None."""
    if name in _catalogue():
        return _catalogue()[name][0]
    match = _CUSTOM.fullmatch(name)
    if not match:
        return None
    cpus = int(match["cpus"] or 2)
    # A custom G2 varies only the memory of the standard type with as many CPUs.
    standard, _ = _catalogue().get(f"{family_of(name)}-standard-{cpus}", (None, 0))
    return MachineType(
        name=name,
        cpus=cpus,
        memory_mib=int(match["memory"]),
        shared_cpu=bool(match["share"]),
        architecture=_architecture(name),
        accelerators=standard.accelerators if standard else (),
    )


def predefined_machines() -> list[MachineType]:
    return [machine for machine, _ in _catalogue().values()]


def completed(machine: MachineType) -> MachineType:
    """Compute Engine's answer, with what it left out taken from the catalogue or the family."""
    known = known_machine(machine.name) or machine
    return replace(
        machine,
        shared_cpu=machine.shared_cpu or known.shared_cpu,
        architecture=machine.architecture or _architecture(machine.name),
        accelerators=machine.accelerators or known.accelerators,
        local_ssd_count=machine.local_ssd_count or known.local_ssd_count,
    )


def is_custom(name: str) -> bool:
    return _CUSTOM.fullmatch(name) is not None


def family_of(name: str) -> str:
    """The series, such as `n2d`. A custom type that names none is an N1."""
    family = name.partition("-")[0]
    return "n1" if family == "custom" else family


def bundled_ssd_gib(machine: MachineType) -> int:
    """The total size of the local SSDs that come with the machine type."""
    _, listed = _catalogue().get(machine.name, (None, 0))
    return listed or machine.local_ssd_count * _ssd_gib(machine.name)


def billed_cpus(machine: MachineType) -> float:
    """The vCPUs on the bill. A shared-core E2 shows two, and pays for one at most."""
    family, _, shape = machine.name.partition("-")
    share = shape.removeprefix("custom-").partition("-")[0]
    return _E2_SHARES[share] if family == "e2" and share in _E2_SHARES else float(machine.cpus)


def billed_gpu_share(machine: MachineType) -> float:
    """Billed GPUs for each one reported. A small G4 reports its slice of a card as one."""
    return _GPU_SHARES.get(machine.name, 1.0)


def is_gpu(accelerator_type: str) -> bool:
    """Whether it is a GPU, even one newer than `GPU_TYPES`, rather than a TPU."""
    return accelerator_type.startswith("nvidia-")


def tpu_chips(machine: MachineType) -> int:
    """As many as its name counts, since Compute Engine may state none."""
    match = _TPU_MACHINE.fullmatch(machine.name)
    return int(match[1]) if match else 0


def _architecture(name: str) -> str:
    return "arm64" if _ARM_FAMILY.fullmatch(family_of(name)) else "amd64"


def _ssd_gib(name: str) -> int:
    return _LARGE_SSD_GIB.get(family_of(name), LOCAL_SSD_GIB)


@functools.cache
def _catalogue() -> Mapping[str, tuple[MachineType, int]]:
    """Each predefined type, and the GiB of its bundled SSDs."""
    lines = resources.files(__package__).joinpath("machines.csv").read_text("utf-8").split("\n")
    catalogue = {}
    for row in csv.DictReader(line for line in lines if not line.startswith("#")):
        name, ssd_gib = row["name"], int(row["local_ssd_gib"] or 0)
        machine = MachineType(
            name=name,
            cpus=int(row["cpus"]),
            memory_mib=int(row["memory_mib"]),
            shared_cpu=name in _SHARED_CORE,
            architecture=_architecture(name),
            accelerators=(Accelerator(row["gpu_type"], int(row["gpus"])),) if row["gpus"] else (),
            local_ssd_count=ssd_gib // _ssd_gib(name),
        )
        catalogue[name] = machine, ssd_gib
    return catalogue
