"""What keeps a pod off a group's next node: its selector, affinity, tolerations and requests."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cloudprovider.cluster.objects import PodSpec, Term, Toleration
from cloudprovider.kubernetes.nodes import UNSIMULATED_PREFIXES
from cloudprovider.kubernetes.units import format_resource, parse_quantity
from cloudprovider.model import Resources, Taint
from cloudprovider.status.document import NextNode

_TYPO = 0.1
_RELABEL = "Correct the pod, or give the group's nodes that label"


class Miss(NamedTuple):
    distance: float
    """Up to 1. The lower it is, the likelier that this group was meant."""
    text: str
    cure: str


def misses(spec: PodSpec, node: NextNode) -> list[Miss]:
    selector = spec.node_selector.items()
    found = [_label_miss("selector", key, "In", [value], node.labels) for key, value in selector]
    # Any one term of an affinity will do, so only the nearest counts.
    terms = (list(_term_misses(term, node.labels)) for term in spec.affinity.node_terms)
    return [
        *filter(None, found),
        *min(terms, key=lambda some: sum(each.distance for each in some), default=[]),
        *_taint_misses(spec.tolerations, node.taints),
        *_resource_misses(spec.requests(), node.allocatable),
    ]


def _term_misses(term: Term, labels: Mapping[str, str]) -> Iterator[Miss]:
    if not (term.match_expressions or term.match_fields):
        yield Miss(1, "its affinity has an empty term, which matches no node", "Remove the term")
    if any(each.operator == "In" for each in term.match_fields):
        yield Miss(1, "its affinity names one node", "Make room on that node; no new one will do")
    for each in term.match_expressions:
        if miss := _label_miss("affinity", each.key, each.operator, each.values, labels):
            yield miss


def _label_miss(
    what: str, key: str, operator: str, values: Sequence[str], labels: Mapping[str, str]
) -> Miss | None:
    value = labels.get(key)
    if _holds(operator, value, values):
        return None
    is_plain = operator == "In" and len(values) == 1
    wanted = f"{key}={values[0]}" if is_plain else f"{key} {operator} {', '.join(values)}".strip()
    asks = f"the {what} asks for {wanted}"
    if value is None:
        near = difflib.get_close_matches(key, labels, n=1, cutoff=0.75)
        # Keys that share only a long prefix, as Kubernetes' own do, are not typos.
        if near and _is_typo(key.rpartition("/")[2], near[0].rpartition("/")[2]):
            return Miss(_TYPO, f"{asks}; did you mean {near[0]}?", "Correct the pod")
        return Miss(1, f"{asks}, and its nodes have no {key}", _RELABEL)
    if operator == "In" and any(_is_typo(each, value) for each in values):
        return Miss(_TYPO, f"{asks}; did you mean {value}?", "Correct the pod")
    return Miss(0.9, f"{asks}, and its nodes have {key}={value}", _RELABEL)


def _holds(operator: str, value: str | None, values: Sequence[str]) -> bool:
    match operator:
        case "In" | "NotIn":
            return (value in values) == (operator == "In")
        case "Exists" | "DoesNotExist":
            return (value is not None) == (operator == "Exists")
    try:
        difference = int(value or "") - int(values[0])
    except (ValueError, IndexError):
        return False
    return difference > 0 if operator == "Gt" else difference < 0


def _is_typo(written: str, real: str) -> bool:
    """Values that differ in a last part alone, as zones and sizes do, are each meant."""
    if "-" in real and written.rpartition("-")[0] == real.rpartition("-")[0]:
        written, real = written.rpartition("-")[2], real.rpartition("-")[2]
    is_number = written.isdigit() or real.isdigit()
    return (
        not is_number
        and difflib.SequenceMatcher(None, written.lower(), real.lower()).ratio() >= 0.66
    )


def _taint_misses(tolerations: Sequence[Toleration], taints: Sequence[Taint]) -> Iterator[Miss]:
    for taint in taints:
        if taint.effect == "PreferNoSchedule" or taint.key.startswith(UNSIMULATED_PREFIXES):
            continue
        if not any(each.tolerates(taint) for each in tolerations):
            is_near = any(_is_typo(each.key, taint.key) for each in tolerations)
            text = f"the pod does not tolerate the taint {taint}"
            yield Miss(_TYPO if is_near else 0.5, text, "Add a toleration, if it belongs there")


def _resource_misses(requests: Resources, allocatable: Mapping[str, str]) -> Iterator[Miss]:
    for name, amount in requests.items():
        if amount <= (has := parse_quantity(allocatable.get(name, "0"))):
            continue
        text = f"the pod asks for {format_resource(name, amount)} {name}, and a node has "
        if has:
            cure = "Lower the request, or add a group with a larger machine"
            yield Miss(float(1 - has / amount), text + allocatable[name], cure)
        else:
            cure = "If its real nodes have it, add it to the entry's template.resources"
            yield Miss(1, text + "none", cure)
