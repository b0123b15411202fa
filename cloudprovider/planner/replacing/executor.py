"""Carries one replacement through, or undoes it. All reasons share this.

1. The old nodes are marked, so that any server can take over from here.
2. Raised minimums have the autoscaler buy what their pods need.
3. Once a node's pods have somewhere Ready to go, it is marked as leaving. That puts it in a group
   of its own, whose options have the autoscaler drain it.

The groups concerned cannot shrink meanwhile. That keeps the new nodes, and lets no drain begin as
a mark changes. A change waits for two loops of that, by when an earlier drain shows on its Node.

To undo it is to remove the marks. The autoscaler then removes whatever stayed empty.
"""

import enum
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from cloudprovider.kubernetes.hosts import Host
from cloudprovider.kubernetes.marks import Mark, Reason
from cloudprovider.model import NodeGroup
from cloudprovider.planner.replacing import reasons
from cloudprovider.planner.replacing.landing import TOLERANCE, Landing, Place, useful
from cloudprovider.planner.replacing.moves import UNFIT
from cloudprovider.planner.replacing.orders import Order, to_buy
from cloudprovider.planner.replacing.scope import Member, Moment, Scope
from cloudprovider.problems import Problem

LOOPS_TO_TAKE_EFFECT = 2  # The next loop may have begun already, unheard of here.
_MOST_PURCHASES = 3
# Each in seconds and in loops, and all guesses.
_TO_MARK = 60.0, 6
_TO_GROW = 120.0, 6
_TO_SETTLE = 0.0, 3
_TO_BE_EQUIPPED = 120.0, 3
"""For a new node's agents to give it their labels and devices."""
_TO_DRAIN = 1200.0, 10
"""Longer than the autoscaler's delay after a scale-up, and its wait after a refusal, together."""
_TO_DRAIN_IF_BUSY = 3600.0, 10


class Result(enum.StrEnum):
    MOVED = "moved"
    NO_MACHINES = "no_machines"
    PODS_STAYED = "pods_stayed"
    NOT_TRIED = "not_tried"
    CALLED_OFF = "called_off"


def _ending(result: Result, text: str, cure: str = "") -> Problem:
    return Problem("", text, cure, code=result)


_UNMARKED = _ending(Result.NOT_TRIED, "its Node could not be marked", "Grant `patch` on Nodes")
NOT_GROWN = _ending(
    Result.NOT_TRIED,
    "the autoscaler did not grow the group for its new node",
    "Give the autoscaler --enforce-node-group-min-size; if it has that, its log says why",
)
_NO_MACHINES = _ending(
    Result.NO_MACHINES, "its new nodes did not come", "`migscaler why` the group"
)
_ROOM_TAKEN = _ending(Result.CALLED_OFF, "other groups took the room for its new node")
_NO_SAVING = _ending(Result.CALLED_OFF, "pods have come or gone, and it would no longer save money")
_NOT_DRAINED = _ending(
    Result.PODS_STAYED, "the autoscaler did not drain it", "With --v=4, its log says why"
)
_NO_PLACE = _ending(
    Result.PODS_STAYED, "its pods do not fit the new nodes", "Compare the Nodes' labels and sizes"
)


@dataclass(frozen=True, slots=True)
class Replacement:
    """Nodes are known by their instances' ids."""

    old: Mapping[str, Reason]
    """Those that are left, in the order in which they are to go."""
    began: Moment
    since: Moment
    """Of its last progress."""
    allowance: float = math.inf
    """The most USD an hour that it may yet buy."""
    planned: Mapping[str, int] = field(default_factory=dict)
    """What was to be bought when it was chosen, by group id."""
    avoided: frozenset[str] = frozenset()
    """Nodes that are not to get its pods, beside those that are due."""
    awaited: frozenset[str] | None = None
    """The machines that were on their way at the start. They may have been bought for it."""
    orders: tuple[Order, ...] = ()
    purchases: int = 0
    leaving: frozenset[str] = frozenset()
    receivers: frozenset[str] = frozenset()
    is_offered: bool = False
    """The leaving nodes' pods have room."""
    judged: object = None
    """The inputs from which that was last worked out."""
    replaced: tuple[Reason, ...] = ()
    ending: Problem | None = None
    """Why it is being undone. Its code is a `Result`."""
    kept: frozenset[str] = frozenset()
    """The nodes that keep their marks then, for the next replacement to take over."""
    duds: tuple[NodeGroup, ...] = ()
    """A group for each of its machines that did not become a node."""

    @property
    def bought(self) -> frozenset[str]:
        return frozenset(key for each in self.orders for key in each.bought)

    def marks(self, scope: Scope) -> Iterator[tuple[str, Mark | None]]:
        """What each node's should be."""
        is_held = scope.now.is_past(self.since, 0, LOOPS_TO_TAKE_EFFECT)
        for key, reason in self.old.items():
            member = scope.members[key]
            if not self.ending or key in self.kept:
                yield key, Mark(reason, key in self.leaving)
            elif member.is_leaving and (member.host.is_draining or not is_held):
                yield key, member.host.mark
            else:
                yield key, None


