"""A Node together with the pods that run on it, as far as replacing a node needs them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal

from cloudprovider.kubernetes.marks import Mark
from cloudprovider.kubernetes.scheduling import Workload
from cloudprovider.model import NodeTemplate, Resources
from cloudprovider.problems import Problem

Pods = Mapping[Workload, int]


@dataclass(frozen=True, slots=True)
class Host:
    """Times are on `Clock.monotonic`."""

    node: NodeTemplate
    """It is `unschedulable` unless it has finished starting, and takes pods."""
    pods: Pods = field(default_factory=dict)
    """Those that would need another node."""
    own: Resources = field(default_factory=dict)
    """What DaemonSets' and static pods take, as they would of any node."""
    free: Resources = field(default_factory=dict)
    created: float = 0.0
    changed: float = 0.0
    """When it, or the set of its `pods`, last did."""
    blocker: Problem | None = None
    """Why it cannot be drained now. Only its subject may name a pod."""
    is_requested: bool = False
    mark: Mark | None = None
    is_avoided: bool = False
    is_draining: bool = False
    is_starting: bool = False
    """It is not Ready, or has a taint that an agent is to remove."""


def taken_by(pods: Pods) -> Resources:
    """With their number, as `pods`. A rule that keeps pods apart counts as a resource too."""
    total = defaultdict[str, Decimal](Decimal)
    for workload, count in pods.items():
        ones = ((name, Decimal(1)) for name in ("pods", workload.apart) if name)
        for name, amount in (*workload.needs.requests, *ones):
            total[name] += amount * count
    return dict(total)


def less(resources: Resources, taken: Resources) -> Resources:
    none = Decimal(0)
    return {
        name: resources.get(name, none) - taken.get(name, none) for name in {*resources, *taken}
    }
