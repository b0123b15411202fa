"""The labels that migscaler gives its nodes, and their groups' templates. No I/O."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.kubernetes.labels import (
    BALANCING,
    CAPACITY_TYPE,
    GROUP,
    HOSTNAME_LABEL,
    OUTDATED,
)
from cloudprovider.model import Declaration, NodeGroup, NodeTemplate

_ONE_GROUP_ONLY = (HOSTNAME_LABEL, "kops.k8s.io/instancegroup")


class Tier(NamedTuple):
    """What sets groups apart although their nodes need not show it."""

    pool: str
    priority: int
    machine_type: str
    """The cloud controllers of k3s and RKE2 give every machine their own name as its type."""

    @classmethod
    def of(cls, group: NodeGroup) -> "Tier":
        return cls(group.pool, group.priority, group.offering.product if group.offering else "")


@dataclass(frozen=True, slots=True)
class NodeLabels:
    """What one Node should have."""

    node: ClusterNode
    machine_id: str
    labels: Mapping[str, str | None]
    """None for one that it should lack."""


def labels_for(
    group_name: str, predicted: NodeTemplate, declaration: Declaration, tier: Tier
) -> dict[str, str]:
    """For the nodes that are made from the group's present template."""
    labels = {
        GROUP: group_name,
        CAPACITY_TYPE: "spot" if declaration.is_spot else "on-demand",
        BALANCING: _balancing_value(predicted, declaration, tier),
    }
    return {key: value for key, value in labels.items() if key not in declaration.remove_labels}


def missing_labels(
    group: NodeGroup,
    nodes: Mapping[str, ClusterNode],
    labels: Mapping[str, str],
    gpu_label: str,
    outdated: Collection[str],
) -> Iterator[NodeLabels]:
    """The group's Nodes that lack some of `labels` or the GPU label, or are wrong about `outdated`.

    That and `nodes` go by instance id.
    """
    gpu = {key: value for key, value in group.template.labels.items() if key == gpu_label}
    # A machine from an older template may be of another kind, so it gets only the group's name.
    of_older = {key: value for key, value in labels.items() if key == GROUP}
    for instance in group.instances:
        if node := nodes.get(instance.id):
            ours, theirs = (labels, gpu) if instance.is_current else (of_older, {})
            value = "true" if instance.id in outdated else None
            age = {OUTDATED: value} if node.labels.get(OUTDATED) != value else {}
            is_done = ours.items() <= node.labels.items() and theirs.keys() <= node.labels.keys()
            is_named = node.machine_id == instance.machine or not (labels or gpu)
            if age or not (is_done and is_named):
                yield NodeLabels(node, instance.machine, {**ours, **theirs, **age})


def _balancing_value(node: NodeTemplate, declaration: Declaration, tier: Tier) -> str:
    """From the prediction, since what is learned differs between groups with nodes and without.

    The autoscaler splits a scale-up over such groups whatever they cost, so all that sets the price
    or the order of choice is part of it.
    """
    labels = sorted(
        (key, value)
        for key, value in node.labels.items()
        if key not in _ONE_GROUP_ONLY and value != declaration.zone
    )
    traits = (
        labels,
        sorted(map(str, node.taints)),
        sorted((name, float(amount)) for name, amount in node.allocatable.items()),
        declaration.region,
        declaration.is_spot,
        declaration.configured_price,
        tier,
    )
    return hashlib.sha256(repr(traits).encode()).hexdigest()[:12]
