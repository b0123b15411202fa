"""Leads the autoscaler through the orders, by the groups that it is shown and their maximums.

It grows one group in a loop, by as many nodes as the waiting pods fill. So each loop it is offered
just the next order, under a maximum of that order's size, and the pool's other groups are closed.
After an increase its next loop begins at once.

Its simulation has the last word. If it leaves an order, it is offered the later ones too. If it
leaves those, their pods are doubted. Any pod may use an offer, so the doubted pods' orders are on
offer only while no other pod needs a machine. A base is open while no pod is fresh, and now and
then in any case, since the autoscaler may know of a fit that we do not.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from cloudprovider.model import Certainty
from cloudprovider.planner.facts import Facts, Waiting
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.machines.options import Options
from cloudprovider.planner.machines.orders import Market, Order, Purchase, purchase_for
from cloudprovider.planner.machines.pacing import Pacing
from cloudprovider.planner.machines.waiting import PATIENCE, Queue, arrivals, arriving_nodes

MOST_OFFERS = 8
# In seconds, and all guesses. Pods come in bursts, which are best packed whole.
_QUIET, _LONGEST_BURST = 1.0, 5.0
_LONGEST_PURCHASE = 60.0
_LONGEST_POSTPONEMENT = 180.0
_TURN_LOOPS = 3
_EFFORT_FOR_DOUBTED = 0.1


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
    """None if some pods were left for the next."""
    queue: Queue = Queue()
    options: Options | None = None
    time: float = -math.inf
    options_since: float = -math.inf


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
    offered_at: _Moment | None = None
    """When the first of those was."""
    bought: Sequence[tuple[float, frozenset[str]]] = ()
    """When each purchase was made, with its pods. Any left over wait to be seen as such."""
    for_doubted: Sequence[Order] = ()
    closed_at: float = math.inf
    open_until: int = 0
    """A loop."""


class Offers(NamedTuple):
    orders: Mapping[str, Order] = {}
    """By group id."""
    are_bases_open: bool = True
    is_firm: bool = False
    """They are for fresh pods, and the autoscaler has not left them."""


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
        self._plans, self._options = plans, options
        self._now = _Moment(now, facts.loops)

    def run(self, waiting: Waiting, grown: Sequence[str], *, is_known: bool) -> Offers:
        """`grown` has the ids of the groups that have, since the last step.

        Until all the pods and options are known, nothing is chosen.
        """
        own, now = self.choosing, self._now.time
        if not waiting.is_read:
            return Offers(are_bases_open=self._are_bases_open(is_busy=True))
        if not waiting.pods:
            self.choosing = Choosing()
            return Offers()
        has_new_pods = waiting.pods is not own.queue.pods and waiting.pods.keys() - own.queue.pods
        if self._is_left(_TURNED_DOWN) or (has_new_pods and self._is_left(_WIDENED)):
            own.queue, own.purchase = own.queue.doubting(own.purchase.pods), Purchase()
        own.queue = own.queue.now_with(waiting.pods, now)
        own.arriving = arrivals(self._plans.values(), own.arriving, now)
        is_overtaken = self._take_up(grown)
        if is_known:
            self._search_if_due(waiting, is_urgent=is_overtaken)
        are_open = self._are_bases_open(is_busy=bool(own.queue.since))
        orders = self._next_orders()
        is_firm = bool(orders) and not self._is_left(_WIDENED)
        if not own.purchase.orders and own.queue.since.keys() <= own.search.queue.pods.keys():
            orders = self._any_of(own.for_doubted)
        return Offers({each.group.id: each for each in reversed(orders)}, are_open, is_firm)

    def _is_left(self, wait: _Moment) -> bool:
        since = self.choosing.offered_at
        return since is not None and self._now.is_past(since, wait)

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
                own.bought = (*own.bought, (self._now.time, own.purchase.pods))
            is_overtaken |= bool(key in self._options.plans or orders) and not (taken and orders)
        own.purchase = own.purchase._replace(orders=orders)
        return is_overtaken

    def _search_if_due(self, waiting: Waiting, *, is_urgent: bool) -> None:
        own, now, last = self.choosing, self._now.time, self.choosing.search
        has_failed = bool(last.options and self._options.failed - last.options.failed)
        if own.bought:
            since = max(self._pacing.first_arriving, now - _LONGEST_POSTPONEMENT)
            own.bought = tuple(each for each in own.bought if each[0] >= since and not has_failed)
        inputs = waiting.daemon_sets, self._options, own.arriving.keys(), own.bought
        has_same_pods = own.queue is last.queue
        if has_same_pods and inputs == last.inputs and not is_urgent:
            return
        own.outdated_at = min(own.outdated_at, now)
        is_urgent |= has_failed or len(own.queue.pods) < len(last.queue.pods) * 0.9
        is_under_way = own.purchase.orders and has_same_pods and now < last.time + _LONGEST_PURCHASE
        has_settled = now >= max(own.queue.changed_at, last.time) + _QUIET
        is_due = has_settled or now >= own.outdated_at + _LONGEST_BURST
        if is_urgent or (is_due and not is_under_way):
            since = last.options_since if self._options is last.options else now
            is_final = self._search(waiting) and min(own.queue.unfit.values(), default=now) >= since
            own.search = _Search(inputs if is_final else None, own.queue, self._options, now, since)
            own.outdated_at = math.inf

    def _search(self, waiting: Waiting) -> bool:
        """False if some fresh pods were left for the next."""
        own = self.choosing
        market = Market(self._options, waiting.daemon_sets, waiting.pods.values())
        nodes = list(arriving_nodes(self._plans.values(), own.arriving, self._options))
        postponed = {name for _, pods in own.bought for name in pods}
        before, found = own.purchase, purchase_for(own.queue.undoubted(), nodes, market, postponed)
        if not (before.orders and found.orders):
            own.offered_at = None
        elif before.orders[0].waits:  # Its place in the order passes on.
            first = found.orders[0].batch
            orders = [e._replace(waits=True) if e.batch == first else e for e in found.orders]
            found = found._replace(orders=orders)
        own.purchase, own.queue = found, own.queue.judged(found, self._now.time)
        doubted = own.queue.doubted()
        own.for_doubted = purchase_for(doubted, nodes, market, effort=_EFFORT_FOR_DOUBTED).orders
        return own.queue.since.keys() <= found.considered

    def _are_bases_open(self, *, is_busy: bool) -> bool:
        own, (now, loops) = self.choosing, self._now
        has_others = len(own.queue.since) < len(own.queue.pods) or not own.queue.pods
        if has_others and now >= own.closed_at + PATIENCE:
            own.open_until = loops + _TURN_LOOPS
        is_open = not is_busy or loops < own.open_until
        own.closed_at = math.inf if is_open else min(own.closed_at, now)
        return is_open

    def _next_orders(self) -> list[Order]:
        own = self.choosing
        orders = [each for each in own.purchase.orders if self._options.room_for(each.group)]
        own.purchase = own.purchase._replace(orders=orders)
        first = self._allowed([each for each in orders if each.batch == orders[0].batch])
        if not first or self._pacing.must_wait(first[0]):
            own.offered_at = None
            return []
        own.offered_at = own.offered_at or self._now
        return self._any_of(orders) if self._is_left(_WIDENED) else first

    def _any_of(self, orders: Sequence[Order]) -> list[Order]:
        """In any zone. If there are many, they take turns."""
        others = [order._replace(group=group) for order in orders for group in order.others]
        possible = [each for each in (*orders, *others) if self._options.room_for(each.group)]
        turns = math.ceil(len(possible) / MOST_OFFERS)
        turn = self._now.loops // _TURN_LOOPS % turns if turns else 0
        return self._allowed(possible[turn * MOST_OFFERS :])

    def _allowed(self, orders: Sequence[Order]) -> list[Order]:
        return list(self._pacing.without_risk(orders))[:MOST_OFFERS] if orders else []

    @cached_property
    def _pacing(self) -> Pacing:
        return Pacing(self._options.plans, self.choosing.arriving, self._now.time)
