"""`migscaler autoscaler-flags`: the flags that cluster-autoscaler needs for a configuration.

It reads the configuration and nothing else. The chart cannot run this, so its `_flags.tpl` repeats
the choices, and a test holds the two equal.
"""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from cloudprovider.cluster.settings import ClusterSettings
from cloudprovider.kubernetes.labels import BALANCING, CAPACITY_TYPE, GROUP, OUTDATED
from migscaler.config import Config, ServerSettings
from providers.gce.prediction.node import DISK_ZONE_LABEL

_WIDTH = 80


@dataclass(frozen=True, slots=True)
class Flag:
    name: str
    value: str
    reason: str
    since: int = 0
    """The minor version of the first autoscaler that has it, if some lack it."""

    def __str__(self) -> str:
        return f"--{self.name}={self.value}"


def autoscaler_flags(config: Config, *, explain: bool, dry_run: bool) -> None:
    flags = flags_for(config, dry_run=dry_run)
    if explain:
        print("\n\n".join(f"{_comment(each.reason)}\n{each}" for each in flags))
    else:
        print(*flags, sep="\n")


def flags_for(config: Config, *, dry_run: bool = False) -> Iterator[Flag]:
    yield Flag(
        "cloud-provider",
        "externalgrpc",
        "Makes the autoscaler ask migscaler. It also needs --cloud-config, with the path at which "
        "it finds the cloud-config.yaml that `migscaler certs` writes.",
    )
    yield from _expander(config.server)
    pools = config.pools.values()
    if config.cluster or any(config.signals.values()) or any(pool.min for pool in pools):
        yield Flag(
            "enforce-node-group-min-size",
            "true",
            "Signals, pools and replacing a node work by raising a group's minimum, and without "
            "this the autoscaler does not grow a group to meet it. It needs cluster-autoscaler "
            "1.26 or later.",
            since=26,
        )
    if config.cluster:
        yield Flag(
            "scale-down-delay-type-local",
            "true",
            "Replacing a node adds one and then removes another. Without this, any growth stops "
            "all shrinking for ten minutes. It needs cluster-autoscaler 1.30 or later.",
            since=30,
        )
    if dry_run and config.cluster and config.cluster.label_nodes:
        reason = f"A dry run labels no Node, so {BALANCING} would balance no group that has one."
        for label in (DISK_ZONE_LABEL, GROUP, BALANCING, CAPACITY_TYPE, OUTDATED):
            yield Flag("balancing-ignore-label", label, reason)
    else:
        yield _balancing(config.cluster)
    if config.cluster and config.cluster.label_nodes is None:
        reason = "This label would set a group apart while it has outdated nodes."
        yield Flag("balancing-ignore-label", OUTDATED, reason)
    yield _node_cache(config.cluster)


def _expander(server: ServerSettings) -> Iterator[Flag]:
    if not (address := server.expander_listen) or not server.tls:
        yield Flag(
            "expander",
            "price",
            "Chooses among groups by migscaler's prices. The default cannot tell spot from "
            "on-demand. Set server.expander_listen for a choice that also heeds priority and "
            "stock-outs, and does not favour small machines.",
        )
        return
    yield Flag(
        "expander",
        "grpc,price",
        "Lets migscaler choose the group to grow. If it does not answer, its prices decide.",
    )
    yield Flag(
        "grpc-expander-url",
        str(address.local),
        "From another machine, put the host that cloud-config.yaml has in this one's place. The "
        "server's certificate must name it.",
    )
    yield Flag(
        "grpc-expander-cert",
        str(server.tls.cacert),
        "The CA that signed the server's certificate. Give the path at which the autoscaler finds "
        "it, if that differs.",
    )


def _balancing(cluster: ClusterSettings | None) -> Flag:
    if cluster and cluster.label_nodes:
        return Flag(
            "balancing-label",
            BALANCING,
            "Add --balance-similar-node-groups to spread new nodes over zones. This label is equal "
            "for groups whose predicted nodes differ only in their zone, and never for spot and "
            "on-demand. Without this flag no two groups are alike, since their nodes' labels name "
            "them. With it, --balancing-ignore-label has no effect.",
        )
    limit = (
        "An empty group is like its siblings only once its node has been learned"
        if cluster
        else "An empty group is almost never like one that has nodes"
    )
    # Naming a label that nodes lack would turn balancing off without a word.
    return Flag(
        "balancing-ignore-label",
        DISK_ZONE_LABEL,
        "If you add --balance-similar-node-groups, the autoscaler balances groups whose nodes have "
        f"the same sizes and labels, and this label would set each zone apart. {limit}. Spot is "
        "balanced with on-demand, unless a label of yours tells them apart. Setting "
        "cluster.label_nodes lifts both limits.",
    )


def _node_cache(cluster: ClusterSettings | None) -> Flag:
    """The time runs from when the group last had a Ready node, and not from a change to it."""
    problem = (
        "Once a group is empty, the autoscaler goes on copying its last node for this long, even "
        "if the instance template has changed. The default is ten years."
    )
    if cluster:
        value = "0s"
        reason = "migscaler remembers real nodes itself, and forgets them with their template."
    else:
        value = "1h"  # A guess at the best trade between the two harms.
        reason = (
            "Without a view of Nodes, that copy is all that corrects a wrong prediction. An hour "
            "limits both how long a new template is ignored and how often a wrong one buys a VM."
        )
    return Flag("node-info-cache-expire-time", value, f"{problem} {reason}")


def _comment(text: str) -> str:
    return textwrap.fill(
        text, _WIDTH, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False
    )
