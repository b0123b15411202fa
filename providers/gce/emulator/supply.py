"""Quotas and reservations: what the VMs take of them, and whether one more can be had.

Only the VMs are counted, by kind. Use is worked out from those counts whenever it is wanted, so a
new reservation takes in the VMs that already run, and a new quota applies to them too.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from providers.gce.emulator import machines
from providers.gce.emulator.behaviour import Behaviour
from providers.gce.emulator.fleet import Fleet, QuotaSpec, ReservationSpec, Shape, TemplateSpec
from providers.gce.emulator.templates import Template
from providers.gce.emulator.values import (
    FAMILY_METRICS,
    GLOBAL_METRICS,
    METERED_GPUS,
    METERED_SERIES,
    METRICS_IN_ERRORS,
    region_of,
)
from providers.gce.emulator.wire import Json
from providers.gce.emulator.world import World

_DISK_METRICS = {
    "pd-standard": "DISKS_TOTAL_GB",
    "pd-balanced": "SSD_TOTAL_GB",
    "pd-ssd": "SSD_TOTAL_GB",
    "hyperdisk-balanced": "HDB_TOTAL_GB",
}
GLOBAL = "global"


class Metric(NamedTuple):
    name: str
    family: str = ""


def _of_machine(
    shape: Shape, behaviour: Behaviour, takes_preemptible: Callable[[str], bool] = lambda _: False
) -> Counter[Metric]:
    """By Google's table of metrics: the CPUs, GPUs and local SSDs, which a reservation holds."""
    machine, series = machines.get(shape.machine_type), _series(shape.machine_type)
    gpu_type, gpus = shape.gpus
    gpu = re.sub(r"^nvidia-(tesla-)?|-vws$", "", gpu_type).upper().replace("-", "_")
    if gpu not in METERED_GPUS:  # Known of the H100, and a guess for later ones.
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


def _of_instance(template: TemplateSpec, *, is_on: bool) -> Counter[Metric]:
    """The rest. A VM that is stopped keeps all but its address."""
    needs = Counter({Metric("INSTANCES"): 1})
    if disk := _DISK_METRICS.get(template.disk_type or _default_disk(template.machine_type)):
        needs[Metric(disk)] = template.disk_size_gb or template.image_size_gb
    if is_on and template.external_ip:
        needs[Metric("IN_USE_ADDRESSES")] = 1
    return needs


def _series(machine_type: str) -> str:
    return machines.series(machine_type).upper()


def _cpu_metric(series: str, behaviour: Behaviour) -> Metric | None:
    if series[0] in "AG":
        return None
    if series in ("N1", "E2"):
        return Metric(behaviour.e2_quota if series == "E2" else "CPUS")
    if series in METERED_SERIES:
        return Metric(f"{series}_CPUS")
    return Metric("CPUS_PER_VM_FAMILY", series)


def _gpu_metric(gpu: str, behaviour: Behaviour) -> Metric:
    if gpu in METERED_GPUS and (gpu != "L4" or behaviour.l4_quota == "NVIDIA_L4_GPUS"):
        return Metric(f"NVIDIA_{gpu}_GPUS")
    return Metric("GPUS_PER_GPU_FAMILY", f"NVIDIA_{gpu}")


def _default_disk(machine_type: str) -> str:
    series = _series(machine_type)
    if series[1] in "12":
        return "pd-standard"
    return "pd-balanced" if series in ("C3", "C3D", "M3") else "hyperdisk-balanced"


class Consumer(NamedTuple):
    """A kind of VM."""

    project: str
    zone: str
    template: Template
    machine_type: str
    is_on: bool = True

    @property
    def spec(self) -> TemplateSpec:
        spec = self.template.spec
        if spec.machine_type == self.machine_type:
            return spec
        return spec.model_copy(update={"machine_type": self.machine_type})


class Quota(NamedTuple):
    project: str
    region: str
    metric: Metric


class Place(NamedTuple):
    """Identifies a reservation."""

    project: str
    zone: str
    name: str


@dataclass(frozen=True, slots=True)
class Failure:
    code: str
    message: str = ""
    """Empty where the code says it all."""
    quota_info: Json | None = None


@dataclass(frozen=True, slots=True)
class Use:
    quotas: Counter[Quota] = field(default_factory=Counter)
    places: Counter[Place] = field(default_factory=Counter)


