"""How a group's next node may differ from its template, and whether a pod might then fit it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import NamedTuple

from cloudprovider.kubernetes.nodes import has_control_plane_role
from cloudprovider.kubernetes.resources import accelerators_in
from cloudprovider.kubernetes.scheduling import NODE_NAME, Needs, Requirement, unmet
from cloudprovider.kubernetes.units import format_resource
from cloudprovider.model import NodeTemplate, Resources

_OWN_LABELS = "migscaler/"


class Assumption(NamedTuple):
    node: NodeTemplate
    """The template, changed just enough for the pod to fit."""
    changes: tuple[str, ...]
    """In words that follow "it may have"."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Leeway:
    labels: Mapping[str, Sequence[str | None]] = field(default_factory=dict)
    """The other values that each of these keys may have. None stands for no such label."""
    doubted: frozenset[str] = frozenset()
    """Keys of taints that may be missing, and of other labels that may have any value or none."""
    resources: Resources = field(default_factory=dict)
    """The most that it may have of each."""
    is_open: bool = False
    """It may have any label or device that the template lacks."""
    machine: Mapping[str, str] = field(default_factory=dict)
    """But a label whose key ends in one of these words has this value."""

    @classmethod
    def unsure(cls, doubted: frozenset[str], zone: str, machine_type: str) -> "Leeway":
        region = zone.rpartition("-")[0]
        machine = {"zone": zone, "region": region, "instance-type": machine_type}
        return cls(doubted=doubted, is_open=True, machine=machine)

    def assume(self, needs: Needs, node: NodeTemplate) -> Assumption | None:
        """None if the pod cannot fit, or has no use for the node's accelerators."""
        lacking, taints = needs.lacking(node.allocatable), list(needs.untolerated(node.taints))
        is_wasted = accelerators_in(node.capacity) and not accelerators_in(dict(needs.requests))
        if node.unschedulable or is_wasted or any(e.key not in self.doubted for e in taints):
            return None
        if not all(self._may_have(name, amount, needs, node) for name, amount in lacking.items()):
            return None
        options = (self._relabelled(each, node.labels) for each in needs.alternatives())
        labels = min((each for each in options if each is not None), key=len, default=None)
        if labels is None:
            return None
        assumed = replace(
            node,
            labels={
                k: value for k, value in {**node.labels, **labels}.items() if value is not None
            },
            taints=tuple(each for each in node.taints if each not in taints),
            capacity={**node.capacity, **self._raised(lacking, node.capacity)},
            allocatable={**node.allocatable, **self._raised(lacking, node.allocatable)},
        )
        changes = (
            *(f"no label {k}" if v is None else f"the label {k}={v}" for k, v in labels.items()),
            *(f"no taint {each}" for each in taints),
            *(f"{format_resource(name, amount)} of {name}" for name, amount in lacking.items()),
        )
        return Assumption(assumed, changes)

    def _raised(self, lacking: Resources, sizes: Resources) -> Resources:
        """To the most, since DaemonSets need room too."""
        most = self.resources
        return {
            k: max(amount, most.get(k, amount), sizes.get(k, amount))
            for k, amount in lacking.items()
        }

    def _may_have(self, name: str, amount: Decimal, needs: Needs, node: NodeTemplate) -> bool:
        if name in node.allocatable or name in self.resources or not self.is_open:
            return amount <= self.resources.get(name, 0)
        if name.startswith("hugepages-"):  # They come out of the memory.
            pages = (n for each, n in needs.requests if each.startswith(("hugepages-", "memory")))
            return sum(pages) < node.allocatable.get("memory", 0)
        # A GPU's shares and partitions have names of their own, but no script adds a GPU.
        return "/" in name and bool(
            accelerators_in(node.capacity) or not accelerators_in({name: amount})
        )

    def _relabelled(
        self, requirements: Sequence[Requirement], labels: Mapping[str, str]
    ) -> dict[str, str | None] | None:
        """The labels to change so that all are met. None if that cannot be."""
        changed = {}
        for key in dict.fromkeys(each.key for each in unmet(requirements, labels)):
            own = [each for each in requirements if each.key == key]
            values = [v for v in self._values(key, own, labels) if all(e.allows(v) for e in own)]
            if not values:
                return None
            changed[key] = values[0]
        return changed

    def _values(
        self, key: str, requirements: Sequence[Requirement], labels: Mapping[str, str]
    ) -> Iterator[str | None]:
        is_barred = key.startswith((NODE_NAME, _OWN_LABELS)) or has_control_plane_role([key], ())
        is_free = key in self.doubted or (self.is_open and key not in labels)
        if key in self.labels or is_barred or not is_free:
            yield from self.labels.get(key, ())
        elif "/" in key and (known := self.machine.get(key.rpartition("/")[2])):
            yield known
        else:
            yield None
            for each in requirements:
                yield from _examples(each)


def _examples(requirement: Requirement) -> Sequence[str]:
    """Values that it allows."""
    step = {"Gt": 1, "Lt": -1}.get(requirement.operator)
    if step and re.fullmatch("[0-9]{1,18}", bound := "".join(requirement.values)):
        return [str(int(bound) + step)]
    return requirement.values if requirement.operator == "In" else ["true"]
