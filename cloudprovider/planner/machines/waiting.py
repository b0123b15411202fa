"""Follows the waiting pods, and the machines that are on their way to them.

A pod is *fresh* at first. It is *unfit* while no machine with room holds it. It is *doubted* once
the autoscaler has turned its machine down, or it has been fresh for long. It must then not spoil
the choice for the others.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from cloudprovider.kubernetes.scheduling import Workload
from cloudprovider.model import Instance, InstanceState, NodeState, NodeTemplate
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.machines.options import Options
from cloudprovider.planner.machines.orders import Pods, Purchase

PATIENCE = 300.0
_TIME_TO_FILL = 3.0  # A guess at how long the scheduler takes to use a node that has become Ready.


@dataclass(frozen=True, slots=True)
class Queue:
    pods: Mapping[str, Workload] = field(default_factory=dict)
    since: Mapping[str, float] = field(default_factory=dict)
    """Of the fresh ones, the earliest first."""
    unfit: Mapping[str, float] = field(default_factory=dict)
    """When each was last found so, the earliest first."""
    changed_at: float = -math.inf

    def now_with(self, pods: Mapping[str, Workload], now: float) -> "Queue":
        queue = self
        if pods is not self.pods and pods != self.pods:
            # The replicas of a doubted pod would fare no better.
            doubted = {each for _, each in self.doubted()}
            since, unfit = (
                {n: at for n, at in e.items() if n in pods} for e in (self.since, self.unfit)
            )
            new = (name for name in pods if name not in self.pods and pods[name] not in doubted)
            queue = Queue(pods, since | dict.fromkeys(new, now), unfit, now)
        if next(iter(queue.since.values()), now) > now - PATIENCE:
            return queue
        return queue.doubting([name for name, at in queue.since.items() if at <= now - PATIENCE])

    def doubting(self, names: Collection[str]) -> "Queue":
        kinds = {self.pods[name] for name in names if name in self.since}
        since = {name: time for name, time in self.since.items() if self.pods[name] not in kinds}
        return replace(self, since=since) if kinds else self

    def judged(self, purchase: Purchase, now: float) -> "Queue":
        if not (self.unfit or purchase.unfit):
            return self
        fit = [
            name
            for name in self.unfit
            if name in purchase.considered and name not in purchase.unfit
        ]
        since = {name: time for name, time in self.since.items() if name not in purchase.unfit}
        unfit = {name: time for name, time in self.unfit.items() if name not in purchase.considered}
        unfit |= {name: now for name in self.pods if name in purchase.unfit}
        return replace(self, since=since | dict.fromkeys(fit, now), unfit=unfit)

    def undoubted(self) -> Pods:
        """The fresh ones as the scheduler takes them, and then the unfit ones in turn."""
        fresh = sorted(self.since, key=lambda name: -self.pods[name].priority)
        return [(name, self.pods[name]) for name in (*fresh, *self.unfit)]

    def doubted(self) -> Pods:
        return [e for e in self.pods.items() if e[0] not in self.since and e[0] not in self.unfit]


def arrivals(
    plans: Iterable[GroupPlan], before: Mapping[str, float], now: float
) -> dict[str, float]:
    """By id, the machines that the waiting pods are yet to be placed on, each with until when."""
    until = {}
    for plan in (each for each in plans if each.expected and not each.is_left_alone):
        for each in plan.group.instances:
            if _is_coming(each) and each.name not in plan.unusable:
                until[each.id] = math.inf
            elif each.node is NodeState.READY and now < before.get(each.id, now):
                until[each.id] = min(before[each.id], now + _TIME_TO_FILL)
    return until


def arriving_nodes(
    plans: Iterable[GroupPlan], ids: Collection[str], options: Options
) -> Iterator[list[NodeTemplate]]:
    """By group, in the order in which they were bought."""
    found = []
    for plan in (each for each in plans if not each.is_left_alone):
        staying = [e for e in plan.instances if e.state is not InstanceState.DELETING]
        times = [each.ordered_at or 0 for each in staying if each.id in ids]
        # A size may be ahead of the list of machines. In a dry run it stays so.
        if count := len(times) + max(plan.limits.size - len(staying), 0):
            found.append((min(times, default=math.inf), plan.group.id, count, plan.group))
    for *_, count, group in sorted(found):
        yield [options.node_of(group)] * count


def _is_coming(instance: Instance) -> bool:
    if instance.failure or instance.state is InstanceState.DELETING:
        return False
    is_booting = instance.node in (NodeState.ABSENT, NodeState.STARTING) and not instance.is_off
    return is_booting or instance.state is InstanceState.CREATING
