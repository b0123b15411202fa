"""What the sources say about a node, laid over one another, with the origin of each value."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Generic, Self, TypeVar

from cloudprovider.kubernetes.units import parse_amount
from cloudprovider.model import Taint

T = TypeVar("T")
K = TypeVar("K")

ARCH_LABEL = "kubernetes.io/arch"
OS_LABEL = "kubernetes.io/os"

_PERCENTAGE = re.compile(r"([0-9]{1,3}(?:\.[0-9]{1,20})?)%")


@dataclass(frozen=True, slots=True)
class Step:
    """One row of an explanation."""

    subject: str
    value: str
    source: str


@dataclass(frozen=True, slots=True)
class Sourced(Generic[T]):
    value: T
    source: str


def sourced(values: Mapping[K, T], source: str) -> dict[K, Sourced[T]]:
    return {key: Sourced(value, source) for key, value in values.items()}


@dataclass(frozen=True, slots=True)
class Threshold:
    """A hard eviction threshold: bytes, or a percentage of the capacity."""

    amount: Decimal
    percent: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `100Mi` or `10%`. Raises ValueError, which never quotes the text."""
        if match := _PERCENTAGE.fullmatch(text.strip()):
            if Decimal(match[1]) > 100:
                raise ValueError("must be 100% at most")
            return cls(Decimal(match[1]), percent=True)
        try:
            return cls(parse_amount(text))
        except ValueError:
            raise ValueError("must be a quantity or a percentage, such as 100Mi or 10%") from None

    def of(self, capacity: Decimal) -> Decimal:
        if not self.percent:
            return self.amount
        # To the kubelet, 100% is another way to turn a threshold off.
        return Decimal(0 if self.amount == 100 else math.ceil(capacity * self.amount / 100))


_KUBELET_DEFAULT = "the kubelet's default"
_DEFAULT_THRESHOLDS = {
    "memory.available": Threshold.parse("100Mi"),
    "nodefs.available": Threshold.parse("10%"),
}


@dataclass(slots=True)
class Settings:
    """Starts as the kubelet's defaults. Each source then writes over it, key by key."""

    labels: dict[str, Sourced[str]] = field(default_factory=dict)
    taints: dict[tuple[str, str], Sourced[Taint]] = field(default_factory=dict)
    """By key and effect, which is what makes two taints the same one to Kubernetes."""
    resources: dict[str, Sourced[Decimal]] = field(
        default_factory=lambda: sourced({"pods": Decimal(110)}, _KUBELET_DEFAULT)
    )
    """Capacities that are stated outright, and so need no estimate."""
    kube_reserved: dict[str, Sourced[Decimal]] = field(default_factory=dict)
    system_reserved: dict[str, Sourced[Decimal]] = field(default_factory=dict)
    eviction_hard: dict[str, Sourced[Threshold]] = field(
        default_factory=lambda: sourced(_DEFAULT_THRESHOLDS, _KUBELET_DEFAULT)
    )
    options: dict[str, Sourced[Any]] = field(default_factory=dict)
    """By field of `GroupOptions`."""
    distribution: str = ""
    claims_arm: bool = False
    ephemeral_ssds: int = 0
    boot_disk_is_ephemeral: bool = True
    warnings: list[str] = field(default_factory=list)

    def add_taint(self, taint: Taint, source: str) -> None:
        self.taints[taint.key, taint.effect] = Sourced(taint, source)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)
