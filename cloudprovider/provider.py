"""What a cloud must supply.

There are no read methods. A provider puts each group into a `Fleet` whenever it changes, and every
read is answered from there.
"""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future
from typing import Protocol, runtime_checkable

from cloudprovider.model import CreationFailure, Machine, Node, Pod, Supply


class Provider(Protocol):
    """Methods are called from many threads at once.

    A change puts its effect into the fleet before it returns, or raises ProviderError. It starts
    nothing after its `deadline`, an instant on `Clock.monotonic`.
    """

    @property
    def gpu_label(self) -> str: ...

    @property
    def gpu_types(self) -> Collection[str]: ...

    def refresh(self) -> None:
        """A hint that the autoscaler has begun a loop. Returns at once."""

    def increase(self, group_id: str, count: int, deadline: float) -> None:
        """Add `count` machines."""

    def delete(self, group_id: str, provider_ids: Sequence[str], deadline: float) -> None:
        """Delete exactly these machines, or none."""

    def decrease(self, group_id: str, count: int, deadline: float) -> None:
        """Cancel `count` machines that were asked for and do not exist."""

    def node_price(self, node: Node) -> float:
        """USD an hour for a node that is in no group. Never zero."""

    def pod_price(self, pod: Pod) -> float:
        """USD an hour for what a pod requests. Never zero."""


@runtime_checkable
class QueuesDeletions(Protocol):
    """Optional. The autoscaler may ask for a thousand deletions at once, each in its own call.

    With this method they need no thread each, and the server calls it in place of `delete`.
    """

    def queue_deletion(
        self, group_id: str, provider_ids: Sequence[str], deadline: float
    ) -> Future[None]:
        """Returns at once. The future always ends, as `delete` would return or raise."""


@runtime_checkable
class ReadsPools(Protocol):
    """Optional. Without it, a pool's limits are checked against what is in the fleet."""

    def read_pool(self, pool: str, deadline: float) -> int:
        """Bring the pool's groups up to date in the fleet, as far as they can be read in time.

        Returns how many machines the pool may have beyond its groups' sizes there.
        """


@runtime_checkable
class SharesSupply(Protocol):
    """Optional. Without it, increases that arrive at once are each held to their own `Supply`."""

    def supply_after(self, group_id: str, growing: Mapping[str, int]) -> Supply:
        """What would be left for a group if these, by id, grew by so many. It makes no call."""


@runtime_checkable
class ReadsFailures(Protocol):
    """Optional. Without it, a replica knows only of the failed instances that it has seen."""

    def read_failures(self, deadline: float) -> Mapping[str, tuple[CreationFailure, float]]:
        """By group id, the latest recent one, with its time on `Clock.monotonic`."""


@runtime_checkable
class ReadsMachines(Protocol):
    """Optional. Without it, Nodes are matched by their ids and names alone, and none is deleted."""

    def read_machine(self, machine_id: str) -> Machine | None:
        """None if there is no such machine, in a group or outside one.

        Raises ProviderError: FailedPreconditionError if it lacks the permission.
        """


@runtime_checkable
class MakesGroups(Protocol):
    """Optional. For pools with `machines`, it puts each base's variants into the fleet."""

    @property
    def needs_cluster_id(self) -> bool:
        """It has groups to make or to recognize, and has not had `use_cluster_id` yet."""

    def use_cluster_id(self, cluster_id: str) -> None: ...

    def add_variant(self, group_id: str, reason: str) -> None:
        """Put it into the fleet as an empty group, which its first increase makes. No I/O."""
