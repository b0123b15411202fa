"""Leads the autoscaler through the orders, by the groups that it is shown and their maximums.

It grows one group in a loop, by as many nodes as the waiting pods fill. So each loop it is offered
just the next order, under a maximum of that order's size, and the pool's other groups are closed.
After an increase its next loop begins at once.

Its simulation has the last word. If it leaves an order, it is offered the later ones too. If it
leaves those, their pods are doubted. A base is open whenever only doubted pods wait, and now and
then in any case, so no pod fares worse than it would without `machines`.
"""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from cloudprovider.model import Certainty, Instance, InstanceState, NodeGroup
from cloudprovider.planner.facts import Facts, Waiting
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.machines.options import FAILURES_OF_A_SERIES, Options
from cloudprovider.planner.machines.orders import Market, Order, Purchase, purchase_for
from cloudprovider.planner.machines.waiting import PATIENCE, Queue, arrivals, arriving_nodes

MOST_OFFERS = 8
# In seconds, and all guesses. Pods come in bursts, which are best packed whole.
_QUIET, _LONGEST_BURST = 1.0, 5.0
_LONGEST_PURCHASE = 60.0
_LONGEST_WAIT = 90.0  # For an earlier order's machines to start.
_LONGEST_POSTPONEMENT = 180.0
_TURN_LOOPS = 3


class _Moment(NamedTuple):
    time: float
    loops: int

    def is_past(self, start: "_Moment", wait: "_Moment") -> bool:
        return self.time >= start.time + wait.time and self.loops >= start.loops + wait.loops


_WIDENED = _Moment(5.0, 3)
# The autoscaler itself leaves a new pod that asks for a GPU for 30 s.
_TURNED_DOWN = _Moment(45.0, 8)


class _Search(NamedTuple):
    inputs: object = None
    queue: Queue = Queue()
    failed: frozenset[Hashable] = frozenset()
    time: float = -math.inf


@dataclass(slots=True)
class Choosing:
    """What is remembered. Only a copy is ever changed."""

    queue: Queue = field(default_factory=Queue)
    arriving: Mapping[str, float] = field(default_factory=dict)
    search: _Search = field(default_factory=_Search)
    outdated_at: float = math.inf
    """When the search's inputs changed."""
    purchase: Purchase = field(default_factory=Purchase)
    """With the orders that are left."""
    postponed: frozenset[str] = frozenset()
    """The pods of the purchases that have been made. Any left over wait to be seen as such."""
    postponed_until: float = -math.inf
    for_doubted: Sequence[Order] = ()
    offered_at: _Moment | None = None
    """When the first of those was."""
    closed_at: float = math.inf
    open_until: int = 0
    """A loop."""


class Offers(NamedTuple):
    orders: Mapping[str, Order]
    """By group id."""
    are_bases_open: bool


