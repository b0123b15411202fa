"""A rate for anything, anywhere: the table's own, or the best estimate that the table allows.

The price expander stops on an error and always picks a price of zero, so there must be an answer.
In order of preference, it is the listed rate, the same rate in the nearest region, or the rate of
the nearest relative.
"""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from statistics import median

from providers.gce.prices.table import TYPICAL_GIB_PER_VCPU, Key, Kind, Rate, RateTable, kind_of

PLAIN_FAMILY = "n2"
PLAIN_GPU = "nvidia-l4"

_CUSTOM_PREMIUM = 1.05  # What custom E2, N1, N2 and N2D cost in the shipped table.
_EXTENDED_PREMIUM = 2.25  # A guess, over the family's ordinary memory.
_GIB_IN_VCPUS = 0.12  # A guess: a GiB costs 0.11 to 0.13 of a vCPU in general-purpose families.

# NVIDIA numbers its dearest cards in hundreds, so a new name like theirs is no L4.
_FLAGSHIP_NAME = re.compile(r"nvidia-[a-z]{1,2}[1-9]00(?:-.*)?")
_FLAGSHIP_GPU = "nvidia-h100-80gb"
# Guesses, from each GPU's place in the range: its closest relative, and how much dearer it is.
_GPU_RELATIVES = {
    "nvidia-h200-141gb": (_FLAGSHIP_GPU, 1.1),
    "nvidia-gb200": (_FLAGSHIP_GPU, 1.75),
    "nvidia-gb300": (_FLAGSHIP_GPU, 2.0),
}
_DISK_RELATIVES = {"hyperdisk-throughput": "pd-standard"}
# A family's letter is its class. A class without rates resembles this one, or else n.
_CLASS_RELATIVES = {"x": "m", "h": "c", "z": "c"}
# Guesses near us-central1's prices, for a table that has nothing of the kind.
_LAST_RESORT = {
    Kind.MACHINE: {"vcpu": 0.03, "gib": 0.004},
    Kind.GPU: {"gpu": 0.6},
    Kind.DISK: {"gib_month": 0.1},
}

_DOUBT = 0.1  # A guess. Keeps two regions that share one rate from looking perfectly proportional.
_SPOT_SHARE = 0.35  # A guess, for a table without any spot rate.


@dataclass(frozen=True, slots=True)
class Quote:
    rate: Rate
    estimate: str = ""
    """What the rate was worked out from; empty when it is listed."""

    def times(self, factor: float, basis: str) -> "Quote":
        """This quote as the basis of an estimate for something else."""
        basis += "" if factor == 1 else f" x {factor:.3g}"
        estimate = f"{basis}, itself from {self.estimate}" if self.estimate else basis
        return Quote(self.rate.times(factor), estimate)


