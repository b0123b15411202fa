"""The one caller of `plan`. It adds the pools' settings to the fleet's facts, and keeps the result.

Its lock comes before the fleet's, and nothing that writes to the fleet ever waits for it.
"""

import functools
import logging
import queue
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from cloudprovider.fleet import Fleet
from cloudprovider.planner.facts import FIRST_BACKOFF, Pool
from cloudprovider.planner.plan import Plan, plan
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.windows import is_open
from cloudprovider.runtime.workers import Loop

log = logging.getLogger(__name__)

_JUST_CALLED = 3.0
_is_open = functools.lru_cache(is_open)


class PoolController:
    """Any thread may call."""

    def __init__(self, fleet: Fleet, clock: Clock) -> None:
        self._fleet = fleet
        self._clock = clock
        self._lock = threading.Lock()
        self._first_backoff = FIRST_BACKOFF
        self._has_news = True
        self._watchers: list[Callable[[Plan, Plan], None]] = []
        self._waiting = queue.SimpleQueue[Callable[[], None]]()
        self.pools: Mapping[str, Pool] = {}
        self.latest = Plan()
        """It may be a moment behind the fleet."""
        self.loop = Loop("the planner", self._step)
        fleet.watch(self._fleet_changed)
        fleet.is_unused = self._is_unused

    def configure(self, pools: Iterable[Pool], first_backoff: float = FIRST_BACKOFF) -> None:
        self.pools, self._first_backoff = {pool.name: pool for pool in pools}, first_backoff
        self._fleet_changed(None)

    def start(self) -> None:
        """It may be called again."""
        self.loop.start()

    def close(self) -> None:
        self.loop.close()

    def watch(self, watcher: Callable[[Plan, Plan], None]) -> None:
        """It gets each plan after the one before, from an empty one on. It must not wait."""
        with self._lock:
            self._watchers.append(watcher)
            watcher(Plan(), self.latest)

    def current(self) -> Plan:
        """The plan for all that the fleet has had so far. It may wait for a step."""
        with self._lock:
            if self._has_news or self.latest.is_timed:
                self._has_news = False
                try:
                    self._replan()
                except Exception:
                    self._has_news = True
                    raise
            return self.latest

    def when_current(self, action: Callable[[], None]) -> None:
        """Returns at once. `action` runs once the watchers have had such a plan."""
        self._waiting.put(action)
        self.loop.wake(at_once=True)

    def _is_unused(self, group_id: str) -> bool:
        """Only as a loop begins here is it sure that no other replica is offering the group."""
        latest = self.latest
        is_just_called = self._clock.monotonic() < latest.facts.last_loop + _JUST_CALLED
        return is_just_called and group_id in latest.memory.choices.unused

    def _fleet_changed(self, _: str | None) -> None:
        self._has_news = True
        self.loop.wake()

    def _step(self) -> None:
        actions = [self._waiting.get() for _ in range(self._waiting.qsize())]
        try:
            self.current()
        finally:
            for action in actions:
                action()

    def _closed_pools(self) -> frozenset[str]:
        minute = self._clock.now().replace(second=0, microsecond=0)
        windows = ((name, each.replace.window) for name, each in self.pools.items())
        return frozenset(name for name, each in windows if each and not _is_open(each, minute))

    def _replan(self) -> None:
        facts = self._fleet.facts()
        pools = {name: pool.bounded(facts.provided) for name, pool in self.pools.items()}
        facts = replace(
            facts, pools=pools, first_backoff=self._first_backoff, closed=self._closed_pools()
        )
        before = self.latest
        self.latest = after = plan(facts, before.memory, self._clock.monotonic())
        for level, line in after.lines:
            log.log(level, "%s", line)
        for each in after.notices:
            log.log(each.level, "node %s: %s", each.node, each.text)
        for group_id, problems in after.problems.items():
            known = {each.code for each in before.problems.get(group_id, ())}
            for problem in (each for each in problems if each.code not in known):
                log.warning("%s", problem)
        for watcher in self._watchers:
            watcher(before, after)
