"""The text of the configuration that `migscaler init` drafts."""

import sys
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.runtime.logs import printable
from providers.gce.config.draft import Block, Draft

TLS = {"cert": "tls/server.crt", "key": "tls/server.key", "cacert": "tls/ca.crt"}
_WIDTH = 100


def configuration(
    draft: Draft, access: Block, kubeconfig: Path | None, nodes: Sequence[ClusterNode]
) -> str:
    """`access` has the keys of `gce` that were given as flags."""
    cluster = {"kubeconfig": str(kubeconfig)} if kubeconfig else {}
    lines = [
        "# Drafted by `migscaler init`. Each max is a guess, and nothing has a min: revise both.",
        "server:",
        "  http_listen: 127.0.0.1:8087",
        "  expander_listen: 127.0.0.1:8088  # Lets migscaler choose which group grows.",
        f"  tls: {_flow(TLS)}",
        f"gce: {_flow({**draft.gce, **access})}",
        *_cluster_advice(nodes),
        f"cluster: {_flow({**cluster, 'label_nodes': True})}",
        *_pools(draft),
        "node_groups:  # Here min and max hold for each MIG.",
        *(f"  - {_flow(entry)}  # {printable(summary)}" for entry, summary in draft.entries),
        *(line for note in draft.notes for line in _comment(note)),
    ]
    return "\n".join(lines) + "\n"


def _cluster_advice(nodes: Sequence[ClusterNode]) -> Iterator[str]:
    yield "# The server reads and labels the Nodes, through a kubeconfig's current context."
    if bare := sum(not node.provider_id for node in nodes):
        yield f"# A Node with no provider id is never scaled down. This cluster has {bare}."


def _pools(draft: Draft) -> Iterator[str]:
    if draft.pools:
        yield "pools:  # Here they hold for all of a pool's MIGs together."
    for name, pool in draft.pools.items():
        remark = "  # Drains on-demand nodes once spot is back." if "move_back" in pool else ""
        yield f"  {_flow({name: pool})[1:-1]}{remark}"


def _flow(block: Block) -> str:
    return yaml.safe_dump(
        block, default_flow_style=True, sort_keys=False, width=sys.maxsize
    ).strip()


def _comment(text: str) -> list[str]:
    return textwrap.wrap(
        printable(text),
        _WIDTH,
        initial_indent="# ",
        subsequent_indent="#   ",
        break_on_hyphens=False,
    )
