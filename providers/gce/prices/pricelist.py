"""Prices of machines and pods, part by part. Every answer is above zero, and none is an error."""

import datetime
import difflib
import logging
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from cloudprovider.kubernetes.labels import TYPE_LABELS
from cloudprovider.kubernetes.resources import effective_requests
from cloudprovider.kubernetes.units import GIB
from cloudprovider.model import Pod
from providers.gce.model import machines
from providers.gce.model.names import is_region, region_of
from providers.gce.model.resources import Accelerator, Hardware, MachineType
from providers.gce.prices.estimates import PLAIN_FAMILY, PLAIN_GPU, Estimator, Quote
from providers.gce.prices.table import FAMILY, HOURS_A_MONTH, TYPICAL_GIB_PER_VCPU, Key, RateTable

log = logging.getLogger(__name__)


_LEAST_VCPUS = 0.001  # One millicore, the least that Kubernetes counts.
_MOST_NOTICES = 2000  # Labels come from callers, so what has been said must not grow for ever.
_POD_ACCELERATORS = ("nvidia.com/gpu", "google.com/tpu")
_M1_BY_ITS_OLD_NAME = ("n1-megamem-", "n1-ultramem-")
_OWN_HOST_RATES = ("a3-megagpu", "a3-ultragpu")  # Billed apart from the rest of their family.
_SOLD_BY_THE_GPU = {"a4": "nvidia-b200"}  # The GPU's rate pays for the host and its local SSD too.
# A guess at flex-start's share of the on-demand price. Google says up to 53 % off, and a T4, which
# like the other attached GPUs runs on N1, has been seen with nothing off.
_FLEX_START_SHARE = 0.5

_PLACE_LABELS = (
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
    "topology.gke.io/zone",
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
)
_SPOT_LABELS = (
    ("cloud.google.com/gke-spot", "true"),
    ("cloud.google.com/gke-preemptible", "true"),
    ("cloud.google.com/gke-provisioning", "spot"),
    ("cloud.google.com/gke-provisioning", "preemptible"),
)
_GPU_COUNT_LABELS = ("cloud.google.com/gke-accelerator-count", "nvidia.com/gpu.count")

_SHAPE = re.compile(rf"{FAMILY}-(?P<shape>[a-z]+)-(?P<cpus>[1-9][0-9]{{0,3}})(?:-[a-z]+)*")
_GIB_PER_VCPU = {"highcpu": 2, "highmem": 8}  # Guesses, from the newest families.
_ORDINARY = MachineType(f"{PLAIN_FAMILY}-standard-4", 4, 16384)  # A guess at a typical node.


@dataclass(frozen=True, slots=True)
class Part:
    name: str
    quantity: str
    hourly: float
    """USD. Negative for a discount."""
    date: datetime.date
    estimate: str = ""
    """What the rate was estimated from; empty when it is listed."""

    @property
    def estimated(self) -> bool:
        return bool(self.estimate)


@dataclass(frozen=True, slots=True)
class Price:
    parts: tuple[Part, ...]

    @property
    def hourly(self) -> float:
        """USD."""
        return sum(part.hourly for part in self.parts)

    @property
    def date(self) -> datetime.date:
        """The date of the oldest rate that went into the price."""
        return min(part.date for part in self.parts)

    @property
    def estimated(self) -> bool:
        return any(part.estimated for part in self.parts)


