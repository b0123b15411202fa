"""What a pod needs of a node, and whether a node has that.

Only what one pod and one node decide between them. Other pods and volumes are left out.
"""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import NamedTuple

from cloudprovider.kubernetes.nodes import UNSIMULATED_PREFIXES
from cloudprovider.model import NodeTemplate, Resources, Taint

NODE_NAME = "metadata.name"
"""The key of a requirement on a node's name, which no new node has."""


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def allows(self, value: str | None) -> bool:
        match self.operator:
            case "In" | "NotIn":
                return (value in self.values) == (self.operator == "In")
            case "Exists" | "DoesNotExist":
                return (value is not None) == (self.operator == "Exists")
        try:
            difference = int(value or "") - int(self.values[0])
        except (ValueError, IndexError):
            return False
        return difference > 0 if self.operator == "Gt" else difference < 0

    def __str__(self) -> str:
        if self.operator == "In" and len(self.values) == 1:
            return f"{self.key}={self.values[0]}"
        return f"{self.key} {self.operator} {', '.join(self.values)}".strip()


class Toleration(NamedTuple):
    key: str
    operator: str
    value: str
    effect: str

    def tolerates(self, taint: Taint) -> bool:
        return (
            self.effect in ("", taint.effect)
            and self.key in ("", taint.key)
            and (self.operator == "Exists" or self.value == taint.value)
        )


class Needs(NamedTuple):
    """Equal for the replicas of one workload."""

    requests: tuple[tuple[str, Decimal], ...] = ()
    selector: tuple[Requirement, ...] = ()
    affinity: tuple[tuple[Requirement, ...], ...] = ()
    """Any one of these terms will do. One that is empty matches no node."""
    spread: tuple[Requirement, ...] = ()
    """A node must have each label that the pod is strictly spread over."""
    tolerations: tuple[Toleration, ...] = ()

    def alternatives(self) -> list[tuple[Requirement, ...]]:
        """A node must meet all the requirements of any one."""
        common = self.selector + self.spread
        return [common + term for term in self.affinity if term] if self.affinity else [common]

    def within(self, terms: tuple[tuple[Requirement, ...], ...]) -> "Needs":
        """A node must also meet one of these, as a volume's affinity demands."""
        both = tuple(own + other for own in self.affinity if own for other in terms)
        return self._replace(affinity=(both or self.affinity or terms) if terms else self.affinity)

    def untolerated(self, taints: Iterable[Taint]) -> Iterator[Taint]:
        for taint in taints:
            repels = taint.effect != "PreferNoSchedule"
            is_simulated = not taint.key.startswith(UNSIMULATED_PREFIXES)
            if repels and is_simulated and not any(e.tolerates(taint) for e in self.tolerations):
                yield taint

    def lacking(self, allocatable: Resources) -> dict[str, Decimal]:
        """The requests that are more than there is."""
        return {name: amount for name, amount in self.requests if amount > allocatable.get(name, 0)}

    def admits(self, node: NodeTemplate) -> bool:
        """Whatever its size."""
        return (
            not node.unschedulable
            and any(not unmet(each, node.labels) for each in self.alternatives())
            and not any(self.untolerated(node.taints))
        )

    def fits(self, node: NodeTemplate) -> bool:
        return self.admits(node) and not self.lacking(node.allocatable)


class Workload(NamedTuple):
    """Equal for pods that can be placed alike."""

    needs: Needs
    apart: str = ""
    """Unless it is empty, no two pods with an equal one may share a node."""
    priority: int = 0
    claims: tuple[str, ...] = ()
    """The names of its volumes' claims."""


def room_beside(allocatable: Resources, pods: Iterable[Needs]) -> dict[str, Decimal]:
    room = dict(allocatable)
    for needs in pods:
        for name, amount in (*needs.requests, ("pods", Decimal(1))):
            room[name] = room.get(name, Decimal(0)) - amount
    return room


def unmet(requirements: Iterable[Requirement], labels: Mapping[str, str]) -> list[Requirement]:
    return [each for each in requirements if not each.allows(labels.get(each.key))]
