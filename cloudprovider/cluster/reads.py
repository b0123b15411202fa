"""Single readings of pods, for commands. Each raises RequestError."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from cloudprovider.cluster import draining
from cloudprovider.cluster.autoscaler import Autoscaler, autoscaler_in, in_common
from cloudprovider.cluster.client import Api
from cloudprovider.cluster.pods import PODS
from cloudprovider.kubernetes.hosts import taken_by
from cloudprovider.model import Resources
from cloudprovider.problems import Problem


class Drain(NamedTuple):
    blockers: Sequence[Problem]
    """For each pod that would stop it."""
    requests: Resources
    own: Resources
    """The part of those that comes with the node."""


def read_drain(api: Api, node: str, namespaces: Iterable[str], now: datetime) -> Drain:
    """`namespaces` are where the autoscaler may run. Its flags lift some of the rules."""
    budgets = list(filter(None, map(draining.budget, api.items(draining.BUDGETS))))
    selector = f"{draining.ON_A_NODE['fieldSelector']},spec.nodeName={node}"
    pods = {
        f"{pod.namespace}/{item['metadata']['name']}": pod
        for item in api.items(PODS, {"fieldSelector": selector})
        if (pod := draining.bound_pod(item))
    }

    def blockers(autoscaler: Autoscaler) -> list[Problem]:
        found = (draining.blocker_of(k, e, budgets, autoscaler, now) for k, e in pods.items())
        return list(filter(None, found))

    return Drain(
        blockers(Autoscaler()) and blockers(read_autoscaler(api, namespaces) or Autoscaler()),
        taken_by(Counter(each.workload for each in pods.values())),
        taken_by(Counter(e.workload for e in pods.values() if e.role is draining.Role.OWN)),
    )


def read_autoscaler(api: Api, namespaces: Iterable[str]) -> Autoscaler | None:
    """None if it is no pod of these namespaces."""
    paths = (f"/api/v1/namespaces/{each}/pods" for each in namespaces)
    pods = (pod for path in paths for pod in api.items(path, draining.ON_A_NODE))
    found = [each for each in map(autoscaler_in, pods) if each is not None]
    return in_common(found) if found else None
