"""Which orders must wait to see how the earlier ones turn out."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence

from cloudprovider.model import Certainty, InstanceState, NodeGroup
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.machines.options import FAILURES_OF_A_SERIES
from cloudprovider.planner.machines.orders import Order

_LONGEST_WAIT = 90.0  # A guess at how long a MIG and its VMs take to be made, at the most.


class Pacing:
    def __init__(
        self, plans: Mapping[str, GroupPlan], arriving: Collection[str], now: float
    ) -> None:
        """`arriving` has the ids of the machines that are on their way."""
        self._creating: dict[str, object] = {}
        """By id, the series of each group whose latest machines have yet to start."""
        self._proven: set[object] = set()
        self._starting: set[str] = set()
        """The bases that have a machine on its way, or whose copies do."""
        self.first_arriving = math.inf
        """When the earliest of those machines was ordered."""
        for group in (plan.group for plan in plans.values()):
            for each in (each for each in group.instances if not each.failure):
                if each.id in arriving:
                    self._starting.add(group.base or group.id)
                    self.first_arriving = min(self.first_arriving, each.ordered_at or math.inf)
                if (each.ordered_at or -math.inf) <= now - _LONGEST_WAIT:
                    continue
                if each.state is InstanceState.CREATING:
                    self._creating[group.id] = _series(group)
                elif each.state is InstanceState.RUNNING:
                    self._proven.add(_series(group))

    def must_wait(self, order: Order) -> bool:
        """For its place in its purchase."""
        return order.waits and bool(self._creating)

    def without_risk(self, orders: Sequence[Order]) -> Iterator[Order]:
        """Of a stock-out in many groups at once, or of many machines bought on a guess."""
        tried = list(self._creating.values())
        for order in orders:
            group, series = order.group, _series(order.group)
            if series not in self._proven and tried.count(series) >= FAILURES_OF_A_SERIES:
                continue
            if group.template.certainty is not Certainty.UNSURE:
                yield order
            elif (group.base or group.id) not in self._starting:
                yield order._replace(nodes=1)  # Its Node will show what the others are.


def _series(group: NodeGroup) -> object:
    return (group.offering.series, group.offering.is_spot) if group.offering else group.id
