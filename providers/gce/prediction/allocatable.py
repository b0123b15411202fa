"""The kubelet's sum from capacity down to allocatable, and that sum written out as steps."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal

from cloudprovider.kubernetes.units import MIB, format_resource
from providers.gce.prediction.capacity import Terms, total
from providers.gce.prediction.settings import Settings, Sourced, Step

_SIGNALS = {"memory": "memory.available", "ephemeral-storage": "nodefs.available"}
_RESERVABLE = ("cpu", *_SIGNALS)


@dataclass(frozen=True, slots=True)
class Budget:
    """One resource of a node."""

    name: str
    supply: Terms
    withheld: Terms
    """What the kubelet keeps from pods, as negative amounts."""

    @property
    def capacity(self) -> Decimal:
        return total(self.supply)

    @property
    def allocatable(self) -> Decimal:
        return total(self.supply + self.withheld)

    def steps(self) -> Iterator[Step]:
        yield from (Step(self.name, self._show(term.value), term.source) for term in self.supply)
        if self.name in _RESERVABLE:
            yield Step(f"{self.name} capacity", self._show(self.capacity), "sum")
            for term in self.withheld:
                yield Step(self.name, self._show(term.value), term.source)
            yield Step(f"{self.name} allocatable", self._show(self.allocatable), "sum")

    def _show(self, amount: Decimal) -> str:
        if self.name in _SIGNALS:  # One unit throughout, so that a reader can follow the sum.
            return f"{amount / MIB:.1f}".removesuffix(".0") + "Mi"
        return format_resource(self.name, amount)


def budgets(supplies: Mapping[str, Terms], settings: Settings) -> list[Budget]:
    """A budget for each resource: CPU, memory and storage, then the others by name."""
    names = [name for name in _RESERVABLE if name in supplies]
    result = [Budget(n, supplies[n], list(_withheld(n, supplies, settings))) for n in names]
    for budget in result:
        if not budget.allocatable:
            settings.warn(
                f"no {budget.name} is left for pods, so none that requests it will grow this "
                "group; compare the reservations with the machine in `migscaler template --explain`"
            )
    return result + [Budget(n, supplies[n], []) for n in sorted(supplies) if n not in names]


def _withheld(
    name: str, supplies: Mapping[str, Terms], settings: Settings
) -> Iterator[Sourced[Decimal]]:
    if kube := settings.kube_reserved.get(name):
        yield Sourced(-kube.value, f"kube-reserved: {kube.source}")
    if system := settings.system_reserved.get(name):
        yield Sourced(-system.value, f"system-reserved: {system.source}")
    if name in _SIGNALS:
        threshold = settings.eviction_hard[_SIGNALS[name]]
        amount = threshold.value.of(total(supplies[name]))
        yield Sourced(-amount, f"hard eviction threshold: {threshold.source}")
    if name == "memory":
        for other, terms in supplies.items():
            if other.startswith("hugepages-"):
                yield Sourced(-total(terms), f"{other}: {terms[0].source}")
