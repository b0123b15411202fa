"""Works out what a group's next node will be from the nodes that it has. No I/O.

What a node has as it joins is the template's doing, so each teaches once, as it arrives. Only what
they agree on is kept, without what belongs to one node or one moment. What comes later is held
apart, in `changes`.

A group that has never had a node borrows from its siblings: the groups whose machines boot from the
same content. Labels that name a zone or region are kept as placeholders for that purpose.
"""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import TypeVar

from cloudprovider.cluster import changes
from cloudprovider.cluster.changes import Change, Kind, is_young
from cloudprovider.cluster.nodes import PER_NODE, ClusterNode
from cloudprovider.kubernetes.labels import HOSTNAME_LABEL, PREFIX
from cloudprovider.kubernetes.nodes import DRAINING, is_lasting
from cloudprovider.kubernetes.resources import accelerators_in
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
    newest: datetime | None = None
    """When the last of them was made."""
    changes: tuple[Change, ...] = ()
    before: str = ""
    """A digest of what was learned before the last node came."""
    revision: int = 0
    """How often that has changed. It tells a fault that has come back from one that never went."""


Knowledge = Mapping[tuple[str, str], LearnedNode]
"""By the id of a group, and the content that its machines had."""


def learn(
    nodes: Sequence[tuple[ClusterNode, str]],
    arrivals: Collection[str],
    predicted: NodeTemplate,
    declaration: Declaration,
    previous: LearnedNode | None,
    *,
    now: datetime,
) -> LearnedNode | None:
    """From a group's typical nodes, each with its zone. `arrivals` names those that are new."""
    if not nodes:
        return None
    nodes = sorted(nodes, key=lambda each: (each[0].created, each[0].name))
    views = _Views(nodes, declaration.region)
    declared = {key: value for key, value in predicted.labels.items() if key in declaration.labels}
    new = [node for node, _ in nodes if node.name in arrivals or not previous]
    if previous and not new:
        learned = previous
    else:
        has_company = len(new) < len(nodes)
        learned = _as_joined(new, views, declared, previous, has_company=has_company)
        learned = _after(previous, replace(learned, content=declaration.content))
        if not any(is_young(node, now) for node in new):
            # Nothing shows when these came. If one is real, the next node teaches it.
            keys = {each.key for each in predicted.taints}
            learned = replace(learned, taints=tuple(t for t in learned.taints if t.key in keys))
    learned = _followed(
        learned, views, _portable(predicted.labels, declaration.zone, declaration.region), now
    )
    if declaration.has_one_size:
        learned = _with_devices(learned, views.nodes, now)
    else:
        learned = replace(learned, capacity={}, allocatable={})
    as_declared = {key for key, value in declared.items() if learned.labels.get(key) == value}
    as_declared.update(each.key for each in predicted.taints if each in learned.taints)
    newest = views.nodes[-1]
    found = _differences(newest, views.labels(newest), learned, predicted)
    later = changes.updated(learned.changes, found, newest, now)
    learned = replace(learned, as_declared=frozenset(as_declared), changes=later)
    return previous if learned == previous else learned  # One copy, in a large fleet.


class _Views:
    """The nodes, oldest first, and their labels as they are learned."""

    def __init__(self, nodes: Sequence[tuple[ClusterNode, str]], region: str) -> None:
        self.nodes = [node for node, _ in nodes]
        # Equal labels are one object, so a large group costs little more than a small one.
        self._keys = {node.name: (id(node.labels), zone) for node, zone in nodes}
        distinct = {(id(node.labels), zone): node.labels for node, zone in nodes}
        self._labels = {key: _portable(each, key[1], region) for key, each in distinct.items()}

    def labels(self, node: ClusterNode) -> Mapping[str, str]:
        return self._labels[self._keys[node.name]]

    def distinct_labels(self, nodes: Iterable[ClusterNode]) -> list[Mapping[str, str]]:
        return [self._labels[key] for key in {self._keys[node.name] for node in nodes}]


def _as_joined(
    new: Sequence[ClusterNode],
    views: _Views,
    declared: Mapping[str, str],
    previous: LearnedNode | None,
    *,
    has_company: bool,
) -> LearnedNode:
    """Beside earlier nodes, new ones must agree with what those taught. Alone they replace it."""
    kept = [previous] if previous and has_company else []
    each_labels = [*views.distinct_labels(new), *(each.labels for each in kept)]
    # What nodes have differed on, one node alone cannot settle.
    unsettled = previous.disputed.difference(declared) if previous and not new[1:] else frozenset()
    labels = _agreed_labels(each_labels, declared, unsettled)
    each_taints = [*{_lasting(node) for node in new}, *(each.taints for each in kept)]
    taints = _common(each_taints)
    disputed = {key for each in each_labels for key in each}.union(unsettled) - labels.keys()
    disputed.update(each.key for some in each_taints for each in some if each not in taints)
    sized: list[ClusterNode | LearnedNode] = [*new, *(each for each in kept if each.capacity)]
    devices = _devices(kept[0].capacity if kept else _least([each.capacity for each in new]))
    return LearnedNode(
        content="",
        # Its name is in warnings, and a new one would have them logged again.
        node=previous.node if previous and previous.labels == labels else new[0].name,
        labels=labels,
        taints=tuple(taints),
        capacity=_least([_own(each.capacity) for each in sized]) | devices,
        allocatable=_least([_own(each.allocatable) for each in sized]) | devices,
        disputed=frozenset(disputed - {HOSTNAME_LABEL}),
        newest=new[-1].created,
    )


