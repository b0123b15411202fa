"""Remembers whose each Node is, for as long as the Node exists. No I/O.

A Node outlives its machine, and the autoscaler may go on asking about both.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from cloudprovider.cluster.matching import Matches
from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.model import NodeGroup

_NOTICED_WITHIN = timedelta(minutes=5)  # Kubernetes marks a silent Node within a minute by default.


@dataclass(frozen=True, slots=True)
class StaleNode:
    """One that is not Ready, and whose machine has left our groups or has been made again."""

    node: ClusterNode
    machine_id: str
    successor: ClusterNode | None = None
    """The Node that the machine has now."""


class _Owner(NamedTuple):
    node: ClusterNode
    group_id: str
    instance_id: str
    machine_id: str


class Owners:
    def __init__(self) -> None:
        self._owners: dict[str, _Owner] = {}
        """By the name of the Node."""

    def machines(self, nodes: Mapping[str, ClusterNode]) -> dict[str, str]:
        """By the name of each Node that has been proved to be a machine's, that machine's id."""
        self._owners = {
            name: owner
            for name, owner in self._owners.items()
            if (node := nodes.get(name)) and _is_same(node, owner.node)
        }
        annotated = {name: node.machine_id for name, node in nodes.items() if node.machine_id}
        return annotated | {name: owner.machine_id for name, owner in self._owners.items()}

    def remember(self, groups: Sequence[NodeGroup], proved: Mapping[str, ClusterNode]) -> None:
        for group in groups:
            for each in group.instances:
                if node := proved.get(each.id):
                    self._owners[node.name] = _Owner(node, group.id, each.id, each.machine)

    def node_ids(
        self, groups: Sequence[NodeGroup], nodes: Mapping[str, ClusterNode], matches: Matches
    ) -> dict[str, dict[str, str]]:
        """For each group, the instances whose Nodes have other ids than the provider gives."""
        present = set()
        found: dict[str, dict[str, str]] = {group.id: {} for group in groups}
        uses = Counter(node.provider_id for node in nodes.values())
        for group in groups:
            for instance in group.instances:
                present.add(instance.id)
                node = matches.nodes.get(instance.id)
                node_id = node.provider_id if node else ""
                is_its_own = uses[node_id] == 1 or node_id == instance.machine_id
                if node_id not in ("", instance.id) and is_its_own:
                    found[group.id][instance.id] = node_id
        # The autoscaler may ask again for a deletion that has been carried out.
        for node, group_id, instance_id, _ in self._owners.values():
            is_renamed = node.provider_id not in ("", instance_id)
            if is_renamed and instance_id not in present and uses[node.provider_id] == 1:
                found.get(group_id, {})[instance_id] = node.provider_id
        return found


def stale_nodes(
    groups: Sequence[NodeGroup],
    matches: Matches,
    proved: Mapping[str, ClusterNode],
    machine_ids: Mapping[str, str],
) -> Iterator[StaleNode]:
    """`machine_ids` is as `Owners.machines` gives it."""
    instances = [each for group in groups for each in group.instances]
    present = {each.machine for each in instances}
    claimed = {node.name for some in matches.candidates.values() for node in some}
    for node in (each for each in matches.strays if each.is_ready is False):
        machine_id = machine_ids.get(node.name)
        if machine_id and machine_id not in present and node.name not in claimed:
            yield StaleNode(node, machine_id)
    for each in instances if matches.rivals else ():
        for node in matches.rivals.get(each.id, ()):
            is_own = machine_ids.get(node.name) == each.machine
            is_own |= node.provider_id in (each.id, each.machine)
            if is_own and (successor := proved.get(each.id)) and is_succeeded(node, successor):
                yield StaleNode(node, each.machine, successor)


def is_succeeded(node: ClusterNode, successor: ClusterNode) -> bool:
    """If the two were Ready side by side for long, they are two machines that share an id."""
    is_in_turn = (
        node.created <= successor.created and node.since <= successor.created + _NOTICED_WITHIN
    )
    return node.is_ready is False and bool(successor.is_ready) and is_in_turn


def _is_same(node: ClusterNode, seen: ClusterNode) -> bool:
    # A Node that only calls have shown is dated by when that was.
    is_dated = node.is_ready is not None and seen.is_ready is not None
    return node.provider_id == seen.provider_id and (not is_dated or node.created == seen.created)
