"""What one more VM of a group takes, and of which quotas. No I/O.

A need may be put too low, but never too high, since that would cap a group that could still grow.
"""

import functools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from providers.gce.model import machines
from providers.gce.model.resources import Affinity, Hardware, InstanceTemplate, Mig, Shape

GLOBAL = "global"

_SERIES_WITH_A_METRIC = ("n2", "n2d", "t2a", "t2d", "c2", "c2d", "c3", "m1", "m2", "m3")
_GPUS_WITH_A_METRIC = ("T4", "P4", "V100", "A100", "A100_80GB")
_CPU_QUOTA_BY_FAMILY = re.compile(r"[chmnxz][3-9][a-z]?")
_NO_CPU_QUOTA = re.compile(r"[ag][2-9].*")
_DISK_METRICS = {
    "pd-standard": "DISKS_TOTAL_GB",
    "pd-balanced": "SSD_TOTAL_GB",
    "pd-ssd": "SSD_TOTAL_GB",
    "hyperdisk-balanced": "HDB_TOTAL_GB",
}


class Meter(NamedTuple):
    """Something that is counted against a limit: a quota, or the places of a reservation."""

    project: str
    location: str
    """A quota's region or `GLOBAL`; a reservation's zone."""
    name: str
    family: str = ""
    """For a quota that is kept by family. Compute Engine lists none of those."""
    is_reservation: bool = False

    def __str__(self) -> str:
        if self.is_reservation:
            return f"reservation {self.name} in {self.location}"
        words = ("quota", self.name, self.family and f"for {self.family}")
        where = "in all regions" if self.location == GLOBAL else f"in {self.location}"
        return " ".join((*filter(None, words), where))


@dataclass(frozen=True, slots=True)
class Need:
    meter: Meter
    amount: float
    rival: Meter | None = None
    """A metric for this kind of VM alone, which some projects may have in place of `meter`."""
    preemptible: Meter | None = None
    """What a spot VM takes instead, where the region has been granted any."""
    is_reservable: bool = False
    """A reservation holds it in advance, so a VM that gets a place takes no more."""
    is_certain: bool = True

    @property
    def meters(self) -> tuple[Meter, ...]:
        return tuple(filter(None, (self.meter, self.rival, self.preemptible)))


@dataclass(frozen=True, slots=True, eq=False)
class Profile:
    """A kind of VM in a place. Groups that are alike share one, and have the same room."""

    project: str
    zones: tuple[str, ...]
    needs: tuple[Need, ...]
    """The first is for quotas that we do not know of, and is shared by the VM's series."""
    shape: Shape | None
    """None if Compute Engine chooses among machine types."""
    affinity: Affinity
    provisioning: str
    """`standard`, `spot` or `flex-start`."""

    @property
    def region(self) -> str:
        return self.needs[0].meter.location

    @property
    def may_use_reservations(self) -> bool:
        return self.provisioning == "standard" and not self.affinity.uses_none

    @property
    def named_reservations(self) -> Iterator[Meter]:
        for text in self.affinity.names:
            owner, _, name = text.rpartition("/")
            for zone in self.zones:
                yield Meter(owner or self.project, zone, name, is_reservation=True)


_shared_profile = functools.lru_cache(maxsize=4096)(Profile)


def profile_of(mig: Mig, template: InstanceTemplate, hardware: Hardware) -> Profile:
    project = mig.project_id or mig.ref.project
    provisioning = template.provisioning
    place = Meter(project, hardware.region, "")
    series = machines.family_of(hardware.machine.name).upper()
    kin = mig.ref.name if mig.selections else f"{provisioning} {series}"
    needs = [Need(place._replace(family=kin), hardware.machine.cpus)]
    if not mig.selections:
        needs += _machine_needs(place, hardware, provisioning)
    needs += _other_needs(place, mig, template, hardware)
    shape = None if mig.selections else _shape(template, hardware)
    return _shared_profile(project, mig.zones, tuple(needs), shape, template.affinity, provisioning)


