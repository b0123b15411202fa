"""Corrects a predicted node by what real ones have shown, and says how they differ. No I/O."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal

from cloudprovider.cluster.changes import repeated
from cloudprovider.cluster.learning import REGION, ZONE, LearnedNode, expected_devices
from cloudprovider.kubernetes.labels import HOSTNAME_LABEL, parse_taint
from cloudprovider.kubernetes.units import format_resource, parse_amount
from cloudprovider.model import Certainty, Declaration, NodeTemplate, Resources, Taint
from cloudprovider.problems import Problem

_TOLERANCE = Decimal("0.01")  # A guess at the smallest error of size that is worth a line.


@dataclass(frozen=True, slots=True)
class Correction:
    template: NodeTemplate
    differences: tuple[Problem, ...] = ()
    """Where the nodes contradict what was declared."""
    oversized: tuple[Problem, ...] = ()
    """Where the prediction is too large. Learning mends that, so only `check` shows it."""


def correct(
    predicted: NodeTemplate,
    declaration: Declaration,
    learned: LearnedNode,
    gpu_label: str,
    *,
    is_borrowed: bool,
) -> Correction:
    """`is_borrowed`: it was learned from a sibling's nodes."""
    learned = _with_repeated_changes(learned, predicted)
    # Where the reading was unsure, the nodes alone say which taints there are.
    stated = tuple(each for each in predicted.taints if each.key not in declaration.doubted)
    predicted = replace(predicted, taints=stated)
    # Where a sibling rightly declared another value, the two groups are meant to differ.
    sibling_keys = learned.as_declared if is_borrowed else frozenset()
    declared = {key: value for key, value in predicted.labels.items() if key in declaration.labels}
    ignored = declaration.remove_labels | sibling_keys.intersection(declared)
    labels = {k: placed(v, declaration) for k, v in learned.labels.items() if k not in ignored}
    # The autoscaler needs these two on a template, whatever the nodes have.
    needed = {k: v for k, v in predicted.labels.items() if k in (HOSTNAME_LABEL, gpu_label)}

    ignored = declaration.remove_taints | sibling_keys.intersection(t.key for t in predicted.taints)
    taints = {(each.key, each.effect): each for each in learned.taints if each.key not in ignored}
    template = replace(
        predicted,
        labels=dict(sorted((needed | declared | labels).items())),
        taints=tuple(({(t.key, t.effect): t for t in predicted.taints} | taints).values()),
        capacity=_sizes(predicted.capacity, learned.capacity, declaration),
        allocatable=_sizes(predicted.allocatable, learned.allocatable, declaration),
        certainty=Certainty.LEARNED,
    )
    differences = (*_of_labels(declared, labels, learned), *_of_taints(predicted, taints, learned))
    return Correction(template, differences, tuple(_oversized(predicted, learned)))


def placed(value: str, declaration: Declaration) -> str:
    """A learned label's value, for this group's zone and region."""
    return {ZONE: declaration.zone, REGION: declaration.region}.get(value, value)


def _with_repeated_changes(learned: LearnedNode, predicted: NodeTemplate) -> LearnedNode:
    counts = {name: parse_amount(n) for name, n in repeated(learned.changes, "device").items()}
    devices = {**expected_devices(learned, predicted), **counts}
    return replace(
        learned,
        labels={**learned.labels, **repeated(learned.changes, "label")},
        taints=(*learned.taints, *map(parse_taint, repeated(learned.changes, "taint").values())),
        capacity={**learned.capacity, **devices},
        allocatable={**learned.allocatable, **devices},
    )


def _sizes(predicted: Resources, learned: Resources, declaration: Declaration) -> Resources:
    # The configuration allows for static pods, which a Node's allocatable leaves out.
    smaller = {
        name: min(amount, learned[name])
        for name, amount in predicted.items()
        if name in declaration.configured_resources and name in learned
    }
    return {**predicted, **learned, **smaller}


def _of_labels(
    declared: Mapping[str, str], real: Mapping[str, str], learned: LearnedNode
) -> Iterator[Problem]:
    for key, value in declared.items():
        if key in real and real[key] != value:
            text = (
                f"the label {key}={value} is declared, but node {learned.node} has "
                f"{key}={real[key]}, which is used"
            )
            cure = "Correct the entry's template, or how its nodes are labelled"
            yield Problem("", text, cure, code="other_label")
        elif key not in real and key not in learned.disputed:
            text = (
                f"the label {key}={value} is declared, but node {learned.node} lacks it, so a pod "
                "that needs it may buy a node in vain"
            )
            cure = "Add it to the nodes, or to the entry's template.remove_labels"
            yield Problem("", text, cure, code="missing_label")


def _of_taints(
    predicted: NodeTemplate, real: Mapping[tuple[str, str], Taint], learned: LearnedNode
) -> Iterator[Problem]:
    for taint in predicted.taints:
        found = real.get((taint.key, taint.effect))
        if found and found != taint:
            text = f"the taint {taint} is declared, but node {learned.node} has {found}"
            cure = "Correct the entry's template, or how its nodes are tainted"
            yield Problem("", text, cure, code="other_taint")
        elif not found and taint.key not in learned.disputed:
            text = (
                f"the taint {taint} is declared, but node {learned.node} does not keep it, so only "
                "pods that tolerate it grow the group from zero"
            )
            cure = "Add it to the nodes, or its key to the entry's template.remove_taints"
            yield Problem("", text, cure, code="missing_taint")


def _oversized(predicted: NodeTemplate, learned: LearnedNode) -> Iterator[Problem]:
    for name, amount in sorted(predicted.allocatable.items()) if learned.allocatable else ():
        real = learned.allocatable.get(name, Decimal(0))
        if amount > real * (1 + _TOLERANCE):
            text = (
                f"{format_resource(name, amount)} of {name} is predicted for pods, but node "
                f"{learned.node} has {format_resource(name, real)}"
            )
            cure = "Correct the entry's template, for the first node of each new instance template"
            yield Problem("", text, cure, code="oversized")
