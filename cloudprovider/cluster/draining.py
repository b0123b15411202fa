"""A pod that runs on a node, and whether the autoscaler would evict it now. No I/O.

The rules are the autoscaler's, in its order. Of a pod, only what they and scheduling need is kept.
"""

import enum
import functools
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from sys import intern
from typing import Any, NamedTuple

from pydantic import ValidationError

from cloudprovider.cluster.autoscaler import Autoscaler, autoscaler_in
from cloudprovider.cluster.objects import EXPENDABLE_BELOW, DisruptionBudget, Pod
from cloudprovider.cluster.pods import shared
from cloudprovider.kubernetes.scheduling import Needs, Requirement, Workload, unmet
from cloudprovider.problems import Problem

BUDGETS = "/apis/policy/v1/poddisruptionbudgets"
ON_A_NODE = {"fieldSelector": "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"}

_SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict"
_KNOWN_OWNERS = {
    "ReplicaSet": "apps/v1",
    "StatefulSet": "apps/v1",
    "Job": "batch/v1",
    "ReplicationController": "v1",
}
_CUSTOM_OWNERS = "skip-nodes-with-custom-controller-pods"
_UNKNOWN_OWNER = "a pod whose controller the autoscaler does not know"
_SYSTEM_PODS_HOLD = timedelta(hours=1)
_FIRST_TO_LET_THEM_GO = 33
_ALLOW = f'annotate it with {_SAFE}: "true"'


class Role(enum.Enum):
    MOVABLE = enum.auto()
    OWN = enum.auto()
    """It comes with its node: a DaemonSet's, or a static one."""
    ENDING = enum.auto()
    """It takes room for now, and needs none elsewhere."""
    UNREADABLE = enum.auto()


class BoundPod(NamedTuple):
    node: str
    namespace: str
    role: Role
    workload: Workload
    is_zonal: bool
    """Its rules about other pods may keep it in its zone."""
    labels: Mapping[str, str]
    created: datetime
    safe_to_evict: str
    owner: str
    """Its controller's kind."""
    has_foreign_owner: bool
    """That kind is not Kubernetes' own of the name, so the autoscaler looks for it in vain."""
    has_local_storage: bool
    autoscaler: Autoscaler | None


class Budget(NamedTuple):
    namespace: str
    name: str
    selector: tuple[Requirement, ...]
    allows_one: bool


def bound_pod(item: Any) -> BoundPod | None:
    """From the API's JSON. None for one that makes way for any other, as the autoscaler sees it."""
    metadata, spec = item["metadata"], item["spec"]
    if spec.get("priority", 0) < EXPENDABLE_BELOW:
        return None
    annotations = metadata.get("annotations", {})
    owners = (each for each in metadata.get("ownerReferences", ()) if each.get("controller"))
    reference: Any = next(owners, {})
    owner = intern(reference.get("kind", ""))
    role = _role(metadata, owner)
    try:
        pod = Pod.model_validate(item)
        workload, is_zonal = pod.workload()._replace(priority=0), pod.spec.minds_zones()
    except ValidationError:
        role, workload, is_zonal = Role.UNREADABLE, Workload(Needs()), False
    if role is not Role.MOVABLE:  # A DaemonSet's pod names its node, and would be like no other.
        workload = Workload(Needs(workload.needs.requests), workload.apart)
    listed = annotations.get(f"{_SAFE}-local-volumes", "").split(",")
    return BoundPod(
        node=intern(spec["nodeName"]),
        namespace=intern(metadata["namespace"]),
        role=role,
        workload=shared(workload._replace(needs=shared(workload.needs))),
        is_zonal=is_zonal,
        labels=_labels(tuple(metadata.get("labels", {}).items())),
        created=datetime.fromisoformat(metadata["creationTimestamp"]),
        safe_to_evict=intern(annotations.get(_SAFE, "")[:20]),
        owner=owner,
        has_foreign_owner=owner in _KNOWN_OWNERS
        and reference.get("apiVersion") != _KNOWN_OWNERS[owner],
        has_local_storage=any(
            _is_local(e) and e["name"] not in listed for e in spec.get("volumes", ())
        ),
        autoscaler=autoscaler_in(item),
    )


