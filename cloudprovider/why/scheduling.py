"""Puts into words what keeps a pod off a group's next node, and guesses which group was meant."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cloudprovider.kubernetes.scheduling import NODE_NAME, Needs, Requirement, unmet
from cloudprovider.kubernetes.units import format_resource
from cloudprovider.model import NodeTemplate, Resources, Taint

_TYPO = 0.1
_RELABEL = "Correct the pod, or give the group's nodes that label"


class Miss(NamedTuple):
    distance: float
    """Up to 1. The lower it is, the likelier that this group was meant."""
    text: str
    cure: str


def misses(needs: Needs, node: NodeTemplate) -> list[Miss]:
    labels = node.labels
    # Any one term of an affinity will do, so only the nearest counts.
    terms = (list(_term_misses(term, labels)) for term in needs.affinity)
    return [
        *(_label_miss("selector", each, labels) for each in unmet(needs.selector, labels)),
        *min(terms, key=lambda some: sum(each.distance for each in some), default=[]),
        *(_label_miss("spread", each, labels) for each in unmet(needs.spread, labels)),
        *_taint_misses(needs, node.taints),
        *_resource_misses(needs, node.allocatable),
    ]


def _term_misses(term: Sequence[Requirement], labels: Mapping[str, str]) -> Iterator[Miss]:
    if not term:
        yield Miss(1, "its affinity has an empty term, which matches no node", "Remove the term")
    for each in unmet(term, labels):
        if each.key == NODE_NAME:
            cure = "Make room on that node; no new one will do"
            yield Miss(1, "its affinity names one node", cure)
        else:
            yield _label_miss("affinity", each, labels)


def _label_miss(what: str, requirement: Requirement, labels: Mapping[str, str]) -> Miss:
    key, operator, values = requirement
    value, asks = labels.get(key), f"the {what} asks for {requirement}"
    if value is None:
        near = difflib.get_close_matches(key, labels, n=1, cutoff=0.75)
        # Keys that share only a long prefix, as Kubernetes' own do, are not typos.
        if near and _is_typo(key.rpartition("/")[2], near[0].rpartition("/")[2]):
            return Miss(_TYPO, f"{asks}; did you mean {near[0]}?", "Correct the pod")
        return Miss(1, f"{asks}, and its nodes have no {key}", _RELABEL)
    if operator == "In" and any(_is_typo(each, value) for each in values):
        return Miss(_TYPO, f"{asks}; did you mean {value}?", "Correct the pod")
    return Miss(0.9, f"{asks}, and its nodes have {key}={value}", _RELABEL)


def _is_typo(written: str, real: str) -> bool:
    """Values that differ in a last part alone, as zones and sizes do, are each meant."""
    if "-" in real and written.rpartition("-")[0] == real.rpartition("-")[0]:
        written, real = written.rpartition("-")[2], real.rpartition("-")[2]
    is_number = written.isdigit() or real.isdigit()
    return (
        not is_number
        and difflib.SequenceMatcher(None, written.lower(), real.lower()).ratio() >= 0.66
    )


def _taint_misses(needs: Needs, taints: Sequence[Taint]) -> Iterator[Miss]:
    for taint in needs.untolerated(taints):
        is_near = any(_is_typo(each.key, taint.key) for each in needs.tolerations)
        text = f"the pod does not tolerate the taint {taint}"
        yield Miss(_TYPO if is_near else 0.5, text, "Add a toleration, if it belongs there")


def _resource_misses(needs: Needs, allocatable: Resources) -> Iterator[Miss]:
    for name, amount in needs.lacking(allocatable).items():
        text = f"the pod asks for {format_resource(name, amount)} {name}, and a node has "
        if has := allocatable.get(name):
            cure = "Lower the request, or add a group with a larger machine"
            yield Miss(float(1 - has / amount), text + format_resource(name, has), cure)
        else:
            cure = "If its real nodes have it, add it to the entry's template.resources"
            yield Miss(1, text + "none", cure)