class Estimator:
    def __init__(self, table: RateTable) -> None:
        self._table = table
        self._regions = _Regions(table)
        self._names = {key.name for key in table.rates if not key.spot}
        self._bundles = {name.partition("+")[2]: name for name in self._names if "+" in name}
        # A family whose vCPU rate includes memory would misprice any shape but its own.
        self._model_families = sorted(
            {
                key.name
                for key, rate in table.rates.items()
                if not key.spot and rate.vcpu and rate.gib and "-" not in key.name
            }
        )

    def has(self, key: Key) -> bool:
        """Whether the rate is listed here, or can be borrowed from another region."""
        return key in self._table.rates or key.name in self._names

    def listed(self, key: Key) -> Quote | None:
        """The rate under this very name: from this region, or else scaled from another."""
        if rate := self._table.rates.get(key):
            return Quote(rate)
        region = self._regions.known(key.region)
        if region != key.region:
            nearby = self.listed(key._replace(region=region))
            return nearby and nearby.times(1, region)
        if key.spot:
            full = self.listed(key._replace(spot=False))
            return full and full.times(self._regions.spot_share(region, key.name), "on-demand")
        if borrowed := self._regions.borrow(region, key.name):
            return Quote(borrowed[0], f"{borrowed[1]}, scaled to the region")
        return None

    def family(self, key: Key) -> Quote:
        """The vCPUs and memory of a family's predefined shapes."""
        if quote := self._listed_as(Kind.MACHINE, key):
            return quote
        relative = min(self._model_families, key=lambda f: _distance(key.name, f), default="")
        return self._like(key, relative, Kind.MACHINE)

    def custom(self, key: Key) -> Quote:
        """The vCPUs and memory of a family's custom shapes."""
        if rate := self._table.rates.get(key._replace(name=f"{key.name}-custom")):
            return Quote(rate)
        return _unfolded(self.family(key)).times(_CUSTOM_PREMIUM, f"predefined {key.name}")

    def extended(self, key: Key) -> Quote:
        """Memory beyond what a family's custom shapes ordinarily allow."""
        if quote := self.listed(key._replace(name=f"{key.name}-extended")):
            return quote
        return _unfolded(self.family(key)).times(_EXTENDED_PREMIUM, f"{key.name} memory")

    def gpu(self, key: Key) -> Quote:
        """A GPU or TPU without its host."""
        if quote := self._listed_as(Kind.GPU, key):
            return quote
        relative, factor = _gpu_relative(key.name)
        if not self._listed_as(Kind.GPU, Key(key.region, False, relative)):
            relative, factor = PLAIN_GPU, 1.0
        return self._like(key, relative, Kind.GPU, factor)

    def bundle(self, key: Key) -> Quote | None:
        """A GPU together with its host, or None where the two are better priced apart."""
        gpu, factor = key.name, 1.0
        if gpu not in self._bundles and not self.has(key):
            gpu, factor = _gpu_relative(gpu)
        if gpu not in self._bundles:
            return None
        bundle = key._replace(name=self._bundles[gpu])
        apart = all(self.has(key._replace(name=name)) for name in bundle.name.split("+"))
        quote = None if apart and bundle not in self._table.rates else self.listed(bundle)
        return quote.times(factor, gpu) if quote and gpu != key.name else quote

    def disk(self, key: Key) -> Quote:
        if quote := self._listed_as(Kind.DISK, key):
            return quote
        usual = "local-ssd" if key.name.startswith("local-") else "pd-balanced"
        return self._like(key, _DISK_RELATIVES.get(key.name, usual), Kind.DISK)

    def _listed_as(self, kind: Kind, key: Key) -> Quote | None:
        """Names may come from labels, so a GPU called n2 must not get the family's rate."""
        return self.listed(key) if kind_of(key.name) is kind else None

    def _like(self, key: Key, relative: str, kind: Kind, factor: float = 1.0) -> Quote:
        # A relative's spot rate reflects the demand for that relative, so it is not used.
        if found := self._listed_as(kind, Key(key.region, False, relative)):
            quote = found.times(factor, relative)
        else:
            quote = Quote(Rate(self._table.date, **_LAST_RESORT[kind]), "a guess")
        if not key.spot:
            return quote
        share = self._regions.spot_share(self._regions.known(key.region), key.name)
        return quote.times(share, "on-demand")


def _gpu_relative(name: str) -> tuple[str, float]:
    card = name.removesuffix("-vws")  # The same card with a workstation licence.
    relative = _FLAGSHIP_GPU if _FLAGSHIP_NAME.fullmatch(card) else card
    return _GPU_RELATIVES.get(card, (relative, 1.0))


def _unfolded(quote: Quote) -> Quote:
    """Splits a vCPU rate that includes memory, so that it can price another shape."""
    if quote.rate.gib:
        return quote
    vcpu = quote.rate.vcpu / (1 + TYPICAL_GIB_PER_VCPU * _GIB_IN_VCPUS)
    return replace(quote, rate=replace(quote.rate, vcpu=vcpu, gib=vcpu * _GIB_IN_VCPUS))


