"""Puts into words what keeps a pod off a group's next node, and guesses which group was meant."""

import difflib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from cloudprovider.cluster.pods import Terms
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
    is_of_zone: bool = False


def misses(needs: Needs, node: NodeTemplate, room: Resources) -> list[Miss]:
    """`room` is what the node's own pods leave of it."""
    labels = node.labels
    return [
        *(_label_miss("selector", each, labels) for each in unmet(needs.selector, labels)),
        *_nearest(needs.affinity, labels, "affinity"),
        *(_label_miss("spread", each, labels) for each in unmet(needs.spread, labels)),
        *_taint_misses(needs, node.taints),
        *_resource_misses(needs, node.allocatable, room),
    ]


def volume_misses(claim: str, terms: Terms, node: NodeTemplate) -> list[Miss]:
    found = _nearest(terms, node.labels, f"volume of its claim {claim}")
    cures = {True: "Add a group in that zone", False: "Add a group whose nodes can use that volume"}
    return [each._replace(cure=cures[each.is_of_zone]) for each in found]


def distance_of(found: Iterable[Miss]) -> float:
    return sum(each.distance for each in found)


def is_zone(key: str) -> bool:
    return key.endswith("/zone")


def _nearest(terms: Terms, labels: Mapping[str, str], what: str) -> list[Miss]:
    """Any one term will do."""
    found = (list(_term_misses(term, labels, what)) for term in terms)
    return min(found, key=distance_of, default=[])


def _term_misses(
    term: Sequence[Requirement], labels: Mapping[str, str], what: str
) -> Iterator[Miss]:
    if not term:
        yield Miss(1, "its affinity has an empty term, which matches no node", "Remove the term")
    for each in unmet(term, labels):
        if each.key == NODE_NAME:
            cure = "Make room on that node; no new one will do"
            yield Miss(1, f"the {what} names one node", cure)
        else:
            yield _label_miss(what, each, labels)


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
    cure = "Add a group in that zone, or correct the pod" if is_zone(key) else _RELABEL
    return Miss(0.9, f"{asks}, and its nodes have {key}={value}", cure, is_zone(key))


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


def _resource_misses(needs: Needs, allocatable: Resources, room: Resources) -> Iterator[Miss]:
    for name, amount in needs.lacking(room).items():
        text = f"the pod asks for {format_resource(name, amount)} {name}, and a node has "
        if whole := allocatable.get(name):
            has = max(room[name], Decimal(0))
            text += format_resource(name, has) + " beside DaemonSets and static pods" * (
                has < whole
            )
            cure = "Lower the request, or add a group with a larger machine"
            yield Miss(float(1 - has / (amount or 1)), text, cure)
        else:
            cure = "If its real nodes have it, add it to the entry's template.resources"
            yield Miss(1, text + "none", cure)