class PriceList:
    """One table and one set of discounts, which are fractions by family. Any thread may use it."""

    def __init__(self, table: RateTable, discounts: Mapping[str, float]) -> None:
        self.table = table
        self._discounts = dict(discounts)
        self._rates = Estimator(table)
        self._said: set[str] = set()
        self._lock = threading.Lock()
        _warn_of_misspelled_families(self._discounts, table)

    def of_machine(self, hardware: Hardware) -> Price:
        """The price of one VM with its GPUs and disks."""
        family = machines.family_of(hardware.machine.name)
        if hardware.flex_start:
            return Price((*self._flex_start(hardware, family), *self._storage(hardware, family)))
        parts = list(self._compute(hardware))
        if not hardware.spot and (discount := self._discounts.get(family)):
            listed = Price(tuple(parts))
            saving = -listed.hourly * discount
            parts.append(Part(f"{family} discount", f"{discount * 100:g}%", saving, listed.date))
        return Price((*parts, *self._storage(hardware, family)))

    def lists(self, hardware: Hardware) -> bool:
        """Whether its family has a rate in its region. One that has none may not be sold there."""
        key = Key(hardware.region, hardware.spot, machines.family_of(hardware.machine.name))
        return not self._rates.family(key).estimate

    def of_labels(self, labels: Mapping[str, str], region: str, gpu_label: str) -> Price:
        """The price of a node that is in no group. `region` serves if its labels name none."""
        hardware, guessed = _hardware_of(labels, region, gpu_label)
        price = self.of_machine(hardware)
        if not guessed:
            return price
        machine = hardware.machine
        guess = f"a guess at the machine: {machine.name} with {machine.memory_mib // 1024} GiB"
        self._say_once(f"A node is in no group and of no known type; its price rests on {guess}")
        return Price(tuple(replace(part, estimate=guess) for part in price.parts))

    def of_pod(self, pod: Pod, region: str) -> float:
        """USD an hour for a pod's requests, on an ordinary on-demand machine.

        The autoscaler compares this with the price of each node that could hold the pod, so it
        must not depend on the node.
        """
        asked = {name: max(float(amount), 0) for name, amount in effective_requests(pod).items()}
        host = Key(region, False, PLAIN_FAMILY)
        rate = self._noted(host, self._rates.family(host)).rate
        hourly = max(asked.get("cpu", 0), _LEAST_VCPUS) * rate.vcpu
        hourly += asked.get("memory", 0) / GIB * rate.gib
        if count := sum(asked.get(name, 0) for name in _POD_ACCELERATORS):
            gpu = Key(region, False, PLAIN_GPU)
            hourly += count * self._noted(gpu, self._rates.gpu(gpu)).rate.gpu
        return hourly

    def _compute(self, hardware: Hardware) -> Iterator[Part]:
        """vCPUs, memory and accelerators."""
        bundle = None
        chips = []
        for accelerator in _accelerators(hardware):
            key = Key(hardware.region, hardware.spot, accelerator.type)
            with_host = self._rates.bundle(key)
            bundle = bundle or with_host
            quote = self._noted(key, with_host or self._rates.gpu(key))
            count = accelerator.count * machines.billed_gpu_share(hardware.machine)
            name = f"{key.name} with host" if with_host else key.name
            chips.append(_part(name, count, "", quote.rate.gpu, quote))
        if not self._gpus_pay_for_host(hardware):
            yield from (part for part in self._host(hardware, bundle) if part.hourly)
        yield from chips

    def _flex_start(self, hardware: Hardware, family: str) -> list[Part]:
        """The same parts, at the region's own flex-start rates as far as it has them."""

        def listed(name: str) -> Quote | None:
            rate = self.table.flex_start.get(Key(hardware.region, False, name))
            return Quote(rate) if rate else None

        def estimated(parts: Iterable[Part]) -> list[Part]:
            share = 1 if family == "n1" else _FLEX_START_SHARE
            basis = f"on-demand x {share:g}"
            what = f"flex-start {hardware.machine.name} in {hardware.region}"
            self._say_once(f"No rate is listed for {what}; estimated from {basis}")
            return [replace(part, hourly=part.hourly * share, estimate=basis) for part in parts]

        chips = []
        for each in _accelerators(hardware):
            # An on-demand bundle cannot be split, so without the GPU's rate the host's is no use.
            if not (quote := listed(each.type)):
                return estimated(self._compute(hardware))
            count = each.count * machines.billed_gpu_share(hardware.machine)
            chips.append(_part(each.type, count, "", quote.rate.gpu, quote))
        if self._gpus_pay_for_host(hardware):
            return chips
        name = hardware.machine.name
        hosts = map(listed, (name, *filter(name.startswith, _OWN_HOST_RATES), family))
        host = next(filter(None, hosts), None)
        parts = [part for part in self._host(hardware, host) if part.hourly]
        return [*(parts if host else estimated(parts)), *chips]

    def _gpus_pay_for_host(self, hardware: Hardware) -> bool:
        family = machines.family_of(hardware.machine.name)
        gpu = _SOLD_BY_THE_GPU.get(family)
        if all(each.type != gpu for each in _accelerators(hardware)):
            return False
        # A user's price file may give the host a rate all the same.
        hosts = (family, hardware.machine.name, f"{family}+{gpu}")
        return not any(self._rates.has(Key(hardware.region, hardware.spot, n)) for n in hosts)

    def _host(self, hardware: Hardware, bundle: Quote | None) -> Iterator[Part]:
        machine = hardware.machine
        key = Key(hardware.region, hardware.spot, _billed_family(machine))
        quote = bundle or self._host_rate(key, machine)
        cpus = max(machines.billed_cpus(machine), _LEAST_VCPUS)
        extended = _extended_gib(machine)
        gib = machine.memory_mib / 1024 - extended
        name = "vCPUs" if bundle or quote.rate.gib else "vCPUs with memory"
        yield _part(name, cpus, "", quote.rate.vcpu, quote)
        yield _part("memory", gib, " GiB", quote.rate.gib, quote)
        if extended:
            quote = self._noted(
                key._replace(name=f"{key.name}-extended"), self._rates.extended(key)
            )
            yield _part("extended memory", extended, " GiB", quote.rate.gib, quote)

    def _host_rate(self, family: Key, machine: MachineType) -> Quote:
        for name in (machine.name, *filter(machine.name.startswith, _OWN_HOST_RATES)):
            if self._rates.has(own := family._replace(name=name)):
                return self._noted(own, self._rates.family(own))
        if machines.is_custom(machine.name):
            custom = family._replace(name=f"{family.name}-custom")
            return self._noted(custom, self._rates.custom(family))
        return self._noted(family, self._rates.family(family))

    def _storage(self, hardware: Hardware, family: str) -> Iterator[Part]:
        ssd = Key(hardware.region, hardware.spot, f"local-ssd-{family}")
        if not self._rates.has(ssd):
            ssd = ssd._replace(name="local-ssd")
        # Persistent disks cost the same under a spot VM.
        disks = [
            (Key(hardware.region, False, d.type or "disk"), d.size_gib) for d in hardware.disks
        ]
        ssd_gib = 0 if self._gpus_pay_for_host(hardware) else hardware.local_ssd_gib
        for key, gib in [(ssd, ssd_gib), *disks]:
            if gib > 0:
                own = hardware.flex_start and key is ssd and self.table.flex_start.get(key)
                quote = Quote(own) if own else self._noted(key, self._rates.disk(key))
                yield _part(key.name, gib, " GiB", quote.rate.gib_month / HOURS_A_MONTH, quote)

    def _noted(self, key: Key, quote: Quote) -> Quote:
        if quote.estimate:
            self._say_once(f"No rate is listed for {key}; estimated from {quote.estimate}")
        return quote

    def _say_once(self, notice: str) -> None:
        with self._lock:
            if notice in self._said or len(self._said) >= _MOST_NOTICES:
                return
            self._said.add(notice)
        log.warning("%s", notice)