class Executor:
    """One step. `purchase` says what to buy, beside the room that some places have."""

    def __init__(
        self,
        scope: Scope,
        due: Mapping[str, Reason],
        purchase: Callable[[Replacement, Sequence[Place]], Sequence[Order] | Problem],
    ) -> None:
        self._scope, self._due, self._purchase, self._now = scope, due, purchase, scope.now

    def followed(self, job: Replacement) -> Replacement:
        """With what has happened. It decides nothing."""
        members = self._scope.members
        orders = tuple(each.followed(self._scope) for each in job.orders)
        gone = job.old.keys() - members.keys()
        leaving = job.leaving.union(key for key in job.old.keys() - gone if members[key].is_leaving)
        has_advanced = gone or [e.progress for e in orders] != [e.progress for e in job.orders]
        return replace(
            job,
            old={key: reason for key, reason in job.old.items() if key not in gone},
            since=self._now if has_advanced and not job.ending else job.since,
            orders=orders,
            leaving=leaving - gone,
            replaced=(*job.replaced, *(job.old[key] for key in sorted(gone & job.leaving))),
        )

    def is_over(self, job: Replacement) -> bool:
        """After the last drain, its pods need a moment to show on their new nodes."""
        if job.ending:
            return not any(e.host.mark for e in self._members(job) if e.id not in job.kept)
        return not job.old and self._now.is_past(job.since, 0, LOOPS_TO_TAKE_EFFECT)

    def advanced(self, job: Replacement) -> Replacement:
        members = self._members(job)
        if job.ending or not members:
            return job
        if ending := self._reason_to_end(job, members):
            return self._undone(job, ending)
        if not all(each.host.mark for each in members):
            return self._undone(job, _UNMARKED) if self._is_past(job, _TO_MARK) else job
        if any(not (each.is_filled or self._is_over(each)) for each in job.orders):
            return self._while_buying(job)
        if job.awaited != frozenset():
            arriving = self._arriving().difference(job.old)
            job = replace(job, awaited=arriving & (job.awaited or arriving), since=self._now)
        return self._while_draining(self._offered(job))

    def _arriving(self) -> frozenset[str]:
        """The machines that may yet become nodes."""
        hosts, now, found = self._scope.hosts, self._now.time, set[str]()
        for plan, each in self._scope.instances():
            if host := hosts.get(each.id):
                since = host.created if host.is_starting else -math.inf
            else:
                since = plan.health.faulty_since.get(each.name, -math.inf)
            if now < since + plan.health.provision_time:
                found.add(each.id)
        return frozenset(found)

    def avoided(self, job: Replacement) -> set[str]:
        later = {*reasons.due_soon(self._scope), *job.avoided} - job.bought
        return later.union(job.old, self._due)

    def _places(self, job: Replacement) -> list[Place]:
        scope, but = self._scope, self.avoided(job)
        if job.allowance < math.inf:  # To fill another pool's node may keep it running.
            but |= scope.hosts.keys() - scope.members.keys()
        return scope.places(but)

    def _reason_to_end(self, job: Replacement, members: Sequence[Member]) -> Problem | None:
        scope, is_begun = self._scope, job.bought or job.replaced
        for each in members:
            if not reasons.is_in_force(job.old[each.id], each, self._due, scope):
                return _ending(Result.CALLED_OFF, "it is no longer wanted")
            if each.plan.pause:
                return _ending(Result.CALLED_OFF, "its group is paused")
            if each.blocker and not (is_begun or each.host.is_draining or job.leaving):
                return _ending(Result.CALLED_OFF, f"it is now blocked by {each.blocker.text}")
        return None

    def _while_buying(self, job: Replacement) -> Replacement:
        job, groups = replace(job, is_offered=False), self._scope.groups
        starting = [e.group for e in job.orders for _ in self._starting(e)]
        if not starting:
            if any(each.has_failed for each in job.orders):
                return self._undone(job, _NO_MACHINES)
            if not any(count for _, count in to_buy(job.orders, self._scope)):
                return self._undone(job, _ROOM_TAKEN) if self._is_past(job, _TO_MARK) else job
            return self._undone(job, NOT_GROWN) if self._is_past(job, _TO_GROW) else job
        waits = (groups[each.id].health.provision_time for each in starting if each.id in groups)
        if self._is_past(job, (max(waits, default=0), 1)):
            return self._undone(replace(job, duds=tuple(starting)), _NO_MACHINES)
        return job

    def _starting(self, order: Order) -> set[str]:
        own = self._scope.facts.groups.get(order.group.id)
        instances = own.provided.instances if own and not order.is_filled else ()
        return {each.id for each in instances if not each.failure} & order.bought - order.ready

    def _is_over(self, order: Order) -> bool:
        return order.has_failed and not self._starting(order)

    def _offered(self, job: Replacement) -> Replacement:
        """With as many leaving as have room for their pods."""
        scope, members = self._scope, self._members(job)
        is_held = self._now.is_past(job.began, 0, LOOPS_TO_TAKE_EFFECT)
        inputs = scope.facts.hosts, len(job.orders), self._now.loops
        if inputs == job.judged:
            return job
        places = useful(self._places(job), (each.host.pods for each in members))
        going = [each for each in members if each.id in job.leaving]
        # The scheduler would give the pods to a node that is next, until that shows its taint.
        is_clear = is_held and all(each.host.is_avoided for each in members)
        receivers = self._receivers(going, places)
        # A move for cost that stopped halfway would raise the bill.
        is_first_for_cost = job.allowance < math.inf and not (job.replaced or going)
        is_unsafe = is_first_for_cost and self._receivers(members, places) is None
        if receivers is not None and not is_unsafe:
            for each in (e for e in members if e.id not in job.leaving and not e.blocker):
                if len(going) >= scope.pool.replace.at_once:
                    break
                if (found := self._receivers([*going, each], places)) is not None:
                    going, receivers = [*going, each], found
        leaving = frozenset(each.id for each in going) if is_clear else job.leaving
        return replace(
            job,
            since=job.since if leaving == job.leaving else self._now,
            leaving=leaving,
            receivers=job.receivers.union(receivers or ()),
            is_offered=bool(going) and receivers is not None,
            judged=inputs,
        )

    def _receivers(self, going: Sequence[Member], places: Sequence[Place]) -> set[str] | None:
        if going and not self._scope.keeps_floors(going, {}):
            return None
        return Landing([each.host.pods for each in going], places).receivers(TOLERANCE)

    def _while_draining(self, job: Replacement) -> Replacement:
        members, hosts = self._members(job), self._scope.hosts
        if any(each.host.is_draining for each in members) or job.is_offered:
            # It drains one node at a time, and may be busy with others.
            is_busy = any(
                e.is_draining and e.pods for key, e in hosts.items() if key not in job.old
            )
            if not self._is_past(job, _TO_DRAIN_IF_BUSY if is_busy else _TO_DRAIN):
                return job
            # What has been bought is to be used, or the bill would stay higher.
            kept = frozenset(job.old.keys() - job.leaving if job.replaced else ())
            return replace(self._undone(job, _NOT_DRAINED), kept=kept)
        if blockers := [each.blocker for each in members if each.blocker]:
            ending = _ending(Result.CALLED_OFF, f"it is still blocked by {blockers[0].text}")
            return self._undone(job, ending) if self._is_past(job, _TO_DRAIN) else job
        if any(each.has_failed and not each.is_filled for each in job.orders):
            return self._undone(job, _NO_MACHINES)
        if job.awaited or ((job.purchases or job.replaced) and not self._has_settled(job)):
            return job
        return self._with_purchase(job)

    def _has_settled(self, job: Replacement) -> bool:
        return self._is_past(job, _TO_SETTLE if self._is_equipped(job) else _TO_BE_EQUIPPED)

    def _is_equipped(self, job: Replacement) -> bool:
        """Whether its new nodes lack nothing but room, which waiting would not give them."""
        pods = {pod for each in self._members(job) for pod in each.host.pods}
        return all(
            pod.needs.admits(node) and all(node.allocatable.get(e) for e, _ in pod.needs.requests)
            for node in (each.node for each in self._new_hosts(job))
            for pod in pods
        )

    def _with_purchase(self, job: Replacement) -> Replacement:
        # New nodes that other pods have taken say nothing against these.
        is_unused = not all(each.pods for each in self._new_hosts(job))
        if job.purchases >= _MOST_PURCHASES or (is_unused and job.purchases > 1):
            return self._undone(job, _NO_PLACE)
        orders = self._purchase(job, self._places(job))
        if isinstance(orders, Problem):
            if is_unused:
                return self._undone(job, _NO_PLACE)
            if orders is UNFIT and job.allowance < math.inf:
                return self._undone(job, _NO_SAVING)
            text = f"it is now blocked by {orders.text}"
            return self._undone(job, _ending(Result.CALLED_OFF, text, orders.cure))
        return replace(
            job,
            since=self._now,
            allowance=job.allowance - sum(e.group.hourly_price * e.nodes for e in orders),
            orders=(*job.orders, *orders),
            purchases=job.purchases + 1,
            planned={},
        )

    def _undone(self, job: Replacement, ending: Problem) -> Replacement:
        duds = job.duds or tuple(each.group for each in job.orders if each.is_faulty)
        return replace(job, ending=ending, since=self._now, is_offered=False, duds=duds)

    def _is_past(self, job: Replacement, wait: tuple[float, int]) -> bool:
        return self._now.is_past(job.since, *wait)

    def _members(self, job: Replacement) -> list[Member]:
        return [self._scope.members[key] for key in job.old]

    def _new_hosts(self, job: Replacement) -> list[Host]:
        return [self._scope.hosts[key] for key in job.bought & self._scope.hosts.keys()]
