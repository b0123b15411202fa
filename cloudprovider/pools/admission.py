"""Checks a change against the limits that its group shares with others, before it is sent.

Every group of a pool reports all the pool's room as its own, so that any one can use it. With
balancing, the autoscaler then splits one scale-up over several of them, by the maximums that it
listed at the start of its loop, and asks for more than there is. It backs a group off for five
minutes after any error, so refusing the surplus would punish groups for our own limit. An increase
that fitted when it was listed is therefore cut down to what is left, and answered OK. The
autoscaler reads the real size in its next loop. Any other increase is made whole, or refused.

A group below its own min is listed with room even when the pool has none. It is refused then, since
after an OK the autoscaler would ask again at once, without end.
"""

import contextlib
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from cachetools import LRUCache

from cloudprovider.errors import FailedPreconditionError, ProviderError, UnavailableError
from cloudprovider.fleet import Fleet
from cloudprovider.model import InstanceState, NodeGroup
from cloudprovider.pools.controller import PoolController
from cloudprovider.pools.pool import Pool
from cloudprovider.provider import Provider, ReadsPools
from cloudprovider.runtime.clock import Clock

_PAUSE = 0.4
_TIME_TO_SEND = 2.0  # A guess, for the provider's read and its change.


@dataclass(slots=True)
class _Read:
    """The latest read of one pool's groups."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    begun: int = 0
    unshown: int = 0


class Admission:
    """Thread-safe."""

    def __init__(
        self, provider: Provider, fleet: Fleet, pools: PoolController, clock: Clock
    ) -> None:
        self._provider = provider
        self._fleet = fleet
        self._pools = pools
        self._clock = clock
        self._lock = threading.Lock()
        self._growing = Counter[str]()
        """By pool, the machines of increases that are with the provider."""
        self._leaving = Counter[str]()
        """The ids named by deletions that are with the provider."""
        self._running_ids = LRUCache[str, tuple[NodeGroup, frozenset[str]]](1000)
        self._reads = defaultdict[str, _Read](_Read)

    def increase(self, group: NodeGroup, count: int, deadline: float, *, was_listed: bool) -> int:
        """Have the provider add machines, and return how many. Raises ProviderError.

        `was_listed` says that they fitted under the maximum listed in the autoscaler's loop.
        """
        is_divisible = was_listed and not group.options.zero_or_max_node_scaling
        if is_divisible and group.supply.room is not None:
            count = min(count, max(group.supply.room, group.min_size - group.target_size, 0))
        pool = self._pools.pool_of(group)
        with contextlib.ExitStack() as stack:
            if pool:
                stack.callback(self._pools.catch_up)
            if pool and pool.max is not None and count:
                count = self._admit(pool, group, count, deadline, is_divisible=is_divisible)
                stack.callback(self._release, pool, count)
            try:
                if count:
                    self._provider.increase(group.id, count, deadline)
            except ProviderError:
                if was_listed:
                    self._pools.increase_failed(group.id)
                raise
        return count

    def deletion(self, group: NodeGroup, provider_ids: Collection[str]) -> Callable[[], None]:
        """Raises if it would take the pool below its min. Call the result once it has ended."""
        if not (pool := self._pools.pool_of(group)):
            return lambda: None
        with self._lock:
            if pool.min:
                self._guard_minimum(pool, group, provider_ids)
            self._leaving.update(provider_ids)

        def ended() -> None:
            with self._lock:
                for provider_id in provider_ids:
                    self._leaving[provider_id] -= 1
                    if not self._leaving[provider_id]:
                        del self._leaving[provider_id]
            self._pools.catch_up()

        return ended

    def _admit(
        self, pool: Pool, group: NodeGroup, count: int, deadline: float, *, is_divisible: bool
    ) -> int:
        """Sets room aside, and returns how much. It waits for changes that are in doubt."""
        assert pool.max is not None
        while True:
            unshown = self._read(pool, deadline)
            with self._lock:
                groups = self._groups(pool)
                size = sum(each.target_size for each in groups)
                own_min = next((each.min_size for each in groups if each.id == group.id), 0)
                lacking = max(own_min - group.target_size, 0)
                free = pool.max - size
                if count > free and (not is_divisible or (lacking and free <= 0)):
                    raise FailedPreconditionError(
                        f"pool {pool.name}: {count} more would make {size + count}, above its max "
                        f"of {pool.max}; ask for fewer, or raise max in pools"
                    )
                if is_divisible:  # As in the listing, room is kept for the others' own min.
                    free = min(free, (pool.room(groups) or 0) + lacking)
                # An increase in flight may be in the size already, so this can be too little.
                room = max(free - unshown - self._growing[pool.name], 0)
                is_late = self._clock.monotonic() + _TIME_TO_SEND >= deadline
                if room >= min(count, free) or (is_late and is_divisible):
                    self._growing[pool.name] += min(count, room)
                    return min(count, room)
            if is_late:
                raise UnavailableError(
                    f"pool {pool.name}: an earlier change may have taken the room under its max; "
                    "nothing was changed, try again"
                )
            self._clock.sleep(_PAUSE)

    def _read(self, pool: Pool, deadline: float) -> int:
        """Callers that wait for the same read share the next one."""
        if not isinstance(self._provider, ReadsPools):
            return 0
        with self._lock:
            read = self._reads[pool.name]
            begun = read.begun
        with read.lock:
            if read.begun == begun:
                read.begun += 1
                read.unshown = self._provider.read_pool(pool.name, deadline)
            return read.unshown

    def _release(self, pool: Pool, count: int) -> None:
        with self._lock:
            self._growing[pool.name] -= count

    def _guard_minimum(self, pool: Pool, group: NodeGroup, provider_ids: Collection[str]) -> None:
        ours = (e for e in self._groups(pool) if not (self._fleet.get(e.id) or e).left_alone)
        working = {each.id: self._running(each) for each in ours}
        going = working.get(group.id, frozenset()).intersection(provider_ids) - self._leaving.keys()
        left = sum(len(ids.difference(self._leaving)) for ids in working.values()) - len(going)
        if going and left < pool.min:
            raise FailedPreconditionError(
                f"pool {pool.name}: that would leave {left} working VMs, below its min of "
                f"{pool.min}; nothing was deleted. Lower min in pools to go further"
            )

    def _running(self, group: NodeGroup) -> frozenset[str]:
        """Kept, since a thousand deletions may come at once."""
        known = self._running_ids.get(group.id)
        if known is None or known[0] is not group:
            ids = (each.id for each in group.instances if each.state is InstanceState.RUNNING)
            known = self._running_ids[group.id] = group, frozenset(ids)
        return known[1]

    def _groups(self, pool: Pool) -> list[NodeGroup]:
        return [group for group in self._fleet.provided_groups() if group.pool == pool.name]
