"""What one source says about a node, and how several sources are laid over one another."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Generic, Self, TypeVar

from cloudprovider.kubernetes.units import parse_amount
from cloudprovider.model import Taint
from cloudprovider.problems import Problem

T = TypeVar("T")
K = TypeVar("K")

ARCH_LABEL = "kubernetes.io/arch"
OS_LABEL = "kubernetes.io/os"

_PERCENTAGE = re.compile(r"([0-9]{1,3}(?:\.[0-9]{1,20})?)%")


TaintId = tuple[str, str]
"""A key and an effect, which is what makes two taints the same one to Kubernetes."""


@dataclass(frozen=True, slots=True)
class Sourced(Generic[T]):
    value: T
    source: str


def sourced(values: Mapping[K, T], source: str) -> dict[K, Sourced[T]]:
    return {key: Sourced(value, source) for key, value in values.items()}


def sourced_taints(taints: Iterable[Taint], source: str) -> dict[TaintId, Sourced[Taint]]:
    return {(taint.key, taint.effect): Sourced(taint, source) for taint in taints}


@dataclass(frozen=True, slots=True)
class Threshold:
    """What the kubelet keeps free by eviction: bytes, or a percentage of the capacity."""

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


@dataclass(frozen=True, slots=True, kw_only=True)
class Layer:
    """Settings with their sources. An absent key, or None, leaves the matter to lower layers."""

    labels: Mapping[str, Sourced[str]] = field(default_factory=dict)
    taints: Mapping[TaintId, Sourced[Taint]] = field(default_factory=dict)
    remove_labels: frozenset[str] = frozenset()
    """Keys of labels to drop from this layer and those below."""
    remove_taints: frozenset[str] = frozenset()
    """Keys of taints to drop from the layers below, so this one can give a key a new effect."""
    resources: Mapping[str, Sourced[Decimal]] = field(default_factory=dict)
    """Capacities that are stated outright, and so need no estimate."""
    kube_reserved: Mapping[str, Sourced[Decimal]] = field(default_factory=dict)
    system_reserved: Mapping[str, Sourced[Decimal]] = field(default_factory=dict)
    reserved_cpus: Sourced[Decimal] | None = None
    """How many CPUs are pinned to the system. They take the place of both reservations' CPU."""
    pods_per_core: Sourced[Decimal] | None = None
    static_pods: Mapping[str, Sourced[Decimal]] = field(default_factory=dict)
    """Their requests. The protocol cannot carry the pods, so these come out of allocatable."""
    eviction_hard: Mapping[str, Sourced[Threshold]] = field(default_factory=dict)
    options: Mapping[str, Sourced[Any]] = field(default_factory=dict)
    """By field of `GroupOptions`."""
    os_distribution: str | None = None
    architecture: str | None = None
    """Only a claim: a provider that knows the machine knows better."""
    ephemeral_ssds: int | None = None
    """How many local SSDs back ephemeral storage."""
    all_ssds_are_ephemeral: bool | None = None
    """Counts where `ephemeral_ssds` gives no number."""
    boot_disk_is_ephemeral: bool | None = None
    """Whether the boot disk backs ephemeral storage when no local SSD does."""
    ephemeral_limit: Sourced[Decimal] | None = None
    """The most bytes of the boot disk that the kubelet's file system may take."""
    warnings: tuple[Problem, ...] = ()
    """None quotes anything of the source."""
    entries_read: int = field(default=0, compare=False)
    """With those that a later one has overridden."""


def warning(text: str, cure: str, *, code: str) -> Layer:
    """A layer that only warns."""
    return Layer(warnings=(Problem("", text, cure, code=code),))


_DEFAULT = "the kubelet's default"
KUBELET_DEFAULTS = Layer(
    resources=sourced({"pods": Decimal(110)}, _DEFAULT),
    eviction_hard=sourced(
        {"memory.available": Threshold.parse("100Mi"), "nodefs.available": Threshold.parse("10%")},
        _DEFAULT,
    ),
    boot_disk_is_ephemeral=True,
)


def merge(*layers: Layer) -> Layer:
    """The layers as one. They come lowest first, and a higher one wins key by key.

    The result keeps the removals, so it can be merged again in place of its parts.
    """
    labels: dict[str, Sourced[str]] = {}
    taints: dict[TaintId, Sourced[Taint]] = {}
    for layer in layers:
        labels.update(layer.labels)
        for key in layer.remove_labels:
            labels.pop(key, None)
        if layer.remove_taints:
            taints = {k: t for k, t in taints.items() if t.value.key not in layer.remove_taints}
        taints.update(layer.taints)
    return Layer(
        labels=labels,
        taints=taints,
        remove_labels=frozenset(
            key for layer in layers for key in layer.remove_labels if key not in labels
        ),
        remove_taints=frozenset(key for layer in layers for key in layer.remove_taints),
        resources=_union(layer.resources for layer in layers),
        kube_reserved=_union(layer.kube_reserved for layer in layers),
        system_reserved=_union(layer.system_reserved for layer in layers),
        reserved_cpus=_last(layer.reserved_cpus for layer in layers),
        pods_per_core=_last(layer.pods_per_core for layer in layers),
        static_pods=_union(layer.static_pods for layer in layers),
        eviction_hard=_union(layer.eviction_hard for layer in layers),
        options=_union(layer.options for layer in layers),
        os_distribution=_last(layer.os_distribution for layer in layers),
        architecture=_last(layer.architecture for layer in layers),
        ephemeral_ssds=_last(layer.ephemeral_ssds for layer in layers),
        all_ssds_are_ephemeral=_last(layer.all_ssds_are_ephemeral for layer in layers),
        boot_disk_is_ephemeral=_last(layer.boot_disk_is_ephemeral for layer in layers),
        ephemeral_limit=_last(layer.ephemeral_limit for layer in layers),
        warnings=tuple(dict.fromkeys(each for layer in layers for each in layer.warnings)),
        entries_read=sum(layer.entries_read for layer in layers),
    )


def _union(mappings: Iterable[Mapping[K, T]]) -> dict[K, T]:
    return {key: value for mapping in mappings for key, value in mapping.items()}


def _last(values: Iterable[T | None]) -> T | None:
    return next((value for value in reversed(list(values)) if value is not None), None)
