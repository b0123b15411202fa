"""Keeps failed instances that cannot be removed from stopping the whole cluster.

The autoscaler deletes an instance that reports a failure. If that is refused, it goes on waiting
for the node and tries no other group. After its provision time it asks to decrease the size
instead, and then abandons every loop: if that is refused too, and also if it is answered OK and
the size stays. A zone's outage or one MIG's settings can cause such refusals for hours.

So after a few refusals the group is reported without what cannot be removed, which is what the
autoscaler asked for. Now and then it is shown again, and the autoscaler tries once more.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from cloudprovider.model import InstanceState, NodeGroup

REFUSALS = 3
"""One a loop. Fewer may be a passing fault."""
LOOPS_HIDDEN = 60
_LOOPS_REMEMBERED = 300  # Well past the next try, so that one refusal is enough then.


@dataclass(slots=True)
class Leftovers:
    """Of one group."""

    ids: set[str] = field(default_factory=set)
    refusals: int = 0
    loops_since: int = 0
    """Since the last refusal."""

    @property
    def are_forgotten(self) -> bool:
        return self.loops_since >= _LOOPS_REMEMBERED

    def add(self, group: NodeGroup, ids: Iterable[str]) -> None:
        failed = failed_ids(group)
        if self.ids and self.ids.isdisjoint(failed):
            self.refusals = 0  # Those were about instances that have gone since.
        self.ids = {*self.ids, *ids} & failed
        self.refusals, self.loops_since = self.refusals + 1, 0

    def taken_from(self, group: NodeGroup) -> NodeGroup:
        """The group as it should be reported. One that has got its machine shows at once."""
        if self.refusals < REFUSALS or self.loops_since >= LOOPS_HIDDEN:
            return group
        hidden = self.ids & failed_ids(group)
        shown = tuple(each for each in group.instances if each.id not in hidden)
        # This also leaves out any part of the size that no instance stands for.
        size = sum(each.state is not InstanceState.DELETING for each in shown)
        if (surplus := group.target_size - size) <= 0:
            return group
        return replace(
            group,
            target_size=size,
            max_size=max(group.max_size - surplus, group.min_size),
            instances=shown,
            set_aside=tuple(each for each in group.instances if each.id in hidden),
            notes=(*group.notes, f"{surplus} more are not counted, since they cannot be removed"),
        )


def failed_ids(group: NodeGroup) -> set[str]:
    return {each.id for each in group.instances if each.failure}
