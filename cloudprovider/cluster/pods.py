"""A pod that waits for a node, a DaemonSet and a volume, each cut down to what it needs of one.

Nothing else is kept, since a pod's environment and arguments may hold secrets.
"""

import functools
from collections.abc import Hashable, Mapping
from typing import Any, TypeVar, cast

from pydantic import ValidationError

from cloudprovider.cluster.objects import EXPENDABLE_BELOW, DaemonSet, Pod, Volume
from cloudprovider.kubernetes.scheduling import NODE_NAME, Needs, Requirement, Workload

_T = TypeVar("_T", bound=Hashable)

PODS = "/api/v1/pods"
UNSCHEDULED = {"fieldSelector": "spec.nodeName=,status.phase=Pending"}

_SHARED_VALUES = 1024

Terms = tuple[tuple[Requirement, ...], ...]


def workload_if_waiting(item: Any) -> Workload | None:
    """From the API's JSON. None for a pod that the autoscaler would buy nothing for."""
    conditions = item.get("status", {}).get("conditions", ())
    is_refused = any(
        (each["type"], each["status"], each.get("reason"))
        == ("PodScheduled", "False", "Unschedulable")
        for each in conditions
    )
    if not is_refused or item["metadata"].get("deletionTimestamp"):
        return None
    try:
        pod = Pod.model_validate(item)
    except ValidationError:  # One odd pod must not cost the whole view.
        return None
    if pod.nominated_node or pod.spec.priority < EXPENDABLE_BELOW:
        return None
    workload = pod.workload()
    terms = workload.needs.affinity
    if terms and all(any(e[:2] == (NODE_NAME, "In") for e in term) for term in terms):
        return None  # As a DaemonSet's, it is for one node that exists.
    return shared(workload._replace(needs=shared(workload.needs)))


def needs_of_daemon_set(item: Any) -> Needs | None:
    try:
        return DaemonSet.model_validate(item).spec.needs()
    except ValidationError:
        return None


def place_of_volume(item: Any) -> tuple[str, Terms] | None:
    """Its claim, after the namespace, and where it can be attached. None if that is anywhere."""
    try:
        volume = Volume.model_validate(item)
    except ValidationError:
        return None
    terms = shared(tuple(each.as_model() for each in volume.terms))
    return (f"{volume.namespace}/{volume.claim}", terms) if terms and volume.claim else None


def with_volumes(pods: Mapping[str, Workload], places: Mapping[str, Terms]) -> dict[str, Workload]:
    """`places` is by claim. One that is not bound yet gets its volume where the pod lands."""
    found = dict(pods)
    for name, workload in (pair for pair in pods.items() if pair[1].claims):
        needs, namespace = workload.needs, name.partition("/")[0]
        for claim in workload.claims:
            needs = needs.within(places.get(f"{namespace}/{claim}", ()))
        found[name] = shared(workload._replace(needs=needs, claims=()))
    return found


def shared(value: _T) -> _T:
    return cast(_T, _first_equal(type(value), value))


@functools.lru_cache(_SHARED_VALUES)
def _first_equal(_: type, value: Hashable) -> Hashable:
    return value
