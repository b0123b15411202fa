"""One reading of what tells a cluster from others: its Nodes, and its API servers' addresses."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cloudprovider.cluster.nodes import NODES, ClusterNode
from cloudprovider.kubernetes.nodes import API_SERVER_PORTS, has_control_plane_role
from cloudprovider.runtime.clock import Clock


@dataclass(frozen=True, slots=True)
class Outline:
    nodes: Sequence[ClusterNode]
    servers: frozenset[str] = frozenset()
    """Each HOST:PORT at which a new machine might be told to join."""


def read_outline(kubeconfig: Path | None, clock: Clock) -> Outline:
    """Raises RequestError."""
    from cloudprovider.cluster.session import Session  # Only now, since it loads lightkube.

    nodes = []
    with Session(kubeconfig, clock).connect() as api:
        servers = {api.address}
        for item in api.items(NODES):
            nodes.append(node := ClusterNode.of(item))
            if has_control_plane_role(node.labels, node.taints):
                hosts = [each["address"] for each in item.get("status", {}).get("addresses", ())]
                servers.update(f"{host}:{port}" for host in hosts for port in API_SERVER_PORTS)
    return Outline(nodes, frozenset(servers))