def _distance(family: str, other: str) -> tuple[bool, bool, bool, int, int]:
    """Orders relatives by class, then processor maker, then generation, the newer first."""
    letters, generation, maker = _traits(family)
    other_letters, other_generation, other_maker = _traits(other)
    return (
        other_letters != letters,
        other_letters != _CLASS_RELATIVES.get(letters, "n"),
        other_maker != maker,
        abs(other_generation - generation),
        -other_generation,
    )


def _traits(family: str) -> tuple[str, int, str]:
    """For c4a: its class c, its generation 4, and the a of Arm."""
    match = re.fullmatch(r"([a-z]+)([0-9]{1,3})([a-z]*)", family)
    return (match[1], int(match[2]), match[3]) if match else _traits(PLAIN_FAMILY)


class _Regions:
    """How regions' prices relate, learned from the rates that a table does have.

    The closest region on a map is a poor guide to a missing rate: Zurich and Milan are neighbours
    with different prices. But Google prices a region at nearly one multiple of another across the
    board. So the nearest region is the one whose price list is most nearly proportional, and a rate
    borrowed from it is scaled by that proportion.

    Spot rates follow no such pattern. They are estimated as a share of the on-demand rate.
    """

    def __init__(self, table: RateTable) -> None:
        self._on_demand: dict[str, dict[str, Rate]] = {}
        for key, rate in table.rates.items():
            if not key.spot:
                self._on_demand.setdefault(key.region, {})[key.name] = rate
        self._neighbours: dict[str, list[tuple[float, str, float]]] = {}
        self._name_shares, self._region_factors = self._learn_spot_shares(table)
        self._usual_share = median(self._name_shares.values() or [_SPOT_SHARE])

    def known(self, region: str) -> str:
        """The region itself or, if it has no rates, the best-stocked with the most similar name."""
        if region in self._on_demand:
            return region

        def likeness(other: str) -> tuple[int, int]:
            return len(_areas(region) & _areas(other)), len(self._on_demand[other])

        return max(sorted(self._on_demand), key=likeness, default=region)

    def borrow(self, region: str, name: str) -> tuple[Rate, str] | None:
        """An on-demand rate scaled to a known region, and the region that it came from."""
        if region not in self._on_demand:
            return None
        if region not in self._neighbours:  # Threads that race here compute the same list.
            self._neighbours[region] = sorted(self._compare(region, o) for o in self._on_demand)
        for _, other, proportion in self._neighbours[region]:
            if rate := self._on_demand[other].get(name):
                return rate.times(proportion), other
        return None

    def spot_share(self, region: str, name: str) -> float:
        """The likely spot rate over the on-demand one: the name's usual, tilted by the region's."""
        share = self._name_shares.get(name, self._usual_share)
        return min(1.0, share * self._region_factors.get(region, 1.0))

    def _compare(self, region: str, other: str) -> tuple[float, str, float]:
        """How far the two price lists are from proportional, `other`, and the proportion."""
        theirs = self._on_demand[other]
        ratios = [
            ratio
            for name, rate in self._on_demand[region].items()
            if name in theirs and (ratio := rate.ratio_to(theirs[name]))
        ]
        if not ratios:
            return math.inf, other, 1.0
        proportion = median(ratios)
        spread = sum(abs(math.log(ratio / proportion)) for ratio in ratios)
        return (spread + _DOUBT) / len(ratios), other, proportion

    def _learn_spot_shares(self, table: RateTable) -> tuple[dict[str, float], dict[str, float]]:
        shares: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for (region, spot, name), rate in table.rates.items():
            full = self._on_demand.get(region, {}).get(name)
            if spot and full and (share := rate.ratio_to(full)):
                shares[name][region] = share
        usual = {name: median(by_region.values()) for name, by_region in shares.items()}
        factors = defaultdict(list)
        for name, by_region in shares.items():
            for region, share in by_region.items():
                factors[region].append(share / usual[name])
        return usual, {region: median(found) for region, found in factors.items()}


def _areas(region: str) -> set[str]:
    """For europe-west4: europe and europe-west."""
    return {region.partition("-")[0], region.rstrip("0123456789")}
