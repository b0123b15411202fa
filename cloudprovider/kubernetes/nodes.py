"""How Kubernetes and its distributions name, address, taint, mark and write out a node.

The autoscaler's calls carry no status, so without a view these are all that shows an address.
"""

import itertools
import re
from collections.abc import Iterable, Mapping
from typing import Any

from cloudprovider.kubernetes.labels import PREFIX
from cloudprovider.kubernetes.units import format_resource
from cloudprovider.model import NodeTemplate, Resources, Taint

_CONDITIONS = {
    "Ready": "True",
    "NetworkUnavailable": "False",
    "DiskPressure": "False",
    "MemoryPressure": "False",
}
DRAINING = "ToBeDeletedByClusterAutoscaler"
UNNEEDED = "DeletionCandidateOfClusterAutoscaler"
SCALE_DOWN_DISABLED = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
UNSIMULATED_PREFIXES = tuple(
    f"{kind}-taint.cluster-autoscaler.kubernetes.io/" for kind in ("ignore", "startup", "status")
)
"""Of those that the autoscaler leaves out of its simulation."""

_PASSING = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "cloud.google.com/impending-node-termination",
    UNNEEDED,
    PREFIX,
    *UNSIMULATED_PREFIXES,
)
# How agents such as Cilium's and Cluster API's name the taints that they remove once started.
_STARTUP_ENDINGS = ("not-ready", "/uninitialized")
API_SERVER_PORTS = (6443, 9345)
"""Kubernetes' usual one, and the one at which RKE2's nodes register."""

_KEYS = frozenset(
    f"node-role.kubernetes.io/{role}"
    for role in ("control-plane", "controlplane", "master", "etcd", "api-server")
)
_ANNOTATIONS = ("alpha.kubernetes.io/provided-node-ip", "k3s.io/internal-ip", "rke2.io/internal-ip")
_IPV4 = re.compile(r"[1-9][0-9]{0,2}(?:\.[0-9]{1,3}){3}")
_LONGEST = 200
SIMULATED_PREFIX = "template-node-for-"
"""Of the nodes that exist only in the autoscaler's simulations."""

_K3S_SUFFIX = re.compile(r"(.+)-[0-9a-f]{8}")
_MOST_WORDS = 32  # A label of 63 characters has no more.


def machine_names(node_name: str) -> tuple[str, ...]:
    """What its machine may be called, longest first.

    A node's name is its machine's, perhaps with a domain. With `--with-node-id`, k3s and RKE2 add a
    dash and eight hexadecimal digits.
    """
    host = node_name.partition(".")[0]
    suffixed = _K3S_SUFFIX.fullmatch(host)
    return (host, suffixed[1]) if suffixed else (host,)


def embedded_names(node_name: str) -> set[str]:
    """Each run of whole words in its host name. A boot script may add words of its own."""
    words = node_name.partition(".")[0].split("-")[:_MOST_WORDS]
    return {"-".join(words[a:b]) for a, b in itertools.combinations(range(len(words) + 1), 2)}


def domain_of(node_name: str) -> str:
    """Empty if it has none."""
    domain = node_name.partition(".")[2]
    return suffixed[1] if (suffixed := _K3S_SUFFIX.fullmatch(domain)) else domain


def is_internal(node_name: str) -> bool:
    return domain_of(node_name).endswith(".internal")


def addresses_of(annotations: Mapping[str, str], stated: Iterable[str] = ()) -> tuple[str, ...]:
    """The IPv4 ones, together with those of `stated`."""
    texts = [*stated, *(annotations[key][:_LONGEST] for key in _ANNOTATIONS if key in annotations)]
    parts = (part.strip() for text in texts for part in text.split(","))
    return tuple(sorted(set(filter(_IPV4.fullmatch, parts))))


def has_control_plane_role(label_keys: Iterable[str], taints: Iterable[Taint]) -> bool:
    return not _KEYS.isdisjoint((*label_keys, *(taint.key for taint in taints)))


def is_lasting(taint: Taint) -> bool:
    return not taint.key.startswith(_PASSING) and not taint.key.endswith(_STARTUP_ENDINGS)


def is_starting(taint: Taint) -> bool:
    """Whether it keeps pods away for now, as one does that an agent has yet to remove."""
    return taint.effect != "PreferNoSchedule" and not is_lasting(taint)


def node_manifest(node: NodeTemplate) -> dict[str, Any]:
    spec: dict[str, Any] = {}
    if node.taints:
        spec["taints"] = [
            {"key": taint.key, "value": taint.value, "effect": taint.effect}
            for taint in node.taints
        ]
    if node.unschedulable:
        spec["unschedulable"] = True
    return {
        "metadata": {"name": node.name, "labels": dict(sorted(node.labels.items()))},
        "spec": spec,
        "status": {
            "capacity": _quantities(node.capacity),
            "allocatable": _quantities(node.allocatable),
            "conditions": [{"type": kind, "status": value} for kind, value in _CONDITIONS.items()],
            "nodeInfo": {
                "operatingSystem": node.labels.get("kubernetes.io/os", ""),
                "architecture": node.labels.get("kubernetes.io/arch", ""),
            },
        },
    }


def _quantities(resources: Resources) -> dict[str, str]:
    return {name: format_resource(name, amount) for name, amount in sorted(resources.items())}
