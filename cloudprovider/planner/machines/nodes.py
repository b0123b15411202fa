"""Predicts a copy's node by what the real nodes of its base and its base's other copies have shown.

A kubelet reserves no less on a larger machine, and no larger a share. So a copy lacks at most what
a larger relative lacked, or else a smaller one's share. Nothing is ever made larger.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from cloudprovider.kubernetes.labels import BALANCING, CAPACITY_TYPE, GROUP
from cloudprovider.model import Certainty, NodeGroup, NodeTemplate, Offering

_OF_HARDWARE = ("feature.node.kubernetes.io/", "cpu-", "host-model-cpu.")
"""Labels that agents give a node for its processor."""
_OF_PROVISIONING = re.compile("spot|preempt|on-?demand", re.IGNORECASE)
_UNKNOWN = Offering("", "")


class Relative(NamedTuple):
    predicted: NodeGroup
    node: NodeTemplate
    """As the cluster has corrected it."""


def predict(copy: NodeGroup, base: Relative, learned: Sequence[Relative]) -> NodeTemplate:
    """`learned` has the relatives that have had a real node."""
    own, sold = copy.template, copy.offering or _UNKNOWN
    nearest = min(learned, key=lambda each: _distance(sold, each), default=base)
    before, after = nearest.predicted.template, nearest.node
    taints = [each for each in own.taints if each in after.taints or each not in before.taints]
    taints += [each for each in after.taints if each not in before.taints and each not in taints]
    allocatable = {
        name: max(amount - _shortfall(name, own, learned), Decimal(0))
        for name, amount in own.allocatable.items()
    }
    return replace(
        own,
        labels=_labels(copy, nearest),
        taints=tuple(taints),
        allocatable=allocatable,
        certainty=Certainty.READ if learned else own.certainty,
    )


def _distance(sold: Offering, relative: Relative) -> tuple[bool, ...]:
    other = relative.predicted.offering or _UNKNOWN
    return other.is_spot != sold.is_spot, other.series != sold.series


def _labels(copy: NodeGroup, relative: Relative) -> Mapping[str, str]:
    sold, other = copy.offering or _UNKNOWN, relative.predicted.offering or _UNKNOWN
    before, after = relative.predicted.template.labels, relative.node.labels
    own_words = {
        other.zone: sold.zone,
        other.machine_type: sold.machine_type,
        other.series: sold.series,
    }
    labels = {k: v for k, v in copy.template.labels.items() if k in after or k not in before}
    for key, value in after.items() - before.items():
        is_of_other_series = sold.series != other.series and key.startswith(_OF_HARDWARE)
        is_otherwise_sold = sold.is_spot != other.is_spot and _OF_PROVISIONING.search(key + value)
        if not (is_of_other_series or is_otherwise_sold or key == BALANCING):
            labels[key] = own_words.get(value, value)
    ours = {GROUP: copy.name, CAPACITY_TYPE: "spot" if sold.is_spot else "on-demand"}
    return labels | {key: value for key, value in ours.items() if key in after}


def _shortfall(name: str, own: NodeTemplate, learned: Sequence[Relative]) -> Decimal:
    """The most by which the prediction of one resource may be too large."""
    size = own.capacity.get(name)
    seen = [
        (theirs, max(node.allocatable[name] - real.allocatable.get(name, 0), Decimal(0)))
        for predicted, real in learned
        if (theirs := (node := predicted.template).capacity.get(name)) and name in node.allocatable
    ]
    if not (size and seen):
        return Decimal(0)
    if larger := [(theirs, -lacked) for theirs, lacked in seen if theirs >= size]:
        return -min(larger)[1]
    theirs, lacked = max(seen)
    return (lacked * size / theirs).quantize(Decimal("0.001" if name == "cpu" else 1), "ROUND_UP")
