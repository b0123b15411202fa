"""All that a plan is made from. The values are immutable, and none comes from an earlier plan."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from cloudprovider.kubernetes.hosts import Host
from cloudprovider.kubernetes.observation import Observation, Ties
from cloudprovider.kubernetes.scheduling import Needs, Workload
from cloudprovider.model import (
    PROVISION_TIME,
    CreationFailure,
    Instance,
    InstanceState,
    NodeGroup,
    NodeTemplate,
    Unread,
)
from cloudprovider.runtime.windows import Window

FIRST_BACKOFF = 300.0
"""Seconds. The autoscaler's default."""
_SILENCE = 300.0  # With no loop for this long, the autoscaler is using another replica.
_REFUSALS_REMEMBERED = 300  # Loops. Well past the next try, so that one refusal is enough then.

Variants = Mapping[str, Mapping[str, NodeGroup]]
"""By a base's id, once that is known: the copies that it may have, as empty groups, by theirs."""


class Machines(NamedTuple):
    """What the planner needs of a pool's `machines`. The provider applies the rest."""

    provisioning: tuple[str, ...] = ()
    """In order of preference."""
    idle: float = 3600.0


class Replace(NamedTuple):
    """A pool's `replace`. Times are seconds."""

    outdated: bool = False
    older_than: float | None = None
    cheaper: bool = False
    after: float = 1800.0
    at_once: int = 1
    window: Window | None = None

    @property
    def has_reason(self) -> bool:
        return bool(self.outdated or self.older_than or self.cheaper)


@dataclass(frozen=True, slots=True)
class Pool:
    name: str
    min: int = 0
    max: int | None = None
    move_back: float | None = None
    """Seconds between tries."""
    max_cpus: int | None = None
    max_cost: float | None = None
    """USD an hour."""
    machines: Machines | None = None
    replace: Replace = field(default_factory=Replace)
    is_paused: bool = False

    @property
    def caps(self) -> dict[str, float]:
        """The limits that it has on its groups together, by their keys in the configuration."""
        caps = {"max": self.max, "max_cpus": self.max_cpus, "max_cost": self.max_cost}
        return {key: limit for key, limit in caps.items() if limit is not None}

    def bounded(self, groups: Iterable[NodeGroup]) -> "Pool":
        """With `machines` it has a max in any case, so that it is read afresh before a change."""
        if not self.machines or self.caps:
            return self
        own = (each for each in groups if each.pool == self.name and not each.base)
        return replace(self, max=sum(each.max_size for each in own))

    def capped(self, nodes: int) -> int:
        return nodes if self.max is None else min(nodes, self.max)


def pool_key(name: str) -> str:
    """Stands for a pool where an entry's key stands for an entry."""
    return f"pool={name}"


def pause_key(kind: str, name: str) -> str:
    """For a `pool` by its name, or a `group` by its label. It suits a ConfigMap."""
    return re.sub(r"[^-.\w]", ".", f"{kind}.{name}", flags=re.ASCII)


class FloorRequest(NamedTuple):
    """The fewest usable nodes that some groups should have together."""

    owner: str
    """The key of an entry, or of a pool."""
    nodes: int
    reason: str
    group_id: str = ""
    """If it is for just one of the entry's groups."""


class Trial(NamedTuple):
    """A proposal to buy one VM in a group, and so learn what its nodes really are."""

    group_id: str
    template: NodeTemplate
    """What they would have to be, for a waiting pod to fit."""
    reason: str
    is_spent: bool = False
    """It has had its VM, which may still be starting."""


class Waiting(NamedTuple):
    """What machines are chosen for."""

    pods: Mapping[str, Workload] = {}
    """By name, in the order in which they came."""
    daemon_sets: Sequence[Needs] = ()
    is_read: bool = True


class Failure(NamedTuple):
    """A group got no machine."""

    time: float
    creation: CreationFailure | None
    """None if the increase itself failed."""


class Refusals(NamedTuple):
    """The refused attempts to remove one group's failed instances."""

    names: frozenset[str] = frozenset()
    times: int = 0
    loop: int = 0
    """Of the last."""

    def and_another(self, group: NodeGroup, names: Iterable[str], loop: int) -> "Refusals":
        failed = {each.name for each in group.instances if each.failure}
        is_over = loop - self.loop >= _REFUSALS_REMEMBERED
        if is_over or (self.names and self.names.isdisjoint(failed)):
            return Refusals(frozenset(names), 1, loop)
        return Refusals(self.names.union(names) & failed, self.times + 1, loop)


