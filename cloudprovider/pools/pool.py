"""One pool's settings, and the sums that its limits are about. No I/O."""

from collections.abc import Iterable
from dataclasses import dataclass

from cloudprovider.model import InstanceState, NodeGroup


@dataclass(frozen=True, slots=True)
class Pool:
    name: str
    min: int = 0
    max: int | None = None
    move_back: float | None = None
    """Seconds between tries."""

    def room(self, provided: Iterable[NodeGroup]) -> int | None:
        """How many nodes any one of its groups may add. Their own minimums are served first."""
        if self.max is None:
            return None
        return max(self.max - sum(max(each.target_size, each.min_size) for each in provided), 0)

    def capped(self, nodes: int) -> int:
        return nodes if self.max is None else min(nodes, self.max)


def running(group: NodeGroup) -> int:
    return sum(each.state is InstanceState.RUNNING for each in group.instances)


def expected(group: NodeGroup) -> int:
    """The machines that it has, or is about to have."""
    return max(group.target_size - sum(bool(each.failure) for each in group.instances), 0)


def pool_key(name: str) -> str:
    """Stands for a pool where an entry's key stands for an entry."""
    return f"pool={name}"
