"""Has the autoscaler buy a replacement's machines, by raising their groups' minimums.

The minimum is the group's size and what is yet to be bought, so a machine that fails or is lost is
not bought again. Until a node of the template has been Ready, just one is bought.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cloudprovider.model import FailureCause, InstanceState, NodeGroup
from cloudprovider.planner.facts import Failure
from cloudprovider.planner.replacing.scope import Scope


class Order(NamedTuple):
    """Machines are known by id."""

    group: NodeGroup
    nodes: int
    known: frozenset[str]
    """The group's, at the start."""
    failure: Failure | None
    """The group's latest, at the start."""
    bought: frozenset[str] = frozenset()
    """With those that have failed or gone."""
    unnamed: int = 0
    """How many its size has had at the most, beyond the machines that it lists."""
    ready: frozenset[str] = frozenset()
    has_failed: bool = False
    is_faulty: bool = False
    """It failed or lost a machine, and not for want of stock or quota."""

    @classmethod
    def new(cls, group: NodeGroup, nodes: int, scope: Scope) -> "Order":
        own = scope.facts.groups.get(group.id)
        known = frozenset(each.id for each in own.provided.instances) if own else frozenset[str]()
        return cls(group, nodes, known, own.failure if own else None)

    @property
    def unbought(self) -> int:
        return 0 if self.has_failed else max(self.nodes - len(self.bought) - self.unnamed, 0)

    @property
    def progress(self) -> object:
        return self.bought, self.ready, self.has_failed

    @property
    def is_filled(self) -> bool:
        return len(self.ready) >= self.nodes

    def followed(self, scope: Scope) -> "Order":
        if self.is_filled or not (own := scope.facts.groups.get(self.group.id)):
            return self
        group = own.provided
        staying = {e.id for e in group.instances if e.state is not InstanceState.DELETING}
        bought = self.bought.union(staying - self.known)
        hosts = scope.hosts
        ready = self.ready.union(
            e for e in bought if e in hosts and not hosts[e].node.unschedulable
        )
        failure = own.failure if own.failure != self.failure else None
        creation = failure.creation if failure else None
        is_lost = len(bought & (ready | staying)) < min(len(bought), self.nodes)
        is_faulty = creation.cause is FailureCause.OTHER if creation else is_lost
        return self._replace(
            bought=bought,
            unnamed=max(group.target_size - len(staying), 0),
            ready=ready,
            has_failed=self.has_failed or bool(failure) or is_lost,
            is_faulty=self.is_faulty or (is_faulty and not self.has_failed),
        )


def to_buy(orders: Sequence[Order], scope: Scope) -> Iterator[tuple[NodeGroup, int]]:
    """What is to be bought now, within the pool's room."""
    room, proven, tried = scope.room, _proven(scope), set[str]()
    tried.update(scope.content_of(e.group) for e in orders if e.unbought < e.nodes)
    for order in orders:
        content, count = scope.content_of(order.group), order.unbought
        if content not in proven and not any(each.ready for each in orders):
            count = 0 if content in tried else min(count, 1)
            tried.add(content)
        count = int(min(count, room.of(order.group)))
        room = room.less(order.group, count)
        yield order.group, count


def _proven(scope: Scope) -> set[str]:
    """The contents of which a node is Ready."""
    groups = {
        each.plan.group.id: each.plan.group
        for each in scope.members.values()
        if each.instance.is_current and not each.host.node.unschedulable
    }
    current = (e for e in groups.values() if not e.base or scope.facts.is_variant(e))
    return {scope.content_of(each) for each in current}
