"""Keeps the fleet's bounds, options and obstacles in step with the pools and with failures.

One thread does that whenever a group changes, and once a second while anything is timed.
It is not started until something needs it.
"""

import logging
import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence

from cloudprovider.fleet import Fleet, FleetStatus, PoolStatus
from cloudprovider.limits import Bound, Floor, Source
from cloudprovider.limits.report import ceiling_for
from cloudprovider.model import CreationFailure, GroupOptions, NodeGroup, Obstacle
from cloudprovider.pools.backoffs import FIRST_BACKOFF, Backoffs
from cloudprovider.pools.move_back import Moment, MoveBack, Result
from cloudprovider.pools.placement import place
from cloudprovider.pools.pool import Pool
from cloudprovider.pools.unmet import UnmetFloors
from cloudprovider.runtime.clock import Clock

log = logging.getLogger(__name__)

_IDLE_STEP = 1.0
_LONGEST_SLEEP = 60.0
_REST = 9  # Times as long as the last step, so that steps take a tenth of a core at most.


class PoolController:
    """Thread-safe."""

    def __init__(self, fleet: Fleet, clock: Clock) -> None:
        self._fleet = fleet
        self._clock = clock
        self._lock = threading.Lock()
        self._pools: Mapping[str, Pool] = {}
        self._moves: dict[str, MoveBack] = {}
        self._backoffs = Backoffs()
        self._unmet = UnmetFloors()
        self._obstacles: Mapping[str, Obstacle] = {}
        self._options: Mapping[str, GroupOptions] = {}
        self._members: Mapping[str, Sequence[str]] = {}
        """The ids of each pool's groups, as of the last step."""
        self._failed: dict[str, set[str]] = {}
        """By group id, its failed instances. Only the fleet's calls touch this."""
        self._new_failures: deque[tuple[NodeGroup, CreationFailure]] = deque()
        self._changed = threading.Event()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="pools", daemon=True)

    def configure(self, pools: Iterable[Pool], first_backoff: float = FIRST_BACKOFF) -> None:
        """A move that is under way carries on, if its pool still moves back."""
        with self._lock:
            self._pools = {pool.name: pool for pool in pools}
            self._backoffs.first = first_backoff
            before, self._moves = self._moves, {}
            for name, pool in self._pools.items():
                if pool.move_back:
                    self._moves[name] = before.get(name) or MoveBack(name, pool.move_back)
                    self._moves[name].period = pool.move_back
        self._changed.set()

    def pool_of(self, group: NodeGroup) -> Pool | None:
        return self._pools.get(group.pool)

    def start(self) -> None:
        """It may be called again."""
        if not self._thread.ident:
            self._fleet.watch(self)
            self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._changed.set()

    def increase_failed(self, group_id: str) -> None:
        """The autoscaler backs the group off for this, so its floors must move on."""
        with self._lock:
            self._backoffs.increase_failed(group_id, self._clock.monotonic())
        self._changed.set()

    def catch_up(self) -> None:
        """Returns once every change that the fleet has had shows in the pools' bounds."""
        with self._lock:
            if self._changed.is_set():
                self._step()

    def step(self, *, even_if_unready: bool = False) -> None:
        with self._lock:
            self._step(even_if_unready=even_if_unready)

    def statuses(self, fleet: FleetStatus) -> list[PoolStatus]:
        with self._lock:
            return [self._status(pool, fleet) for pool in self._pools.values()]

    # The fleet's `Watcher`. It calls under its lock, so these only take note.

    def group_changed(self, group: NodeGroup) -> None:
        failures = {each.name: each.failure for each in group.instances if each.failure}
        known = self._failed.pop(group.id, ())
        self._new_failures.extend((group, failures[n]) for n in failures if n not in known)
        if failures:
            self._failed[group.id] = set(failures)
        self._changed.set()

    def group_removed(self, group_id: str) -> None:
        self._failed.pop(group_id, None)
        self._changed.set()

    def fleet_ready(self) -> None:
        self._changed.set()

    def _run(self) -> None:
        rest = 0.0
        while not self._closed.wait(rest):
            has_timers = self._obstacles or self._moves or self._unmet.is_waiting
            self._changed.wait(_IDLE_STEP if has_timers else _LONGEST_SLEEP)
            began = self._clock.monotonic()
            try:
                self.step()
            except Exception:
                log.exception("the pools hit a bug in migscaler; please report this line")
            rest = min(_REST * (self._clock.monotonic() - began), _IDLE_STEP)

    def _step(self, *, even_if_unready: bool = False) -> None:
        self._changed.clear()
        # Until all the groups are known, the first to appear would get the others' shares.
        if not (self._fleet.is_provider_ready or even_if_unready):
            return
        now = Moment(self._clock.monotonic(), self._fleet.loops)
        provided = self._fleet.provided_groups()
        self._set_obstacles(provided, now)
        by_pool = self._by_pool(provided)
        members = {name: [group.id for group in groups] for name, groups in by_pool.items()}
        for group_id in _all(self._members) - _all(members):
            for source in (Source.POOL_MAX, Source.POOL_MIN, Source.MOVE_BACK):
                self._fleet.set_bounds(group_id, source, ())
        self._members = members
        if members:
            for name, groups in by_pool.items():
                self._set_ceilings(self._pools[name], groups)
            for name, groups in self._by_pool(self._fleet.groups_before_signals()).items():
                self._set_floors(self._pools[name], groups)
        self._move_back(now)

    def _set_obstacles(self, groups: Sequence[NodeGroup], now: Moment) -> None:
        while self._new_failures:
            self._backoffs.creation_failed(*self._new_failures.popleft(), now.time)
        for group_id in self._unmet.check(self._fleet.status(), now.time, now.loops):
            self._backoffs.stalled(group_id, now.time)
        before, self._obstacles = self._obstacles, self._backoffs.obstacles(groups, now.time)
        for group_id in before.keys() | self._obstacles.keys():
            self._fleet.set_obstacle(group_id, self._obstacles.get(group_id))

    def _set_ceilings(self, pool: Pool, provided: Sequence[NodeGroup]) -> None:
        room = pool.room(provided)
        for group in provided:
            bounds: Sequence[Bound] = ()
            if room is not None:
                own_room = room + max(group.min_size - group.target_size, 0)
                reason = f"pool {pool.name} has room for {room} more under its max of {pool.max}"
                bounds = ceiling_for(group, own_room, reason, Source.POOL_MAX)
            self._fleet.set_bounds(group.id, Source.POOL_MAX, bounds)

    def _set_floors(self, pool: Pool, groups: Sequence[NodeGroup]) -> None:
        reason = f"pool {pool.name}: its share of the min of {pool.min}"
        for group_id, share in place(pool.min, groups).items():
            floors = [Floor(share, reason, Source.POOL_MIN)] if share else []
            self._fleet.set_bounds(group_id, Source.POOL_MIN, floors)

    def _move_back(self, now: Moment) -> None:
        groups = self._fleet.status().groups if self._moves else {}
        options: dict[str, GroupOptions] = {}
        for name, ids in self._members.items():
            floors: Mapping[str, Floor] = {}
            if move := self._moves.get(name):
                steering = move.step([groups[each] for each in ids if each in groups], now)
                floors = steering.floors
                options |= steering.options
            for group_id in ids:
                bounds = [floors[group_id]] if group_id in floors else []
                self._fleet.set_bounds(group_id, Source.MOVE_BACK, bounds)
        for group_id in self._options.keys() | options.keys():
            self._fleet.set_options(group_id, options.get(group_id))
        self._options = options

    def _by_pool(self, groups: Iterable[NodeGroup]) -> dict[str, list[NodeGroup]]:
        by_pool = defaultdict[str, list[NodeGroup]](list)
        for group in groups:
            if group.pool in self._pools:
                by_pool[group.pool].append(group)
        return by_pool

    def _status(self, pool: Pool, fleet: FleetStatus) -> PoolStatus:
        groups = [each.group for each in fleet.groups.values() if each.group.pool == pool.name]
        move = self._moves.get(pool.name)
        return PoolStatus(
            name=pool.name,
            group_ids=[group.id for group in groups],
            size=sum(group.target_size for group in groups),
            min=pool.min,
            min_in_force=sum(group.min_size for group in groups),
            max=pool.max,
            moving=move.state if move else "",
            moves={result: move.results[result] for result in Result} if move else {},
            hourly_cost=sum(group.hourly_cost for group in groups),
        )


def _all(members: Mapping[str, Sequence[str]]) -> set[str]:
    return {group_id for ids in members.values() for group_id in ids}
