"""The keys of a `kubernetes-workload` trigger.

The API server evaluates the selector. It is only checked here, so that a slip is reported with its
line when the file is read, and not as a failing source.
"""

import re
from typing import Annotated

from cloudprovider.config.schema import FilePath, from_text, mistake
from cloudprovider.kubernetes import labels
from cloudprovider.signals.settings.metadata import Proportional, Switch

EVERY_NAMESPACE = "*"

_WORD = r"[^\s,()!=<>]"
_REQUIREMENT = re.compile(
    rf"!\s*(?P<absent>{_WORD}+)"
    rf"|(?P<key>{_WORD}+)(?:"
    rf"\s*(?:==?|!=)\s*(?P<value>{_WORD}*)"
    r"|\s+(?:in|notin)\s*\((?P<values>[^()]*)\)"
    r"|\s*[<>]\s*[0-9]{1,18}"
    r")?"
)
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^()]*\))")
_LONGEST_SELECTOR = 16_384  # Splitting it takes time in proportion to the square of its length.
_FORMS = "a=b, a!=b, a in (b,c), a notin (b,c), a or !a"


def _check_selector(selector: str) -> str:
    if not selector.strip():
        raise mistake("must not be empty", "write a label selector, such as app=worker")
    if len(selector) > _LONGEST_SELECTOR:
        raise mistake(f"must be at most {_LONGEST_SELECTOR} characters", "label the pods alike")
    for number, term in enumerate(_COMMA_OUTSIDE_BRACKETS.split(selector), 1):
        if not (match := _REQUIREMENT.fullmatch(term.strip())):
            raise ValueError(f"term {number} must be one of {_FORMS}")
        try:
            labels.check_key(match["absent"] or match["key"])
            for value in (match["value"] or match["values"] or "").split(","):
                labels.check_value(value.strip())
        except ValueError as error:
            raise ValueError(f"in term {number}, {error}") from None
    return " ".join(selector.split())


def _check_namespace(name: str) -> str:
    try:
        return name if name == EVERY_NAMESPACE else labels.check_namespace(name)
    except ValueError as error:
        raise ValueError(f'{error}, or "*" for all of them') from None


class WorkloadMetadata(Proportional):
    """Follows the number of pods that match a selector and have not finished."""

    own_keys = ("value", "activation_value")

    pod_selector: Annotated[str, from_text(_check_selector)]
    """A label selector, as `kubectl get pods -l` takes it."""
    namespace: Annotated[str, from_text(_check_namespace)] | None = None
    """Where the pods are, or "*" for everywhere. Absent: the namespace of the credentials."""
    group_by_node: Switch = False
    """Count the nodes that the pods are bound to, instead of the pods."""
    kubeconfig: FilePath | None = None
    """Absent: the pod's service account or, outside a cluster, $KUBECONFIG."""