def _machine_needs(place: Meter, hardware: Hardware, provisioning: str) -> Iterator[Need]:
    is_standard = provisioning == "standard"
    for need, preemptible, everywhere in _machine_parts(place, hardware):
        # Flex-start is known to use preemptible quota, but not what it does where there is none.
        yield replace(
            need,
            preemptible=None if is_standard else place._replace(name=preemptible),
            is_reservable=True,
            is_certain=need.is_certain and provisioning != "flex-start",
        )
        if everywhere:
            meter = Meter(place.project, GLOBAL, everywhere)
            is_certain = need.is_certain and is_standard
            yield Need(meter, need.amount, is_reservable=True, is_certain=is_certain)


def _machine_parts(place: Meter, hardware: Hardware) -> Iterator[tuple[Need, str, str]]:
    """Each with the names of its preemptible metric and its project-wide one."""

    def meter(name: str, family: str = "") -> Meter:
        return place._replace(name=name, family=family)

    machine = hardware.machine
    series, cpus = machines.family_of(machine.name), machines.billed_cpus(machine)
    if series in _SERIES_WITH_A_METRIC:
        need = Need(meter(f"{series.upper()}_CPUS"), cpus)
    elif series == "e2":
        need = Need(meter("CPUS"), cpus, rival=meter("E2_CPUS"))
    elif series in ("n1", "f1", "g1"):
        # N1's largest types are M1 under an older name.
        need = Need(meter("CPUS"), cpus, is_certain=series == "n1" and "amem-" not in machine.name)
    else:
        is_known = bool(_CPU_QUOTA_BY_FAMILY.fullmatch(series))
        need = Need(meter("CPUS_PER_VM_FAMILY", series.upper()), cpus, is_certain=is_known)
    if cpus and not _NO_CPU_QUOTA.fullmatch(series):
        yield need, "PREEMPTIBLE_CPUS", "CPUS_ALL_REGIONS"

    for each in hardware.accelerators:
        if not machines.is_gpu(each.type):
            continue
        card = re.sub(r"^nvidia-(tesla-)?", "", each.type).upper().replace("-", "_")
        if card not in _GPUS_WITH_A_METRIC:  # Known of the H100, and a guess for later ones.
            card = re.sub(r"_[0-9]+GB$", "", card)
        own, count = meter(f"NVIDIA_{card}_GPUS"), each.count * machines.billed_gpu_share(machine)
        need = Need(own, count)
        if card not in _GPUS_WITH_A_METRIC:
            need = Need(meter("GPUS_PER_GPU_FAMILY", card), count, rival=own)
        yield need, f"PREEMPTIBLE_{own.name}", "GPUS_ALL_REGIONS"

    if gib := hardware.local_ssd_gib:
        need = Need(meter("LOCAL_SSD_TOTAL_GB_PER_VM_FAMILY", series.upper()), gib)
        yield need, "PREEMPTIBLE_LOCAL_SSD_GB", ""


def _other_needs(
    place: Meter, mig: Mig, template: InstanceTemplate, hardware: Hardware
) -> Iterator[Need]:
    amounts = Counter({"INSTANCES": 1, "IN_USE_ADDRESSES": template.external_addresses})
    # A further disk that states no type or size may be one that exists already.
    stated = (each for each in template.disks if not each.boot and not each.scratch)
    for disk in () if mig.selections else (hardware.disks[0], *stated):
        if metric := _DISK_METRICS.get(disk.type):
            amounts[metric] += disk.size_gib
    for name, amount in (+amounts).items():
        # A VM from the standby pool has these already.
        yield Need(place._replace(name=name), amount, is_certain=not mig.grows_from_standby)


def _shape(template: InstanceTemplate, hardware: Hardware) -> Shape:
    ssds = Counter(disk.interface or "SCSI" for disk in template.disks if disk.scratch)
    return Shape(
        machine_type=hardware.machine.name,
        cpu_platform=template.min_cpu_platform,
        gpus=tuple(sorted((each.type, each.count) for each in hardware.accelerators)),
        local_ssds=tuple(sorted(ssds.items())),
        placement_policy=template.placement_policy,
        location_hint=template.location_hint,
    )
