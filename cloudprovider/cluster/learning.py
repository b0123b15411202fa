"""Works out what a group's next node will be from the nodes that it has. No I/O.

Only what all its Ready nodes agree on is kept, without what belongs to one node or one moment. A
group that has never had a node borrows from its siblings: the groups whose machines boot from the
same content. Labels that name a zone or region are kept as placeholders for that purpose.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from cloudprovider.cluster.nodes import PER_NODE, PREFIX, ClusterNode
from cloudprovider.kubernetes.labels import HOSTNAME_LABEL
from cloudprovider.kubernetes.nodes import DRAINING, is_lasting
from cloudprovider.model import Declaration, NodeTemplate, Resources, Taint

_T = TypeVar("_T")

ZONE, REGION = "{zone}", "{region}"
"""In place of a label's value. No real value has braces."""

GPU = "nvidia.com/gpu"
_UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized"


@dataclass(frozen=True, slots=True)
class LearnedNode:
    content: str
    """The `Declaration.content` of the machines that it was learned from."""
    node: str
    """The name of one of them."""
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    capacity: Resources = field(default_factory=dict)
    """Empty, like `allocatable`, until a node has shown its size."""
    allocatable: Resources = field(default_factory=dict)
    as_declared: frozenset[str] = frozenset()
    """Keys of the labels and taints that their group had declared with this very value."""
    disputed: frozenset[str] = frozenset()
    """Keys of labels and taints that nodes have differed on."""


Knowledge = Mapping[tuple[str, str], LearnedNode]
"""By the id of a group, and the content that its machines had."""


def learn(
    nodes: Iterable[tuple[ClusterNode, str]],
    predicted: NodeTemplate,
    declaration: Declaration,
    previous: LearnedNode | None,
) -> LearnedNode | None:
    """From a group's nodes, each with its zone. None if none is fit to learn from."""
    fit = sorted(
        ((node, zone) for node, zone in nodes if _is_typical(node)), key=lambda n: n[0].name
    )
    if not fit:
        return None
    # What nodes have differed on, one node alone cannot settle.
    lone = previous if len(fit) == 1 else None
    declared = {key: value for key, value in predicted.labels.items() if key in declaration.labels}
    labels, disputed_labels = _agreed_labels(fit, declared, declaration.region, lone)
    taints, disputed_taints = _agreed_taints([node for node, _ in fit], predicted.taints, lone)
    sized = [node for node, _ in fit if not waits_for_gpu(node, predicted)]
    as_declared = {key for key, value in declared.items() if labels.get(key) == value}
    learned = LearnedNode(
        content=declaration.content,
        node=(sized[0] if sized else fit[0][0]).name,
        labels=labels,
        taints=tuple(taints),
        as_declared=frozenset(as_declared.union(t.key for t in predicted.taints if t in taints)),
        disputed=frozenset(disputed_labels | disputed_taints),
    )
    if sized and declaration.has_one_size:
        learned = _with_least_size(learned, sized)
    elif previous:
        learned = replace(learned, capacity=previous.capacity, allocatable=previous.allocatable)
    # The node's name alone is no news, and each change is written to the ConfigMap.
    return previous if previous and replace(learned, node=previous.node) == previous else learned


def _agreed_labels(
    nodes: Sequence[tuple[ClusterNode, str]],
    declared: Mapping[str, str],
    region: str,
    before: LearnedNode | None,
) -> tuple[dict[str, str], set[str]]:
    """The labels, and the keys on which there is no agreement."""
    # Equal labels are one object, so a large group costs little more than a small one.
    distinct = {(id(node.labels), zone): (node.labels, zone) for node, zone in nodes}.values()
    each_nodes = [_portable(labels, zone, region) for labels, zone in distinct]
    common = _common(labels.items() for labels in each_nodes)
    unsettled = before.disputed.difference(declared) if before else frozenset()
    agreed = {key: value for key, value in common if value != PER_NODE and key not in unsettled}
    for key, value in declared.items():
        # Whatever else they say, a declared value that none of them has would buy nodes in vain.
        values = {labels[key] for labels in each_nodes if key in labels}
        if values and values.isdisjoint((value, PER_NODE)):
            agreed[key] = min(values)
    keys = {key for labels in each_nodes for key in labels}
    return agreed, keys.union(unsettled) - agreed.keys() - {HOSTNAME_LABEL}


def _agreed_taints(
    nodes: Sequence[ClusterNode], declared: Sequence[Taint], before: LearnedNode | None
) -> tuple[list[Taint], set[str]]:
    """The taints, and the keys on which there is no agreement."""
    each_nodes = [list(filter(is_lasting, taints)) for taints in {node.taints for node in nodes}]
    agreed = _common(each_nodes)
    if before:
        # A taint that comes to a lone node was probably set by hand. If it were learned, no pod
        # would grow the group from zero, and so no node would come to correct it.
        known = {each.key for each in (*before.taints, *declared)}
        agreed = [each for each in agreed if each.key in known]
    return agreed, {each.key for taints in each_nodes for each in taints if each not in agreed}


def combine(siblings: Sequence[LearnedNode]) -> LearnedNode:
    """What several groups with the same content agree on."""
    combined = LearnedNode(
        content=siblings[0].content,
        node=siblings[0].node,
        labels=dict(_common(each.labels.items() for each in siblings)),
        taints=tuple(_common(each.taints for each in siblings)),
        as_declared=frozenset().union(*(each.as_declared for each in siblings)),
    )
    sized = [each for each in siblings if each.capacity]
    return _with_least_size(combined, sized) if sized else combined


def waits_for_gpu(node: ClusterNode, predicted: NodeTemplate) -> bool:
    return bool(predicted.capacity.get(GPU)) and not node.allocatable.get(GPU)


def _is_typical(node: ClusterNode) -> bool:
    is_in_transit = any(each.key in (_UNINITIALIZED, DRAINING) for each in node.taints)
    return bool(node.is_ready) and not node.is_cordoned and not is_in_transit


def _portable(labels: Mapping[str, str], zone: str, region: str) -> dict[str, str]:
    placeholders = {region: REGION, zone: ZONE}
    return {
        key: value and placeholders.get(value, value)
        for key, value in labels.items()
        if not key.startswith(PREFIX)
    }


def _common(collections: Iterable[Collection[_T]]) -> list[_T]:
    """The items that are in all of them, in a fixed order."""
    first, *rest = collections
    return sorted(set(first).intersection(*rest), key=str)


def _with_least_size(
    learned: LearnedNode, sized: Sequence[ClusterNode] | Sequence[LearnedNode]
) -> LearnedNode:
    """Equal machines differ by a few kB. Too large is the side that buys a node in vain."""
    return replace(
        learned,
        capacity=_least([each.capacity for each in sized]),
        allocatable=_least([each.allocatable for each in sized]),
    )


def _least(sizes: Sequence[Resources]) -> Resources:
    distinct = list({id(each): each for each in sizes}.values())
    least = {name: min(each[name] for each in distinct) for name in _common(distinct)}
    # A device shows as zero until its plugin has started.
    return {name: amount for name, amount in least.items() if amount or "/" not in name}
