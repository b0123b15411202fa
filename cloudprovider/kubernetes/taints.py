"""Tells the taints that a node keeps from those that belong to one moment of its life."""

from cloudprovider.model import Taint

DRAINING = "ToBeDeletedByClusterAutoscaler"
UNNEEDED = "DeletionCandidateOfClusterAutoscaler"
UNSIMULATED_PREFIXES = tuple(
    f"{kind}-taint.cluster-autoscaler.kubernetes.io/" for kind in ("ignore", "startup", "status")
)
"""Of those that the autoscaler leaves out of its simulation."""

_PASSING = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "cloud.google.com/impending-node-termination",
    UNNEEDED,
    *UNSIMULATED_PREFIXES,
)
# How agents such as Cilium's and Cluster API's name the taints that they remove once started.
_STARTUP_ENDINGS = ("not-ready", "/uninitialized")


def is_lasting(taint: Taint) -> bool:
    return not taint.key.startswith(_PASSING) and not taint.key.endswith(_STARTUP_ENDINGS)