def _agreed_labels(
    each_nodes: Sequence[Mapping[str, str]], declared: Mapping[str, str], unsettled: Collection[str]
) -> dict[str, str]:
    common = _common(labels.items() for labels in each_nodes)
    agreed = {key: value for key, value in common if value != PER_NODE and key not in unsettled}
    for key, value in declared.items():
        # Whatever else they say, a declared value that none of them has would buy nodes in vain.
        values = {labels[key] for labels in each_nodes if key in labels}
        if values and values.isdisjoint((value, PER_NODE)):
            agreed[key] = min(values)
    return agreed


def _after(previous: LearnedNode | None, learned: LearnedNode) -> LearnedNode:
    """A label or a device that earlier nodes had, and that a new one lacks, may yet come to it."""
    if not previous:
        return learned
    seen = previous.newest or datetime.fromtimestamp(0, UTC)
    lost = [
        Change("label", k, v, seen) for k, v in previous.labels.items() if k not in learned.labels
    ]
    devices = _devices(previous.capacity).items()
    lost += [
        Change("device", k, f"{n:f}", seen) for k, n in devices if n > learned.capacity.get(k, 0)
    ]
    sizes = sorted(f"{name} {amount:.2g}" for name, amount in previous.allocatable.items())
    later = [each[:2] for each in previous.changes if each.is_repeated]
    state = repr((sorted(previous.labels), previous.taints, sizes, later))
    before = hashlib.sha256(state.encode()).hexdigest()[:8]
    return replace(
        learned,
        newest=max(seen, learned.newest or seen),
        changes=(*lost, *previous.changes),
        before=before,
        revision=previous.revision + (previous.before not in ("", before)),
    )


def _followed(
    learned: LearnedNode, views: _Views, predicted: Mapping[str, str], now: datetime
) -> LearnedNode:
    """Two changes need no second node: a start-up taint goes, and a predicted label comes."""
    young = {node.taints for node in views.nodes if is_young(node, now)}
    common = _common([predicted.items(), *(e.items() for e in views.distinct_labels(views.nodes))])
    return replace(
        learned,
        labels={**dict(common), **learned.labels},
        taints=tuple(each for each in learned.taints if all(each in some for some in young)),
    )


def _with_devices(learned: LearnedNode, nodes: Sequence[ClusterNode], now: datetime) -> LearnedNode:
    """A device shows once its plugin has started, and one that is broken may not. So the most."""
    young = (each.capacity for each in nodes if is_young(each, now))
    most = _most([_devices(each) for each in (learned.capacity, *young)])
    capacity, allocatable = {**learned.capacity, **most}, {**learned.allocatable, **most}
    return replace(learned, capacity=capacity, allocatable=allocatable)


def _differences(
    node: ClusterNode,
    labels: Mapping[str, str],
    learned: LearnedNode,
    predicted: NodeTemplate,
) -> dict[tuple[Kind, str], str]:
    found: dict[tuple[Kind, str], str] = {
        ("label", key): value
        for key, value in labels.items()
        if value not in (PER_NODE, learned.labels.get(key))
    }
    found |= {
        ("taint", each.key): str(each) for each in _lasting(node) if each not in learned.taints
    }
    expected = expected_devices(learned, predicted)
    counts = _devices(node.capacity).items() if learned.capacity else ()
    found |= {("device", name): f"{n:f}" for name, n in counts if n != expected.get(name)}
    return found


def expected_devices(learned: LearnedNode, predicted: NodeTemplate) -> Resources:
    """The machine has its accelerators, even where one node shows fewer."""
    counts, own = _devices(learned.capacity), accelerators_in(predicted.capacity)
    return counts | {name: max(n, counts[name]) for name, n in own.items() if name in counts}


def combine(siblings: Sequence[LearnedNode]) -> LearnedNode:
    """What several groups with the same content agree on."""
    known = sorted((c for each in siblings for c in each.changes), key=lambda c: c.is_repeated)
    return LearnedNode(
        content=siblings[0].content,
        node=siblings[0].node,
        labels=dict(_common(each.labels.items() for each in siblings)),
        taints=tuple(_common(each.taints for each in siblings)),
        as_declared=frozenset().union(*(each.as_declared for each in siblings)),
        # One that is smaller than the others has had a faulty node.
        capacity=_most([each.capacity for each in siblings]),
        allocatable=_most([each.allocatable for each in siblings]),
        changes=tuple({each[:2]: each for each in known}.values()),
        revision=max(each.revision for each in siblings),
    )


def waits_for_gpu(node: ClusterNode, predicted: NodeTemplate) -> bool:
    return bool(predicted.capacity.get(GPU)) and not node.allocatable.get(GPU)


def is_typical(node: ClusterNode) -> bool:
    is_in_transit = any(each.key in (_UNINITIALIZED, DRAINING) for each in node.taints)
    return bool(node.is_ready) and not node.is_cordoned and not is_in_transit


def _lasting(node: ClusterNode) -> tuple[Taint, ...]:
    return tuple(filter(is_lasting, node.taints))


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


def _devices(sizes: Resources) -> dict[str, Decimal]:
    return {name: amount for name, amount in sizes.items() if amount and "/" in name}


def _own(sizes: Resources) -> Resources:
    """The kubelet's own resources, without devices."""
    return {name: amount for name, amount in sizes.items() if "/" not in name}


def _least(sizes: Sequence[Resources]) -> dict[str, Decimal]:
    """Equal machines differ by a few kB. Too large is the side that buys a node in vain."""
    return {name: min(each[name] for each in sizes) for name in _common(sizes)}


def _most(sizes: Sequence[Resources]) -> dict[str, Decimal]:
    names = sorted({name for each in sizes for name in each})
    return {name: max(each[name] for each in sizes if name in each) for name in names}