class Step:
    def __init__(
        self,
        plans: Mapping[str, GroupPlan],
        options: Options,
        before: Choosing,
        facts: Facts,
        now: float,
    ) -> None:
        self.choosing = replace(before)
        self._plans, self._options, self._facts = plans, options, facts
        self._now = _Moment(now, facts.loops)

    def run(self, waiting: Waiting, grown: Sequence[str], *, is_known: bool) -> Offers:
        """`grown` has the ids of the groups that have, since the last step.

        Until all the options are known, nothing is chosen.
        """
        own, now = self.choosing, self._now.time
        if not (waiting.pods or not waiting.is_read):
            self.choosing = Choosing()
            return Offers({}, are_bases_open=True)
        own.queue = own.queue.now_with(waiting.pods, now)
        own.arriving = arrivals(self._plans.values(), own.arriving, now)
        is_overtaken = self._take_up(grown)
        if is_known and waiting.is_read:
            self._search_if_due(waiting, is_urgent=is_overtaken)
        are_open = self._are_bases_open(is_busy=bool(own.queue.since) or not waiting.is_read)
        orders = [*self._next_orders(), *(self._any_of(own.for_doubted) if are_open else ())]
        return Offers({each.group.id: each for each in reversed(orders)}, are_open)

    def _take_up(self, grown: Sequence[str]) -> bool:
        """Strikes out the orders that were taken. True if the rest need thinking over at once."""
        own, orders, is_overtaken = self.choosing, list(self.choosing.purchase.orders), False
        for key in grown:
            if taken := next((each for each in orders if each.group.id == key), None):
                orders.remove(taken)
                orders = [e._replace(waits=False) if e.batch == taken.batch else e for e in orders]
                own.offered_at = None
            is_sure = taken and taken.group.template.certainty is not Certainty.UNSURE
            if is_sure and not orders and own.purchase.is_whole:
                own.postponed |= own.purchase.pods
                own.postponed_until = self._now.time + _LONGEST_POSTPONEMENT
            is_overtaken |= not (taken and orders)
        own.purchase = own.purchase._replace(orders=orders)
        return is_overtaken

    def _search_if_due(self, waiting: Waiting, *, is_urgent: bool) -> None:
        own, now, last = self.choosing, self._now.time, self.choosing.search
        if not own.arriving or now >= own.postponed_until or self._options.failed - last.failed:
            own.postponed = frozenset()
        inputs = waiting.daemon_sets, self._options, own.arriving.keys(), own.postponed
        has_same_pods = own.queue is last.queue
        if has_same_pods and inputs == last.inputs and not is_urgent:
            return
        own.outdated_at = min(own.outdated_at, now)
        is_urgent |= self._options.failed != last.failed
        is_urgent |= len(own.queue.pods) < len(last.queue.pods) * 0.9
        is_under_way = own.purchase.orders and has_same_pods and now < last.time + _LONGEST_PURCHASE
        has_settled = now >= max(own.queue.changed_at, last.time) + _QUIET
        is_due = has_settled or now >= own.outdated_at + _LONGEST_BURST
        if is_urgent or (is_due and not is_under_way):
            self._search(waiting)
            # What was left out for its many kinds of pod is searched next.
            is_final = own.purchase.is_whole or own.purchase.orders
            own.search = _Search(inputs if is_final else None, own.queue, self._options.failed, now)
            own.outdated_at = math.inf

    def _search(self, waiting: Waiting) -> None:
        own, market = self.choosing, Market(self._options, waiting.daemon_sets)
        nodes = list(arriving_nodes(self._plans.values(), own.arriving, self._options))
        fresh, doubted = (own.queue.in_order(doubted=each) for each in (False, True))
        before, found = own.purchase, purchase_for(fresh, nodes, market, own.postponed)
        if not (before.orders and found.orders):
            own.offered_at = None
        elif before.orders[0].waits:  # Its place in the order passes on.
            first = found.orders[0].batch
            orders = [e._replace(waits=True) if e.batch == first else e for e in found.orders]
            found = found._replace(orders=orders)
        own.purchase, own.queue = found, own.queue.doubting(found.unfit)
        own.for_doubted = purchase_for(doubted, nodes, market).orders

    def _are_bases_open(self, *, is_busy: bool) -> bool:
        own, (now, loops) = self.choosing, self._now
        has_doubted = len(own.queue.since) < len(own.queue.pods) or not own.queue.pods
        if has_doubted and now >= own.closed_at + PATIENCE:
            own.open_until = loops + _TURN_LOOPS
        is_open = not is_busy or loops < own.open_until
        own.closed_at = math.inf if is_open else min(own.closed_at, now)
        return is_open

    def _next_orders(self) -> list[Order]:
        own = self.choosing
        orders = [each for each in own.purchase.orders if self._has_room(each.group)]
        first = self._allowed([each for each in orders if each.batch == orders[0].batch])
        if not first or (first[0].waits and self._is_creating):
            own.offered_at = None
            return []
        since = own.offered_at = own.offered_at or self._now
        if not self._now.is_past(since, _WIDENED):
            return first
        # It may count on the machines that are on their way for more pods than we do.
        if self._now.is_past(since, _TURNED_DOWN) and not own.arriving:
            own.queue = own.queue.doubting(own.purchase.pods)
        return self._any_of(orders)

    def _any_of(self, orders: Sequence[Order]) -> list[Order]:
        """In any zone. If there are many, they take turns."""
        others = [order._replace(group=group) for order in orders for group in order.others]
        possible = [each for each in (*orders, *others) if self._has_room(each.group)]
        turns = math.ceil(len(possible) / MOST_OFFERS)
        turn = self._now.loops // _TURN_LOOPS % turns if turns else 0
        return self._allowed(possible[turn * MOST_OFFERS :])

    def _has_room(self, group: NodeGroup) -> bool:
        plan = self._plans.get(group.id)
        room = self._options.rooms.get(group.pool)
        is_current = (group.base or group.id) in self._options.variants
        return bool(is_current and room and room.of(group) and (not plan or plan.prospects.room))

    @property
    def _is_creating(self) -> bool:
        return any(each.state is InstanceState.CREATING for _, each in self._ordered)

    @cached_property
    def _ordered(self) -> list[tuple[NodeGroup, Instance]]:
        """The machines of the latest increases, but for those that have failed."""
        since = self._now.time - _LONGEST_WAIT
        groups = (plan.group for plan in self._options.plans.values())
        pairs = ((group, each) for group in groups for each in group.instances)
        return [(g, e) for g, e in pairs if not e.failure and (e.ordered_at or -math.inf) > since]

    def _allowed(self, orders: Sequence[Order]) -> list[Order]:
        """Those that need not wait to see how an earlier one turns out."""
        return list(self._without_risk(orders))[:MOST_OFFERS] if orders else []

    def _without_risk(self, orders: Sequence[Order]) -> Iterator[Order]:
        proven = {_series(g) for g, each in self._ordered if each.state is InstanceState.RUNNING}
        tried = {g.id: _series(g) for g, e in self._ordered if e.state is InstanceState.CREATING}
        starting = {
            plan.group.base or key
            for key, plan in self._options.plans.items()
            if any(each.id in self.choosing.arriving for each in plan.group.instances)
        }
        for order in orders:
            group, series = order.group, _series(order.group)
            if series not in proven and [*tried.values()].count(series) >= FAILURES_OF_A_SERIES:
                continue
            if group.template.certainty is not Certainty.UNSURE:
                yield order
            elif (group.base or group.id) not in starting:
                yield order._replace(nodes=1)  # Its Node will show what the others are.


def _series(group: NodeGroup) -> object:
    return (group.offering.series, group.offering.is_spot) if group.offering else group.id