@dataclass(frozen=True, eq=False)
class GroupFacts:
    provided: NodeGroup
    observation: Observation | None = None
    """None if the server does not look at the cluster."""
    ties: Ties = field(default_factory=Ties)
    failure: Failure | None = None
    """The latest."""
    refusals: Refusals = field(default_factory=Refusals)
    pretended: int = 0
    """Machines that a dry run has said it would add."""

    @cached_property
    def group(self) -> NodeGroup:
        """As the cloud and the cluster show it together."""
        group = self.provided
        if self.pretended:
            group = replace(group, target_size=group.target_size + self.pretended)
        if self.observation:
            group = self.observation.applied_to(group)
        return self.ties.applied_to(group)


@dataclass(frozen=True, slots=True)
class Facts:
    """Times are on `Clock.monotonic`."""

    groups: Mapping[str, GroupFacts] = field(default_factory=dict)
    """By id, in order."""
    is_ready: bool = False
    """Until then, a group that is missing may yet appear."""
    unread: Sequence[Unread] = ()
    requests: Sequence[FloorRequest] = ()
    trials: Sequence[Trial] = ()
    """The likeliest first."""
    waiting: Waiting | None = None
    """None if no pool chooses machines, or the cluster cannot be read."""
    hosts: Mapping[str, Host] | None = None
    """By its instance's id, or else its name. None unless they are needed, and current."""
    closed: frozenset[str] = frozenset()
    """The names of the pools that are outside their window for replacing."""
    pauses: frozenset[str] | None = frozenset()
    """Each `pause_key` that `migscaler pause` has stored. While it is None, no group shrinks."""
    variants: Variants = field(default_factory=dict)
    is_crowded: bool = False
    """No more copies can be made until some have been removed."""
    pools: Mapping[str, Pool] = field(default_factory=dict)
    first_backoff: float = FIRST_BACKOFF
    dry_run: bool = False
    loops: int = 0
    """How many the autoscaler has begun."""
    last_loop: float = -math.inf
    provision_time: float = PROVISION_TIME
    """The autoscaler's own, for the groups that set none."""

    @property
    def provided(self) -> Iterator[NodeGroup]:
        return (each.provided for each in self.groups.values())

    def pause_of(self, group: NodeGroup) -> str:
        """What has paused it, if anything. A copy follows its base, even one that is unread."""
        pool, base = self.pools.get(group.pool), self.groups.get(group.base)
        if group.is_paused or (base and base.provided.is_paused):
            return "paused in node_groups"
        if pool and pool.is_paused:
            return "paused in pools"
        of_base = base.provided.label if base else group.base_path
        for kind, name in (("pool", group.pool), ("group", group.label), ("group", of_base)):
            if self.pauses and pause_key(kind, name) in self.pauses:
                return f"paused until `migscaler resume {kind}/{name}`"
        return ""

    def is_variant(self, copy: NodeGroup) -> bool:
        """Whether a made group is one that its base would get now."""
        return copy.id in self.variants.get(copy.base, ())

    def outdated(self, group: NodeGroup) -> list[Instance]:
        """Those of its machines whose template is not the group's now, or its base's."""
        is_old_copy = bool(self.variants.get(group.base)) and not self.is_variant(group)
        running = (each for each in group.instances if each.state is InstanceState.RUNNING)
        return [each for each in running if is_old_copy or each.is_outdated]

    @property
    def may_replace(self) -> bool:
        """Whether a pool's keys may name a node. For that, the hosts are needed."""
        for pool in self.pools.values():
            if pool.move_back or pool.replace.cheaper or pool.replace.older_than:
                return True
        names = {name for name, pool in self.pools.items() if pool.replace.outdated}
        return bool(names) and any(self.outdated(e) for e in self.provided if e.pool in names)

    def is_called(self, now: float) -> bool:
        """Whether the autoscaler is using this replica."""
        return now - self.last_loop <= _SILENCE