class Supply:
    def __init__(self, world: World, fleet: Fleet) -> None:
        self.quotas: dict[Quota, QuotaSpec] = {}
        self.reservations: dict[Place, ReservationSpec] = {}
        self._world = world
        self._fleet = fleet
        self._vms: Counter[Consumer] = Counter()
        self._shown: Counter[Consumer] = Counter()
        for quota in fleet.quotas:
            self.set_quota(quota)
        for reservation in fleet.reservations:
            self.set_reservation(reservation)

    def set_quota(self, spec: QuotaSpec) -> None:
        project, region, name, family = spec.identity(self._fleet)
        self.quotas[_quota(project, region, Metric(name, family))] = spec

    def set_reservation(self, spec: ReservationSpec) -> None:
        self.reservations[Place(*spec.identity(self._fleet))] = spec

    def delete_reservation(self, name: str) -> None:
        if not (found := [place for place in self.reservations if place.name == name]):
            raise LookupError(f"there is no reservation {name}")
        for place in found:
            del self.reservations[place]

    def exchange(self, old: Consumer | None, new: Consumer | None, *, lags: bool = True) -> None:
        """A VM has come, gone, stopped or started."""

        def apply(counts: Counter[Consumer]) -> None:
            counts.update([new] if new else [])
            counts.subtract([old] if old else [])
            if old and not counts[old]:
                del counts[old]

        apply(self._vms)
        if lag := lags and self._world.behaviour.usage_lag:
            self._world.at(self._world.now + lag, lambda: apply(self._shown))
        else:
            apply(self._shown)

    def shown(self) -> Use:
        """As the API reports it."""
        return self._use(+self._shown)

    def has_place_for(self, vm: Consumer) -> bool:
        if not (places := self._places_for(vm)):
            return False
        taken = self._use(self._vms).places
        return any(taken[place] < self.reservations[place].usable for place in places)

    def refusal(self, vm: Consumer) -> Failure | None:
        """Why one more such VM cannot be had."""
        if failure := self._reservation_refusal(vm):
            return failure
        if not self.quotas and self._world.behaviour.zero_preemptible_quota == "standard":
            return None
        before, after = (self._use(self._vms + Counter({vm: n})).quotas for n in (0, 1))
        for quota in after - before:
            if (limit := self.limit(quota)) is not None and after[quota] > limit:
                return quota_exceeded(quota, limit)
        return None

    def limit(self, quota: Quota) -> int | None:
        if quota in self.quotas:
            return self.quotas[quota].limit
        return 0 if quota.metric.name.startswith("PREEMPTIBLE_") else None

    def _reservation_refusal(self, vm: Consumer) -> Failure | None:
        if not (named := vm.spec.reservation):
            may_pass = self._world.behaviour.full_reservation_falls_back or not self._places_for(vm)
            if may_pass or self.has_place_for(vm):
                return None
            named = self._places_for(vm)[0].name
        spec = self.reservations.get(_named(vm, named))
        if spec is None:
            why = f"Specified reservation '{named}' does not exist."
        elif spec.status != "READY":
            why = f"Cannot use reservation '{named}', which is not in READY state."
        elif not self._places_for(vm):
            why = f"No available resources in specified reservations [{named}]."
        elif not self.has_place_for(vm):
            why = f"Specified reservation '{named}' does not have available resources."
        else:
            return None
        return Failure("CONDITION_NOT_MET", why)

    def _places_for(self, vm: Consumer) -> list[Place]:
        """The reservations that it may use, its project's own first."""
        if not self.reservations or not vm.is_on:
            return []
        spec = vm.spec
        if spec.is_interruptible or not spec.use_reservations:
            return []
        wanted = _named(vm, spec.reservation) if spec.reservation else None
        places = (
            place
            for place, each in self.reservations.items()
            if (place == wanted if each.specific else wanted is None)
            if place.zone == vm.zone and vm.project in (place.project, *each.shared_with)
            if each.status == "READY" and each.matches(spec)
        )
        return sorted(places, key=lambda place: place.project != vm.project)

    def _use(self, vms: Counter[Consumer]) -> Use:
        use, behaviour = Use(), self._world.behaviour

        def add(project: str, zone: str, amounts: Iterable[tuple[Metric, int]], count: int) -> None:
            for metric, amount in amounts:
                use.quotas[_quota(project, region_of(zone), metric)] += amount * count

        use.quotas.update({quota: spec.used for quota, spec in self.quotas.items()})
        for place, spec in self.reservations.items():
            use.places[place] = spec.used
            add(place.project, place.zone, _of_machine(spec, behaviour).items(), spec.count)
        for vm, count in vms.items():
            add(vm.project, vm.zone, _of_instance(vm.spec, is_on=vm.is_on).items(), count)
            unplaced = charged = count if vm.is_on else 0
            for place in self._places_for(vm):
                placed = max(min(unplaced, self.reservations[place].usable - use.places[place]), 0)
                use.places[place] += placed
                unplaced -= placed
                charged -= placed if place.project == vm.project else 0
            add(vm.project, vm.zone, self._machine_needs(vm).items(), charged)
        return use

    def _machine_needs(self, vm: Consumer) -> Counter[Metric]:
        behaviour = self._world.behaviour

        def takes_preemptible(name: str) -> bool:
            is_granted = self.limit(Quota(vm.project, region_of(vm.zone), Metric(name)))
            is_ban = behaviour.zero_preemptible_quota == "ban"
            return vm.spec.is_interruptible and bool(is_granted or is_ban)

        return _of_machine(vm.spec, behaviour, takes_preemptible)


def _quota(project: str, region: str, metric: Metric) -> Quota:
    return Quota(project, GLOBAL if metric.name in GLOBAL_METRICS else region, metric)


def _named(vm: Consumer, reservation: str) -> Place:
    owner, _, name = reservation.rpartition("/")
    return Place(owner or vm.project, vm.zone, name)


def quota_exceeded(quota: Quota, limit: int) -> Failure:
    name, family = quota.metric
    is_global = quota.region == GLOBAL
    dimensions = {"global": GLOBAL} if is_global else {"region": quota.region}
    if family:
        dimensions[FAMILY_METRICS[name]] = family
    info = {
        "metricName": f"compute.googleapis.com/{METRICS_IN_ERRORS.get(name, name.lower())}",
        "limitName": f"{name.replace('_', '-')}-per-project{'' if is_global else '-region'}",
        "dimensions": dimensions,
        "limit": limit,
    }
    where = "globally" if is_global else f"in region {quota.region}"
    return Failure("QUOTA_EXCEEDED", f"Quota '{name}' exceeded.  Limit: {limit:.1f} {where}.", info)
