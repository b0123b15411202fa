"""A pod that waits for a node, cut down to what it needs of one.

Nothing else is kept, since a pod's environment and arguments may hold secrets.
"""

import functools
from typing import Any

from pydantic import ValidationError

from cloudprovider.cluster.objects import EXPENDABLE_BELOW, Pod
from cloudprovider.kubernetes.scheduling import Needs

PODS = "/api/v1/pods"
UNSCHEDULED = {"fieldSelector": "spec.nodeName=,status.phase=Pending"}

_SHARED_VALUES = 1024


def needs_if_waiting(item: Any) -> Needs | None:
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
    return _shared(pod.spec.needs())


@functools.lru_cache(_SHARED_VALUES)
def _shared(needs: Needs) -> Needs:
    return needs
