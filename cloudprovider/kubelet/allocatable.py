"""The kubelet's sum from capacity down to allocatable, and the steps that explain a node."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal

from cloudprovider.kubelet.layers import Layer, Sourced
from cloudprovider.kubernetes.units import MIB, format_resource
from cloudprovider.problems import Problem

_SIGNALS = {"memory": "memory.available", "ephemeral-storage": "nodefs.available"}
_RESERVABLE = ("cpu", *_SIGNALS)

Terms = list[Sourced[Decimal]]
"""An amount, then what is taken from it, as negative amounts."""


@dataclass(frozen=True, slots=True)
class Step:
    """One row of an explanation."""

    subject: str
    value: str
    source: str


def total(terms: Terms) -> Decimal:
    return max(Decimal(0), sum((term.value for term in terms), Decimal(0)))


@dataclass(frozen=True, slots=True)
class ResourceBreakdown:
    """One resource of a node, as the terms that add up to its capacity and its allocatable."""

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

    @property
    def warnings(self) -> Iterator[Problem]:
        if self.name in _RESERVABLE and not self.allocatable:
            text = f"no {self.name} is left for pods, so none that requests it will grow this group"
            cure = "compare the reservations with the machine in `migscaler template --explain`"
            yield Problem("", text, cure, code="nothing_allocatable")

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


def breakdowns(estimates: Mapping[str, Terms], settings: Layer) -> list[ResourceBreakdown]:
    """CPU, memory and storage, then the other resources by name.

    `settings` has KUBELET_DEFAULTS merged in. A capacity that it states outranks the estimate.
    """
    supplies = {**estimates, **{name: [stated] for name, stated in settings.resources.items()}}
    if (per_core := settings.pods_per_core) and per_core.value:
        limit = Sourced(per_core.value * total(supplies["cpu"]), f"{per_core.source}, for each CPU")
        supplies["pods"] = min(supplies["pods"], [limit], key=total)
    names = [name for name in _RESERVABLE if name in supplies]
    names += sorted(supplies.keys() - _RESERVABLE)
    return [ResourceBreakdown(n, supplies[n], [*_withheld(n, supplies, settings)]) for n in names]


def resources_set_by(layer: Layer) -> frozenset[str]:
    """The resources whose capacity or allocatable the layer has a say in."""
    names = {*layer.resources, *layer.kube_reserved, *layer.system_reserved, *layer.static_pods}
    names.update(name for name, signal in _SIGNALS.items() if signal in layer.eviction_hard)
    if layer.ephemeral_ssds is not None:
        names.add("ephemeral-storage")
    return frozenset(names)


def without_allowed_pods(defaults: Layer, stated: Layer, configured: Layer) -> Layer:
    """A distribution's defaults, less the static pods that the configuration already allows for.

    Many configurations do so under `system_reserved`. Whatever that has beyond the node's own
    system reservation is taken to be such an allowance.
    """
    pods = {}
    for name, request in defaults.static_pods.items():
        own, given = (layer.system_reserved.get(name) for layer in (stated, configured))
        allowed = max(given.value - (own.value if own else 0), Decimal(0)) if given else 0
        source = f"{request.source}, beyond system_reserved" if allowed else request.source
        pods[name] = Sourced(max(request.value - allowed, Decimal(0)), source)
    return replace(defaults, static_pods=pods)


def _withheld(
    name: str, supplies: Mapping[str, Terms], settings: Layer
) -> Iterator[Sourced[Decimal]]:
    if name not in _RESERVABLE:
        return
    reserved = [
        Sourced(-each.value, f"{kind}: {each.source}")
        for kind, amounts in (
            ("kube-reserved", settings.kube_reserved),
            ("system-reserved", settings.system_reserved),
        )
        if (each := amounts.get(name))
    ]
    # Pinned CPUs replace the reservations. Larger ones stay, as they may allow for static pods.
    pinned = settings.reserved_cpus if name == "cpu" else None
    if pinned and pinned.value >= -sum(term.value for term in reserved):
        reserved = [Sourced(-pinned.value, f"reserved CPUs: {pinned.source}")]
    yield from reserved
    if (pods := settings.static_pods.get(name)) and pods.value:
        yield Sourced(-pods.value, f"static pods: {pods.source}")
    if name in _SIGNALS:
        threshold = settings.eviction_hard[_SIGNALS[name]]
        amount = threshold.value.of(total(supplies[name]))
        yield Sourced(-amount, f"hard eviction threshold: {threshold.source}")
    if name == "memory":
        for other, terms in supplies.items():
            if other.startswith("hugepages-"):
                yield Sourced(-total(terms), f"{other}: {terms[0].source}")


def setting_steps(settings: Layer) -> Iterator[Step]:
    """A row for each label, taint and option."""
    for key, label in sorted(settings.labels.items()):
        yield Step(f"label {key}", label.value, label.source)
    for (key, effect), taint in settings.taints.items():
        yield Step(f"taint {key}", f"{taint.value.value}:{effect}".lstrip(":"), taint.source)
    for name, option in settings.options.items():
        value = str(option.value).lower()
        shown = value.removesuffix(".0") + "s" if name.endswith("_time") else value
        yield Step(f"option {name}", shown, option.source)
