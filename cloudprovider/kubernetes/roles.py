"""How distributions mark the nodes of the control plane, and where those listen."""

from collections.abc import Iterable

from cloudprovider.model import Taint

API_SERVER_PORTS = (6443, 9345)
"""Kubernetes' usual one, and the one at which RKE2's nodes register."""

_KEYS = frozenset(
    f"node-role.kubernetes.io/{role}"
    for role in ("control-plane", "controlplane", "master", "etcd", "api-server")
)


def has_control_plane_role(label_keys: Iterable[str], taints: Iterable[Taint]) -> bool:
    return not _KEYS.isdisjoint((*label_keys, *(taint.key for taint in taints)))
