"""Checks a change against the limits that its group shares with others, before it is sent.

Several groups report the same room: a pool's, or a quota's. The autoscaler keeps the maximums that
it listed for a whole loop, and so may ask for more than there is. It backs a group off for five
minutes after any error, so refusing the surplus would punish groups for our own limit. An increase
that fitted when it was listed is therefore cut down to what is left, and answered OK. The
autoscaler reads the real size in its next loop. Any other increase is made whole, or refused.

A group below its own min is listed with room even when there is none. It is refused then, since
after an OK the autoscaler would ask again at once, without end.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from cloudprovider.errors import FailedPreconditionError, ProviderError, UnavailableError
from cloudprovider.fleet import Fleet
from cloudprovider.model import InstanceState, NodeGroup, Supply
from cloudprovider.planner.facts import Pool
from cloudprovider.planner.health import Fault
from cloudprovider.planner.limits import Source
from cloudprovider.planner.room import lacking
from cloudprovider.pools.controller import PoolController
from cloudprovider.pools.rooms import Increase, Leftover, in_pool, in_supply, require_within
from cloudprovider.provider import MakesGroups, Provider, ReadsPools, SharesSupply
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.workers import Workers

_PAUSE = 0.4
_TIME_TO_HEAR = 0.5  # A guess at how much later than the autoscaler we hear of a pod.
_TIME_TO_SEND = 2.0  # A guess, for the provider's read and its change.


class _Deletion(NamedTuple):
    provider_ids: Collection[str]
    deadline: float
    send: Callable[[], Future[None]]
    result: Future[None]


@dataclass(slots=True)
class _Traffic:
    """Of one pool."""

    reading: threading.Lock = field(default_factory=threading.Lock)
    reads: int = 0
    unshown: int = 0
    """As of the last read."""
    deletions: list[_Deletion] | None = None
    """Those that wait for a check. None unless a thread serves them."""
    leaving: Counter[str] = field(default_factory=Counter)
    """The ids named by deletions that are with the provider."""


class Admission:
    """Any thread may call. It holds no lock while the provider calls its cloud for a change."""

    def __init__(
        self,
        provider: Provider,
        fleet: Fleet,
        pools: PoolController,
        clock: Clock,
        workers: Workers | None = None,
    ) -> None:
        self._provider = provider
        self._fleet = fleet
        self._pools = pools
        self._clock = clock
        self._workers = workers or Workers()
        self._lock = threading.Lock()
        self._traffic = defaultdict[str, _Traffic](_Traffic)
        self._admitting = threading.Lock()
        self._growing = Counter[str]()
        """By group id, the machines of increases that are with the provider."""
        fleet.confirm_increase = self._confirm
        fleet.deletion_guards.append(self.require_unpaused)

    def take_offer(self, group_id: str) -> str:
        """Why its machine was chosen, if it was. It is then in the fleet. Returns at once."""
        plan = self._pools.latest
        reason = plan.memory.choices.was_offered(group_id, plan.facts.loops)
        if reason and not self._fleet.get(group_id) and isinstance(self._provider, MakesGroups):
            self._provider.add_variant(group_id, reason)
        return reason

    def increase(self, group: NodeGroup, count: int, deadline: float, *, was_listed: bool) -> int:
        """Have the provider add machines, and return how many. Raises ProviderError.

        `was_listed` says that they fitted under the maximum listed in the autoscaler's loop.
        """
        is_divisible = was_listed and not group.options.zero_or_max_node_scaling
        admitted = 0
        if pause := self._pools.latest.facts.pause_of(group):
            if was_listed:
                return 0
            raise _paused(group, pause)
        try:
            count = self._still_offered(group, count) if is_divisible else count
            if count and (
                admitted := self._admit(group, count, deadline, is_divisible=is_divisible)
            ):
                self._provider.increase(group.id, admitted, deadline)
        except ProviderError:
            if was_listed:  # The autoscaler backs the group off for this.
                self._fleet.note_failure(group.id, None, self._clock.monotonic())
            raise
        finally:
            with self._admitting:
                self._growing -= Counter({group.id: admitted})
        return admitted

    def require_unpaused(self, group_id: str, deleted: Collection[str]) -> None:
        """Instances that have failed may go all the same. Returns at once."""
        group = self._fleet.get(group_id)
        pause = group and self._pools.latest.facts.pause_of(group)
        if group and pause and not _have_all_failed(group, deleted):
            raise _paused(group, pause)

    def delete(
        self,
        group: NodeGroup,
        provider_ids: Collection[str],
        deadline: float,
        send: Callable[[], Future[None]],
    ) -> Future[None]:
        """Calls `send` unless that could take the pool below its min. Returns at once."""
        pool = self._pools.pools.get(group.pool)
        if not (pool and pool.min) or _have_all_failed(group, provider_ids):
            return send()
        deletion = _Deletion(provider_ids, deadline, send, Future())
        with self._lock:
            traffic = self._traffic[pool.name]
            if is_first := traffic.deletions is None:
                traffic.deletions = []
            assert traffic.deletions is not None
            traffic.deletions.append(deletion)
        if is_first:
            self._workers.start(partial(self._serve, pool.name, traffic))
        return deletion.result

    def _still_offered(self, group: NodeGroup, count: int) -> int:
        """A loop may have listed a group as open just before a new pod came, and closed it."""
        pool = self._pools.pools.get(group.pool)
        if not (pool and pool.machines) or group.id in self._pools.latest.memory.choices.firm:
            return count
        self._clock.sleep(_TIME_TO_HEAR)
        plan = self._pools.current()
        if not (own := plan.groups.get(group.id)) or group.id in plan.memory.choices.firm:
            return count
        is_steered = any(each.source is Source.MACHINES for each in own.limits.bounds)
        return min(count, own.prospects.room) if is_steered else count

    def _confirm(self, group_id: str, deadline: float) -> None:
        """The group's size has the machines already."""
        group = self._fleet.get(group_id)
        if group and (pool := self._pool_of(group)) and pool.caps:
            self._read(pool.name, deadline)
            require_within(group, pool, self._fleet.facts())

    def _pool_of(self, group: NodeGroup) -> Pool | None:
        pool = self._pools.pools.get(group.pool)
        return pool.bounded(self._fleet.groups()) if pool and pool.machines else pool

    def _admit(self, group: NodeGroup, count: int, deadline: float, *, is_divisible: bool) -> int:
        """Sets room aside, and returns how much. It waits for changes that are in doubt."""
        pool = self._pool_of(group)
        while True:
            unshown = self._read(pool.name, deadline) if pool and pool.caps else 0
            with self._admitting:
                group = self._fleet.get(group.id) or group
                rooms = [*self._leftovers(Increase(group, count, self._growing, unshown), pool)]
                for room in rooms:
                    is_hopeless = lacking(group) and room.most <= 0
                    if count > room.most and (not is_divisible or is_hopeless):
                        raise FailedPreconditionError(f"{room.subject}: {room.refusal}")
                wanted = max(min([count, *(each.offered for each in rooms if is_divisible)]), 0)
                # An increase in flight may be in the size already, so this can be too little.
                sure = max(min([wanted, *(each.sure for each in rooms)]), 0)
                is_late = self._is_late(deadline)
                if sure == wanted or (is_late and is_divisible):
                    self._growing += Counter({group.id: sure})
                    return sure
            if is_late:
                tightest = min(rooms, key=lambda each: each.sure)
                raise UnavailableError(
                    f"{tightest.subject}: an earlier change may have taken its room; "
                    "nothing was changed, try again"
                )
            self._clock.sleep(_PAUSE)

    def _leftovers(self, increase: Increase, pool: Pool | None) -> Iterator[Leftover]:
        if pool and pool.caps:
            yield from in_pool(increase, pool, self._fleet.facts())
        now = self._supply_after(increase.group, {})
        later = self._supply_after(increase.group, self._growing) if self._growing else now
        yield in_supply(increase, now, later)

    def _supply_after(self, group: NodeGroup, growing: Mapping[str, int]) -> Supply:
        if isinstance(self._provider, SharesSupply):
            return self._provider.supply_after(group.id, growing)
        room = group.supply.room
        return replace(group.supply, room=room and room - growing.get(group.id, 0))

    def _serve(self, name: str, traffic: _Traffic) -> None:
        """One read of the pool serves all the deletions that wait, which may be a thousand."""
        waiting: list[_Deletion] = []
        while True:
            with self._lock:
                waiting += traffic.deletions or ()
                traffic.deletions = [] if waiting else None
            if not waiting:
                return
            try:
                self._read(name, min(each.deadline for each in waiting))
                waiting = list(self._send_allowed(name, traffic, waiting))
            except Exception as error:
                for each in (each for each in waiting if not each.result.running()):
                    _fail(each, error)
                waiting = []
            if waiting:
                self._clock.sleep(_PAUSE)

    def _send_allowed(
        self, name: str, traffic: _Traffic, deletions: list[_Deletion]
    ) -> Iterator[_Deletion]:
        """Yields those that must wait for an earlier one's outcome."""
        with self._lock:  # Before the groups, since one that ends is in the fleet by then.
            leaving = set(traffic.leaving)
        working, doubtful, unusable = self._working(name)
        working -= leaving
        least = self._pools.pools.get(name, Pool(name)).min
        for each in deletions:
            going = working.intersection(each.provider_ids)
            left = len(working) - len(going)
            is_needed = not going <= unusable
            if is_needed and left < least:
                text = (
                    f"pool {name}: that would leave {left} working VMs, below its min of "
                    f"{least}; nothing was deleted. Lower min in pools to go further"
                )
                _fail(each, FailedPreconditionError(text))
            elif not is_needed or left - len(doubtful & working - going) >= least:
                working -= going
                self._send(traffic, each)
            elif self._is_late(each.deadline):
                text = (
                    f"pool {name}: an earlier deletion may have brought it to its min of {least}; "
                    "nothing was deleted, try again"
                )
                _fail(each, UnavailableError(text))
            else:
                yield each

    def _working(self, pool: str) -> tuple[set[str], set[str], set[str]]:
        """The ids of the machines that count towards its min, may be going, and may always go.

        A cordoned or unready node counts, since the plan may let the autoscaler drain another.
        """
        working, doubtful, unusable = set[str](), set[str](), set[str]()
        plans = self._pools.current().groups.values()
        for plan in (e for e in plans if e.group.pool == pool and not e.is_left_alone):
            for each in plan.health.facts.provided.instances:
                fault = plan.unusable.get(each.name)
                if each.state is InstanceState.RUNNING and fault is not Fault.NO_NODE:
                    working.add(each.id)
                if each.name in plan.group.maybe_leaving:
                    doubtful.add(each.id)
                if fault and fault is not Fault.LEAVING:
                    unusable.add(each.id)
        return working, doubtful, unusable

    def _send(self, traffic: _Traffic, deletion: _Deletion) -> None:
        def end(sent: Future[None]) -> None:
            with self._lock:
                traffic.leaving -= Counter(deletion.provider_ids)
            if error := sent.exception():
                deletion.result.set_exception(error)
            else:
                deletion.result.set_result(None)

        try:
            sent = deletion.send()
        except ProviderError as error:
            _fail(deletion, error)
            return
        with self._lock:
            traffic.leaving.update(deletion.provider_ids)
        deletion.result.set_running_or_notify_cancel()
        sent.add_done_callback(end)

    def _read(self, pool: str, deadline: float) -> int:
        """Callers that wait for the same read share the next one."""
        if not isinstance(self._provider, ReadsPools):
            return 0
        with self._lock:
            traffic = self._traffic[pool]
            reads = traffic.reads
        with traffic.reading:
            if traffic.reads == reads:
                traffic.reads += 1
                traffic.unshown = self._provider.read_pool(pool, deadline)
            return traffic.unshown

    def _is_late(self, deadline: float) -> bool:
        return self._clock.monotonic() + _TIME_TO_SEND >= deadline


def _paused(group: NodeGroup, pause: str) -> FailedPreconditionError:
    return FailedPreconditionError(f"{group.label} is {pause}; nothing was changed")


def _have_all_failed(group: NodeGroup, provider_ids: Collection[str]) -> bool:
    """Such instances count towards no min, and the autoscaler waits for their deletion."""
    return {each.id for each in group.instances if each.failure}.issuperset(provider_ids)


def _fail(deletion: _Deletion, error: Exception) -> None:
    if not deletion.result.done():
        deletion.result.set_exception(error)
