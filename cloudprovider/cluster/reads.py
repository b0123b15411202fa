"""Single readings of pods, for commands. Each raises RequestError."""

from collections.abc import Iterable
from datetime import datetime

from cloudprovider.cluster import draining
from cloudprovider.cluster.autoscaler import Autoscaler, autoscaler_in, in_common
from cloudprovider.cluster.client import Api
from cloudprovider.cluster.pods import PODS
from cloudprovider.problems import Problem


def read_blockers(api: Api, node: str, now: datetime) -> list[Problem]:
    """For each pod that would stop the node's drain, with the autoscaler's default flags."""
    budgets = list(filter(None, map(draining.budget, api.items(draining.BUDGETS))))
    selector = f"{draining.ON_A_NODE['fieldSelector']},spec.nodeName={node}"
    found = []
    for item in api.items(PODS, {"fieldSelector": selector}):
        if pod := draining.bound_pod(item):
            name = f"{pod.namespace}/{item['metadata']['name']}"
            found.append(draining.blocker_of(name, pod, budgets, Autoscaler(), now))
    return list(filter(None, found))


def read_autoscaler(api: Api, namespaces: Iterable[str]) -> Autoscaler | None:
    """None if it is no pod of these namespaces."""
    paths = (f"/api/v1/namespaces/{each}/pods" for each in namespaces)
    pods = (pod for path in paths for pod in api.items(path, draining.ON_A_NODE))
    found = [each for each in map(autoscaler_in, pods) if each is not None]
    return in_common(found) if found else None
