"""Chooses which group the autoscaler grows, from the options that it offers. No I/O."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from cloudprovider.kubernetes.resources import accelerators_in
from cloudprovider.model import NodeGroup, Resources
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.runtime.words import counted

_NONE = Decimal(0)
_SIZE = ("cpu", "memory")
_SAME_MEMORY = Decimal("0.1")  # Wider than a prediction's error, and narrower than a size step.


class NodeSize(NamedTuple):
    capacity: Resources
    allocatable: Resources


@dataclass(frozen=True, slots=True)
class Option:
    group_id: str
    node_count: int
    pods: Mapping[int, int]
    """How many pods it places, by the index of their requests in the `Question`."""


@dataclass(frozen=True, slots=True)
class Question:
    options: Sequence[Option]
    requests: Sequence[Resources]
    """Each distinct set of requests that a pod has."""
    nodes: Mapping[str, NodeSize]
    """By group id, the node that the autoscaler placed the pods on."""


class Rank(NamedTuple):
    """Lower is better, and each field outweighs all that follow."""

    leaves_pods_out: bool
    wastes_accelerators: bool
    has_failed: bool
    is_risky: bool
    priority: int
    """Negated."""
    cost: float
    """What the nodes cost, over what the pods' requests would."""
    list_cost: float
    """The same, as if nothing were reserved."""
    nodes_in_zone: int
    size: int


@dataclass(frozen=True, slots=True)
class Candidate:
    plan: GroupPlan
    node_count: int
    pod_count: int
    hourly: float
    """USD for the nodes that are not yet paid for."""
    rank: Rank


@dataclass(frozen=True, slots=True)
class Choice:
    ranked: Sequence[Candidate]
    """The best first."""
    dropped: Sequence[NodeGroup]
    """Those whose next machine would hold none of the option's pods."""

    @property
    def reason(self) -> str:
        """Why the first beats the second."""
        if len(self.ranked) < 2:
            return "it is the only option"
        first, second = self.ranked[:2]
        field = next(
            (f for f, a, b in zip(Rank._fields, first.rank, second.rank, strict=True) if a != b), ""
        )
        other = second.plan.prospects
        return {
            "leaves_pods_out": "some pods would not fit the other's next machine",
            "wastes_accelerators": "the other has accelerators that the pods do not ask for",
            "has_failed": f"for the other, {other.obstacle.text if other.obstacle else ''}",
            "is_risky": f"for the other, {other.risk}",
            "priority": f"priority {first.plan.prospects.priority} is above {other.priority}",
            "cost": f"it is cheaper: {_terms(first)}, against {_terms(second)}",
            "list_cost": "both are reserved, and it is cheaper otherwise",
            "nodes_in_zone": "they cost the same, and its zone has fewer nodes",
            "size": "they cost the same, and it has fewer nodes",
        }.get(field, "they are equal, and its id comes first")


def choose(
    question: Question, groups: Mapping[str, GroupPlan], price_of: Callable[[Resources], float]
) -> Choice:
    """`groups` is the whole fleet. An option for any other group is left out."""
    offered = {each.group_id: each for each in question.options if each.group_id in groups}
    worth = [price_of(requests) for requests in question.requests]
    # Zones are evened out within a pool. Groups in none count together if they are offered.
    in_zone = Counter[tuple[str, str]]()
    for key, plan in groups.items():
        if plan.group.pool or key in offered:
            in_zone[plan.group.pool, plan.group.zone] += plan.limits.size
    ranked, dropped = [], []
    for option in offered.values():
        plan = groups[option.group_id]
        group, prospects = plan.group, plan.prospects
        room = _room_on_next_node(group, question.nodes.get(group.id))
        pods = {i: n for i, n in option.pods.items() if _fits(question.requests[i], room)}
        if option.pods and not pods:
            dropped.append(group)
            continue
        count = max(option.node_count, 1)
        work = sum(worth[index] * number for index, number in pods.items()) or 1.0
        hourly = max(count - prospects.reserved, 0) * prospects.price
        rank = Rank(
            leaves_pods_out=len(pods) < len(option.pods),
            wastes_accelerators=_wastes_accelerators(group, count, pods, question.requests),
            has_failed=prospects.has_failed,
            is_risky=bool(prospects.risk),
            priority=-prospects.priority,
            cost=_rounded(hourly / work),
            list_cost=_rounded(count * prospects.price / work),
            nodes_in_zone=in_zone[group.pool, group.zone],
            size=plan.limits.size,
        )
        ranked.append(Candidate(plan, count, sum(pods.values()), hourly, rank))
    return Choice(sorted(ranked, key=lambda each: (each.rank, each.plan.group.id)), dropped)


def _room_on_next_node(group: NodeGroup, theirs: NodeSize | None) -> Resources:
    """The most that one pod can have of each resource, for those where that is known.

    The autoscaler copies an old node for as long as one runs, so its node may be of another
    machine than the next. Where it is of the same, it is right and our prediction may be low.
    """
    ours = group.template
    if ours.unschedulable or (group.declaration and not group.declaration.has_one_size):
        return {}
    room = {name: ours.allocatable[name] for name in _SIZE if name in ours.allocatable}
    if theirs is None:
        return room
    cpu, memory = (
        theirs.capacity.get(name, _NONE) - ours.capacity.get(name, _NONE) for name in _SIZE
    )
    if not cpu and abs(memory) <= ours.capacity.get("memory", _NONE) * _SAME_MEMORY:
        return {name: max(own, theirs.allocatable.get(name, own)) for name, own in room.items()}
    accelerators = accelerators_in(theirs.capacity)
    return room | {name: ours.allocatable.get(name, _NONE) for name in accelerators}


def _fits(requests: Resources, room: Resources) -> bool:
    return all(requests[name] <= room[name] for name in requests.keys() & room.keys())


def _wastes_accelerators(
    group: NodeGroup, count: int, pods: Mapping[int, int], requests: Sequence[Resources]
) -> bool:
    """Whether it has more such nodes than there are pods that ask for what they have."""
    if not accelerators_in(group.template.capacity):
        return False
    return count > sum(number for index, number in pods.items() if accelerators_in(requests[index]))


def _rounded(value: float) -> float:
    """So that sums of the same prices in another order still tie."""
    return float(f"{value:.6g}")


def _terms(candidate: Candidate) -> str:
    return f"{candidate.hourly:.4g} USD an hour for {counted(candidate.pod_count, 'pod')}"
