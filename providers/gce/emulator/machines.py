"""Machine types: the predefined ones from a data file, and custom ones from their names."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

LOCAL_SSD_GIB = 375

_CUSTOM = re.compile(r"(?:([a-z0-9]+)-)?custom-([1-9]\d{0,3})-([1-9]\d{0,7})(?:-ext)?")
_SHARED_CUSTOM = re.compile(r"e2-custom-(?:micro|small|medium)-([1-9]\d{0,7})")
_ONE_THREAD_SERIES = ("t2a", "t2d", "c4a", "n4a", "a4x", "h3", "h4d")


@dataclass(frozen=True, slots=True)
class Machine:
    name: str
    cpus: int
    memory_mib: int
    architecture: str | None
    shared: bool = False
    gpu_type: str | None = None
    gpus: int = 0
    local_ssd_gib: int = 0

    @property
    def threads_per_core(self) -> int:
        return 1 if self.cpus == 1 or self.name.split("-")[0] in _ONE_THREAD_SERIES else 2


@functools.cache
def predefined() -> Mapping[str, Machine]:
    machines = {}
    for line in Path(__file__).with_name("machine_types.txt").read_text("utf-8").splitlines():
        if line.startswith("#"):
            continue
        if not line.startswith(" "):
            series, architecture, trait, *_ = *line.split(), ""
            continue
        for entry in line.split():
            suffix, *figures = entry.split(":")
            cpus, memory, gpus, ssd, *_ = *map(int, figures), 0, 0
            name = f"{series}-{suffix}"
            machines[name] = Machine(
                name,
                cpus,
                memory,
                architecture=None if architecture == "-" else architecture,
                shared=trait == "shared",
                gpu_type=trait if gpus else None,
                gpus=gpus,
                local_ssd_gib=ssd,
            )
    return machines


def find(name: str) -> Machine | None:
    """The machine type of this name, predefined or custom."""
    if name in predefined():
        return predefined()[name]
    if match := _SHARED_CUSTOM.fullmatch(name):
        machine = Machine(name, 2, int(match[1]), "X86_64", shared=True)
    elif match := _CUSTOM.fullmatch(name):
        series, cpus, memory = match[1] or "n1", int(match[2]), int(match[3])
        siblings = [m for m in predefined().values() if m.name.startswith(f"{series}-")]
        if not siblings:
            return None
        like = min(siblings, key=lambda sibling: abs(sibling.cpus - cpus))
        machine = Machine(name, cpus, memory, like.architecture, False, like.gpu_type, like.gpus)
    else:
        return None
    return machine if machine.memory_mib % 256 == 0 else None


def series(name: str) -> str:
    """That of a machine type, in lower case."""
    prefix = name.partition("-")[0]
    return "n1" if prefix in ("custom", "f1", "g1") else prefix


def get(name: str) -> Machine:
    """Like `find`, for a name that has been validated."""
    machine = find(name)
    assert machine is not None, name
    return machine
