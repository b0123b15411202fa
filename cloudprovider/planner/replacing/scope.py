"""The nodes that share one budget for replacing: a pool's, or those of all the groups in none."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cloudprovider.kubernetes.hosts import Host, less
from cloudprovider.kubernetes.resources import accelerators_in, utilization
from cloudprovider.model import Instance, InstanceState, NodeGroup
from cloudprovider.planner.facts import Facts, Pool, pool_key
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.limits import Source
from cloudprovider.planner.prospects import Backoffs
from cloudprovider.planner.replacing.landing import Place
from cloudprovider.planner.room import Room
from cloudprovider.problems import Problem


class Member(NamedTuple):
    """One of our machines, with its Node."""

    instance: Instance
    host: Host
    plan: GroupPlan

    @property
    def id(self) -> str:
        return self.instance.id

    @property
    def name(self) -> str:
        return self.host.node.name

    @property
    def price(self) -> float:
        """USD an hour. Zero if that is not known."""
        cost = self.instance.cost
        return self.plan.group.hourly_price if cost is None else cost.hourly * (not cost.is_guess)

    @property
    def utilization(self) -> float:
        whole = self.host.node.allocatable
        ignored = self.host.own if self.plan.options.ignore_daemonsets_utilization else {}
        return utilization(less(whole, self.host.free), whole, ignored)

    @property
    def is_underused(self) -> bool:
        has_gpus = bool(accelerators_in(self.host.node.allocatable))
        threshold = self.plan.options.threshold(has_gpus=has_gpus)
        return self.utilization <= threshold and not self.blocker

    @property
    def is_idle(self) -> bool:
        """The autoscaler is likely to remove it by itself."""
        return self.plan.limits.size > self.plan.limits.minimum and self.is_underused

    @property
    def is_leaving(self) -> bool:
        return bool(self.host.mark and self.host.mark.is_leaving)

    @property
    def blocker(self) -> Problem | None:
        """Why the autoscaler would not remove it now, wherever its pods could go."""
        group = self.plan.group
        if self.plan.pause:
            return Problem("", f"its group, which is {self.plan.pause}", "End that", code="paused")
        if self.plan.may_be_paused:
            text = "the pauses, which have not been read"
            return Problem("", text, "The log says why", code="paused")
        if group.hold:
            text = f"its group, which {group.hold}"
            return Problem("", text, "`migscaler check` has the cure", code="held")
        if group.options.zero_or_max_node_scaling:
            text = "its group, which only shrinks as a whole"
            return Problem("", text, "Replace that group yourself", code="indivisible")
        return self.host.blocker


class Moment(NamedTuple):
    """The autoscaler acts only in its loops, so most waits need both."""

    time: float
    loops: int

    def is_past(self, start: "Moment", seconds: float, loops: int) -> bool:
        return self.time >= start.time + seconds and self.loops >= start.loops + loops


@dataclass(frozen=True)
class Scope:
    """For one step. Nothing is worked out until it is asked for."""

    pool: Pool
    """Its name is empty for the groups that are in none."""
    groups: Mapping[str, GroupPlan]
    everyone: Mapping[str, GroupPlan]
    """All the groups, since pods may move to any."""
    room: Room
    backoffs: Backoffs
    facts: Facts
    now: Moment

    @property
    def hosts(self) -> Mapping[str, Host]:
        """Of the whole cluster."""
        return self.facts.hosts or {}

    @cached_property
    def members(self) -> Mapping[str, Member]:
        """By the instance's id."""
        return {
            each.id: Member(each, host, plan)
            for plan, each in self.instances()
            if each.state is not InstanceState.DELETING and (host := self.hosts.get(each.id))
        }

    def instances(self) -> Iterator[tuple[GroupPlan, Instance]]:
        for plan in (each for each in self.groups.values() if not each.is_left_alone):
            withheld = plan.ties.withheld
            yield from (
                (plan, e) for e in plan.health.facts.provided.instances if e.id not in withheld
            )

    def places(self, but: Collection[str]) -> list[Place]:
        """The cluster's nodes that may take pods, and are not about to go. The roomiest first."""
        places = (
            Place(key, each.node, each.free)
            for key, each in self.hosts.items()
            if not (key in but or each.node.unschedulable or each.is_requested or each.mark)
            if key in self.members or not each.is_avoided
        )
        return sorted(
            places, key=lambda e: (-e.free.get("cpu", 0), -e.free.get("memory", 0), e.key)
        )

    def content_of(self, group: NodeGroup) -> str:
        """Equal for groups whose nodes boot alike: those of one template, and their copies."""
        base = self.groups[group.base].group if group.base in self.groups else group
        return base.declaration.content if base.declaration else base.id

    def keeps_floors(self, going: Collection[Member], added: Mapping[str, int]) -> bool:
        """Whether these nodes may go, once so many have been added to those groups, by id."""
        for key in {each.plan.group.id for each in going}:
            plan, names = self.groups[key], {each.instance.name for each in going}
            least = plan.limits.minimum_without(Source.POOL_MIN, Source.REPLACING, Source.DRY_RUN)
            least = max(least - len(plan.leaving), plan.group.min_size)
            staying = sum(
                each.state is InstanceState.RUNNING and not each.is_off
                for each in plan.group.instances
                if each.name not in names and each.name not in plan.leaving
            )
            if staying + added.get(key, 0) < least:
                return False
        usable = Counter(each.instance.name not in each.plan.unusable for each in going)[True]
        return self._above_pool_floor - usable + sum(added.values()) >= 0

    @cached_property
    def _above_pool_floor(self) -> int:
        asked = (e.nodes for e in self.facts.requests if e.owner == pool_key(self.pool.name))
        floor = self.pool.capped(max([self.pool.min, *asked]))
        return sum(each.running for each in self.groups.values()) - floor
