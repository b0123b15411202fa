"""Dated rates, and the one way that newer ones are laid over older ones.

Sources split a machine's price differently. The catalog lists vCPUs, memory and GPUs apart, while
the shipped table was solved from whole-machine prices, which cannot separate parts that always
come in one proportion. Taking a vCPU rate from one and a memory rate from the other would count
the memory twice, or not at all. So the figures that only make sense together form one `Rate`,
and a rate is replaced, scaled or borrowed whole.
"""

import datetime
import enum
import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

FAMILY = r"[a-z]+[0-9]+[a-z]*"
HOURS_A_MONTH = 730
TYPICAL_GIB_PER_VCPU = 4


class Kind(enum.Enum):
    """What a rate pays for: how its name is spelled, and the figures that it has."""

    BUNDLE = rf"{FAMILY}\+nvidia-[-a-z0-9]+", ("vcpu", "gib", "gpu")
    GPU = r"nvidia-[-a-z0-9]+", ("gpu",)
    DISK = r"(?:pd|hyperdisk|local)-[-a-z0-9]+", ("gib_month",)
    EXTENDED_MEMORY = rf"{FAMILY}-extended", ("gib",)
    MACHINE = rf"{FAMILY}(?:-[a-z0-9]+)*", ("vcpu", "gib")

    def __init__(self, pattern: str, figures: tuple[str, ...]) -> None:
        self.pattern = re.compile(pattern)
        self.figures = figures


@functools.lru_cache(maxsize=1024)
def kind_of(name: str) -> Kind | None:
    return next((kind for kind in Kind if kind.pattern.fullmatch(name)), None)


def is_price(figure: float) -> bool:
    """From the catalog's smallest unit to far above its dearest, so no sum is 0 or infinite."""
    return 1e-9 <= figure <= 1e4


class Key(NamedTuple):
    region: str
    spot: bool
    name: str

    def __str__(self) -> str:
        return f"{'spot' if self.spot else 'on-demand'} {self.name} in {self.region}"


@dataclass(frozen=True, slots=True)
class Rate:
    """USD an hour for each unit, but a month for disks. A 0 means another figure covers it."""

    date: datetime.date
    vcpu: float = 0.0
    gib: float = 0.0
    gpu: float = 0.0
    gib_month: float = 0.0

    def times(self, factor: float) -> "Rate":
        return Rate(self.date, *(figure * factor for figure in self._figures))

    def ratio_to(self, other: "Rate") -> float | None:
        """How many times dearer this rate is, or None if the two split the price differently."""
        if any(bool(a) != bool(b) for a, b in zip(self._figures, other._figures, strict=True)):
            return None
        return self._typical / other._typical

    @property
    def _figures(self) -> tuple[float, ...]:
        return self.vcpu, self.gib, self.gpu, self.gib_month

    @property
    def _typical(self) -> float:
        return self.vcpu + self.gib * TYPICAL_GIB_PER_VCPU + self.gpu + self.gib_month


@dataclass(frozen=True)
class RateTable:
    date: datetime.date
    """When the table was made. A rate carried over from an older table keeps its own date."""
    rates: Mapping[Key, Rate]
    flex_start: Mapping[Key, Rate] = field(default_factory=dict)
    """Kept apart, since they are too few to estimate anything from. No key is spot."""

    def laid_over(self, base: "RateTable") -> "RateTable":
        """These rates, and those of `base` that they do not replace.

        A bundle outranks its host's and its GPU's separate rates, so it stays until both are here.
        """
        kept = {key: rate for key, rate in base.rates.items() if not self._has_parts_of(key)}
        return RateTable(self.date, {**kept, **self.rates}, {**base.flex_start, **self.flex_start})

    def _has_parts_of(self, key: Key) -> bool:
        return "+" in key.name and all(part in self.rates for part in parts_of(key))


def parts_of(key: Key) -> list[Key]:
    """The host and the GPU that a bundle stands for. Any other rate is its own only part."""
    return [Key(key.region, key.spot, name) for name in key.name.split("+")]
