"""The findings of `migscaler check` about pools, priorities and floors."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from cloudprovider.model import NodeGroup
from cloudprovider.planner.facts import Pool, pool_key
from cloudprovider.planner.moves import Kind
from cloudprovider.problems import Problem, fine
from cloudprovider.runtime.words import counted
from cloudprovider.signals.settings.cron import CronMetadata
from cloudprovider.signals.signal import SignalStatus
from migscaler.config import Config


def of_settings(config: Config) -> Iterator[Problem]:
    """Those that need no cloud."""
    joined = {entry.pool for entry in config.node_groups}
    for name in config.pools:
        if name not in joined:
            cure = f"Add `pool: {name}` to an entry of node_groups, or remove it"
            yield Problem(f"pool {name}", "has no entry", cure)
    if not any(entry.priority for entry in config.node_groups):
        return
    if not config.server.expander_listen:
        text = "is not heeded for pending pods, since the autoscaler's price expander chooses"
        yield Problem("priority", text, "Set server.expander_listen")
    if not (config.cluster and config.cluster.label_nodes):
        yield Problem(
            "priority",
            "is lost if the autoscaler splits a scale-up over groups that look alike",
            "Set cluster.label_nodes, or run it without --balance-similar-node-groups",
        )


def of_groups(
    config: Config, groups: Sequence[NodeGroup], signals: Sequence[SignalStatus]
) -> Iterator[Problem]:
    """The groups are as their provider has them."""
    members = defaultdict[str, list[NodeGroup]](list)
    for group in groups:
        members[group.entry].append(group)
        members[pool_key(group.pool)].append(group)
    most = {key: sum(group.max_size for group in each) for key, each in members.items()}
    for pool in config.pool_limits:
        if (key := pool_key(pool.name)) in most:
            yield from _of_pool(pool, members[key], most[key])
            for shared in {key, *(group.entry for group in members[key])}:
                most[shared] = pool.capped(most[shared])
    asked = {(each.entry, f"signal {each.name}"): each.requested for each in signals}
    windows = (
        (key, trigger.metadata.desired_replicas)
        for key, triggers in config.signals.items()
        for trigger in triggers
        if isinstance(trigger.metadata, CronMetadata)
    )
    floors = dict.fromkeys(windows, "a cron window")
    floors |= {(key, nodes): name for (key, name), nodes in asked.items()}
    for (key, nodes), name in floors.items():
        if nodes > most.get(key, nodes):
            text = f"{name} asks for {nodes} nodes, but the limits allow only {most[key]}"
            yield Problem(key, text, "Raise max, in node_groups or in pools, or ask for fewer")


def _of_pool(pool: Pool, groups: Sequence[NodeGroup], most: int) -> Iterator[Problem]:
    subject, size = f"pool {pool.name}", sum(group.target_size for group in groups)
    yield fine(subject, f"has {counted(size, 'node')} in {counted(len(groups), 'group')}")
    if pool.min > most:
        text = f"its min is {pool.min}, but its groups' max add up to only {most}"
        yield Problem(subject, text, "Raise max in node_groups, or lower min in pools")
    if (least := sum(group.min_size for group in groups)) > pool.capped(least):
        text = f"its groups' min add up to {least}, above its max of {pool.max}"
        yield Problem(subject, text, "Lower min in node_groups, or raise max in pools")
    if size > pool.capped(size):
        text = f"has more nodes than its max of {pool.max}, so it will not grow"
        yield Problem(subject, text, "Raise max in pools, or wait for it to shrink")
    kinds = set(map(Kind.of, groups))
    if pool.move_back and not any(a.is_better(b) for a in kinds for b in kinds):
        text = "has move_back, but no group is better than another"
        yield Problem(subject, text, "Add a cheaper group, set a priority, or remove move_back")
