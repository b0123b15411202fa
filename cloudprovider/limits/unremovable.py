"""Keeps failed instances that cannot be removed from stopping the whole cluster.

The autoscaler deletes an instance that reports a failure. If that is refused, it goes on waiting
for the node and tries no other group. After its provision time it asks to decrease the size
instead, and then abandons every loop: if that is refused too, and also if it is answered OK and
the size stays. A zone's outage or one MIG's settings can cause such refusals for hours.

So after a few refusals the group is reported without what cannot be removed, which is what the
autoscaler asked for. Now and then it is shown again, and the autoscaler tries once more.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from cloudprovider.limits.bounds import Ceiling, Source
from cloudprovider.model import InstanceState, NodeGroup

REFUSALS = 3
"""The autoscaler asks once a loop. Fewer refusals may be a passing fault."""
LOOPS_HIDDEN = 60
_LOOPS_REMEMBERED = 300  # Well past the next try, so that one refusal is enough then.


@dataclass(frozen=True, slots=True)
class Refusals:
    """The refused attempts to remove one group's failed instances."""

    ids: frozenset[str] = frozenset()
    count: int = 0
    loops_since: int = 0

    def after_refusal(self, group: NodeGroup, ids: Iterable[str]) -> "Refusals":
        failed = failed_ids(group)
        is_about_others = bool(self.ids) and self.ids.isdisjoint(failed)
        return Refusals(self.ids.union(ids) & failed, 1 if is_about_others else self.count + 1)

    def after_loop(self) -> "Refusals":
        if self.loops_since + 1 >= _LOOPS_REMEMBERED:
            return Refusals()
        return replace(self, loops_since=self.loops_since + 1)

    def hidden(self, group: NodeGroup) -> tuple[frozenset[str], Ceiling | None]:
        """The instances to leave out of the list, and the ceiling that leaves them out of the size.

        One that has got its machine since is no longer failed, and so shows at once.
        """
        if self.count < REFUSALS or self.loops_since >= LOOPS_HIDDEN:
            return frozenset(), None
        ids = self.ids & failed_ids(group)
        shown = sum(
            e.id not in ids and e.state is not InstanceState.DELETING for e in group.instances
        )
        # This also covers any part of the size that no instance stands for.
        if (surplus := group.target_size - shown) <= 0:
            return frozenset(), None
        reason = f"{surplus} more are not counted, since they cannot be removed"
        return ids, Ceiling(group.max_size - surplus, reason, Source.UNREMOVABLE, surplus)


def failed_ids(group: NodeGroup) -> set[str]:
    return {each.id for each in group.instances if each.failure}
