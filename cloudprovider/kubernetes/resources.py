"""What a node's resources are, and what a pod takes of them as the scheduler counts it."""

from collections.abc import Iterable, Mapping
from decimal import Decimal

from cloudprovider.model import Container, Pod, Resources

_ACCELERATORS = ("nvidia.com/", "amd.com/gpu", "google.com/tpu")


def accelerators_in(resources: Resources) -> Resources:
    """The GPUs and TPUs among them. NVIDIA's shares and partitions have names of their own."""
    return {
        name: amount
        for name, amount in resources.items()
        if amount and name.startswith(_ACCELERATORS)
    }


def utilization(
    requests: Resources, allocatable: Resources, ignored: Mapping[str, Decimal] = {}
) -> float:
    """The share of a node that is taken, as the autoscaler reckons it. GPUs alone count, if any.

    `ignored` is a part of the requests that counts neither as taken nor as room.
    """
    names, none = accelerators_in(allocatable) or ("cpu", "memory"), Decimal(0)
    rooms = {name: allocatable.get(name, none) - ignored.get(name, none) for name in names}
    shares = (
        (requests.get(name, none) - ignored.get(name, none)) / room
        for name, room in rooms.items()
        if room > 0
    )
    return float(min(max(shares, default=Decimal(0)), Decimal(1)))


def effective_requests(pod: Pod) -> Resources:
    """The most that the pod asks for at any moment of its life, resource by resource.

    Init containers run one at a time, each beside the sidecars declared before it. The main
    containers then run together, beside every sidecar. Overhead comes on top of the peak.
    """
    sidecars: Resources = {}
    stages = []
    for container in pod.init_containers:
        stage = _total([sidecars, _requests(container)])
        stages.append(stage)
        if container.sidecar:
            sidecars = stage
    stages.append(_total([sidecars, *map(_requests, pod.containers)]))

    peak: dict[str, Decimal] = {}
    for stage in stages:
        for name, amount in stage.items():
            peak[name] = max(amount, peak.get(name, amount))
    return _total([{**peak, **_pod_level(pod.pod_level, peak)}, pod.overhead])


def _requests(container: Container) -> Resources:
    return {**container.limits, **container.requests}


def _pod_level(stated: Container, of_containers: Resources) -> Resources:
    """The pod's own requests, which replace its containers'. Only some resources have them."""
    # A pod's limit stands in only where no container asks. Huge pages cannot be overcommitted,
    # so their limit always does.
    limits = {
        name: amount
        for name, amount in stated.limits.items()
        if name not in of_containers or name.startswith("hugepages-")
    }
    return {
        name: amount
        for name, amount in {**limits, **stated.requests}.items()
        if name in ("cpu", "memory") or name.startswith("hugepages-")
    }


def _total(parts: Iterable[Resources]) -> Resources:
    total: dict[str, Decimal] = {}
    for part in parts:
        for name, amount in part.items():
            total[name] = total.get(name, Decimal(0)) + amount
    return total