def _part(name: str, amount: float, unit: str, each: float, quote: Quote) -> Part:
    return Part(name, f"{amount:g}{unit}", amount * each, quote.rate.date, quote.estimate)


def _billed_family(machine: MachineType) -> str:
    is_m1 = machine.name.startswith(_M1_BY_ITS_OLD_NAME)
    return "m1" if is_m1 else machines.family_of(machine.name)


def _accelerators(hardware: Hardware) -> list[Accelerator]:
    """Those stated or, since a TPU machine may state none, the chips that its name counts."""
    stated = [accelerator for accelerator in hardware.accelerators if accelerator.count > 0]
    chips = machines.tpu_chips(hardware.machine)
    return [Accelerator("tpu", chips)] if chips and not stated else stated


def _extended_gib(machine: MachineType) -> float:
    if not machine.name.endswith("-ext"):
        return 0
    # Where ordinary memory ends. For families newer than N4, 8 GiB a vCPU is a guess.
    ordinary = 6.5 if machines.family_of(machine.name) == "n1" else 8
    return max(machine.memory_mib / 1024 - machine.cpus * ordinary, 0)


def _warn_of_misspelled_families(discounts: Mapping[str, float], table: RateTable) -> None:
    """Only a warning, because the family may be newer than the table."""
    families = {name.partition("+")[0] for name in {key.name for key in table.rates}}
    for family in sorted(discounts.keys() - families):
        close = difflib.get_close_matches(family, sorted(families), n=1)
        hint = f"; did you mean {close[0]}?" if close else ""
        log.warning("prices.discounts names %s, a family with no listed rates%s", family, hint)


def _hardware_of(labels: Mapping[str, str], region: str, gpu_label: str) -> tuple[Hardware, bool]:
    """What a node's labels tell, without disks, and whether its machine type had to be guessed."""
    types = [labels.get(label, "") for label in TYPE_LABELS]
    known = next(filter(None, map(machines.known_machine, types)), None)
    machine = known or next(filter(None, map(_from_name, types)), _ORDINARY)
    places = (region_of(labels.get(label, "")) for label in _PLACE_LABELS)
    hardware = Hardware(
        region=next(filter(is_region, places), region),
        machine=machine,
        spot=any(labels.get(label, "").lower() == value for label, value in _SPOT_LABELS),
        accelerators=machine.accelerators or _attached_gpus(labels, gpu_label),
        local_ssd_gib=machines.bundled_ssd_gib(machine),
    )
    return hardware, known is None


def _from_name(name: str) -> MachineType | None:
    """A type newer than our catalogue, sized by what names like n9-highmem-16 usually mean."""
    if not (match := _SHAPE.fullmatch(name)):
        return None
    cpus = int(match["cpus"])
    gib = cpus * _GIB_PER_VCPU.get(match["shape"], TYPICAL_GIB_PER_VCPU)
    return MachineType(name, cpus, gib * 1024)


def _attached_gpus(labels: Mapping[str, str], gpu_label: str) -> tuple[Accelerator, ...]:
    gpu = labels.get(gpu_label, "")
    if gpu.lower() in ("", "false", "none", "0"):
        return ()
    counts = (labels.get(label, "") for label in _GPU_COUNT_LABELS)
    count = next((text for text in counts if re.fullmatch("[1-9][0-9]?", text)), "1")
    return (Accelerator(gpu, int(count)),)