def budget(item: Any) -> Budget | None:
    """From the API's JSON. None for one that selects no pod."""
    try:
        found = DisruptionBudget.model_validate(item)
    except ValidationError:
        return None
    names = item["metadata"]["namespace"], item["metadata"]["name"]
    return Budget(*names, found.selector.as_model(), found.allowed > 0) if found.selector else None


def blocker_of(
    name: str, pod: BoundPod, budgets: Iterable[Budget], autoscaler: Autoscaler, now: datetime
) -> Problem | None:
    """Its text follows "blocked by". Only its subject names the pod."""
    if pod.role in (Role.OWN, Role.ENDING):
        return None
    own = [e for e in budgets if e.namespace == pod.namespace and not unmet(e.selector, pod.labels)]
    found = None if pod.safe_to_evict == "true" else _by_its_nature(pod, bool(own), autoscaler, now)
    if pod.has_foreign_owner and _CUSTOM_OWNERS not in autoscaler.off:
        found = "not_replicated", _UNKNOWN_OWNER, f"Give the autoscaler --{_CUSTOM_OWNERS}=false"
    # The autoscaler skips the budgets for some pods, but the API server then refuses.
    if not found and len(own) > 1:
        found = (
            "budgets",
            "a pod that is under two budgets",
            "Kubernetes evicts none such; keep one",
        )
    elif not found and own and not own[0].allows_one:
        cure = "Wait until it allows a disruption, or loosen it"
        found = "budget", f"budget {own[0].namespace}/{own[0].name}", cure
    return Problem(f"pod {name}", *found[1:], code=found[0]) if found else None


def _by_its_nature(
    pod: BoundPod, has_budget: bool, autoscaler: Autoscaler, now: datetime
) -> tuple[str, str, str] | None:
    """A code, a text and a cure."""
    lifted = autoscaler.off
    is_owned = pod.owner in _KNOWN_OWNERS or (pod.owner and _CUSTOM_OWNERS in lifted)
    if pod.role is Role.UNREADABLE:
        return "unreadable", "a pod whose needs cannot be read", "Move it yourself"
    if pod.safe_to_evict in ("false", "on-completion"):
        text = f"a pod with safe-to-evict: {pod.safe_to_evict}"
        return "not_safe_to_evict", text, "Wait for it to end, or remove that annotation"
    if not is_owned:
        text = _UNKNOWN_OWNER if pod.owner else "a bare pod"
        return "not_replicated", text, f"Delete it, or {_ALLOW}"
    if (
        pod.namespace == "kube-system"
        and not has_budget
        and "skip-nodes-with-system-pods" not in lifted
    ):
        if autoscaler.minor >= _FIRST_TO_LET_THEM_GO and now > pod.created + _SYSTEM_PODS_HOLD:
            return None
        return "system_pod", "a pod of kube-system that has no budget", f"Give it one, or {_ALLOW}"
    if pod.has_local_storage and "skip-nodes-with-local-storage" not in lifted:
        return "local_storage", "a pod with local storage", f"If that data may be lost, {_ALLOW}"
    return None


def _role(metadata: Any, owner: str) -> Role:
    annotations = metadata.get("annotations", {})
    is_daemon = annotations.get("cluster-autoscaler.kubernetes.io/daemonset-pod") == "true"
    if owner == "DaemonSet" or is_daemon or "kubernetes.io/config.mirror" in annotations:
        return Role.OWN
    return Role.ENDING if metadata.get("deletionTimestamp") else Role.MOVABLE


def _is_local(volume: Mapping[str, Any]) -> bool:
    empty = volume.get("emptyDir")
    return "hostPath" in volume or (empty is not None and empty.get("medium") != "Memory")


@functools.lru_cache(1024)
def _labels(pairs: tuple[tuple[str, str], ...]) -> Mapping[str, str]:
    return dict(pairs)
