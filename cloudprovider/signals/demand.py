"""Runs the configured signals, and hands the fleet their requests.

Sources run on their own threads and only leave readings behind. One more thread turns those into
requests, so nothing that calls this module waits for a source. With no signal it never starts.
"""

import threading
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from cloudprovider.fleet import Fleet
from cloudprovider.model import NodeGroup
from cloudprovider.planner.facts import pool_key
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.workers import Loop
from cloudprovider.signals.feed import Feed
from cloudprovider.signals.kinds import source_for
from cloudprovider.signals.settings.trigger import Trigger
from cloudprovider.signals.signal import Signal, SignalStatus

_SHORTEST_STEP = 0.2  # A key that is written without pause must not keep a core busy.
_CLOSING_GRACE = 1.0


class Demand:
    """Thread-safe."""

    def __init__(self, fleet: Fleet, clock: Clock) -> None:
        self._fleet = fleet
        self._clock = clock
        self._lock = threading.Lock()
        self._signals: dict[tuple[str, Trigger], Signal] = {}
        self._feeds: dict[Hashable, Feed] = {}
        self._is_closed = False
        self.loop = Loop("the signals' thread", self.step, _SHORTEST_STEP)

    def configure(self, triggers: Mapping[str, Sequence[Trigger]]) -> None:
        """Follow these triggers, by the key of their entry or pool, and no others.

        One that has not changed keeps its connection, its reading and its cooldown.
        """
        with self._lock:
            if self._is_closed:
                return
            self._connect(trigger for each in triggers.values() for trigger in each)
            before, self._signals = self._signals, {}
            for entry, each in triggers.items():
                for name, trigger in _named(each):
                    feed = self._feeds[trigger.metadata.source_key]
                    signal = before.get((entry, trigger)) or Signal(entry, name, trigger, feed)
                    signal.name = name  # A default name depends on its neighbours.
                    self._signals[entry, trigger] = signal
            if self._signals:
                self.loop.start()
        self.step()

    def step(self) -> None:
        """Apply the readings, and whatever is due by the clock. It also happens by itself."""
        with self._lock:
            if self._is_closed:
                return
            for feed in self._feeds.values():
                feed.step()
            by_key = defaultdict[str, list[NodeGroup]](list)
            # A rule would take the nodes of a group that is read late for new ones.
            for group in self._fleet.groups() if self._fleet.is_provider_ready else ():
                if not group.base:  # An entry's floor is for the MIGs that it selects.
                    by_key[group.entry].append(group)
                by_key[pool_key(group.pool)].append(group)
            for signal in self._signals.values():
                signal.update(by_key[signal.entry], self._clock.monotonic())
            self._fleet.set_requests([each for s in self._signals.values() for each in s.floors])

    def statuses(self) -> list[SignalStatus]:
        """One row for each signal, in the order of the configuration. Does no I/O."""
        with self._lock:
            now = self._clock.monotonic()
            return [signal.status(now) for signal in self._signals.values()]

    def wait_for_readings(self, timeout: float) -> bool:
        """Wait until each signal has a reading or a failure. False if time ran out first."""
        deadline = self._clock.monotonic() + timeout
        with self._lock:
            feeds = list(self._feeds.values())
        heard = [feed.wait_for_readings(deadline - self._clock.monotonic()) for feed in feeds]
        self.step()
        return all(heard)

    def close(self) -> None:
        """Stop every source. The floors stay, for the calls that are still being answered."""
        with self._lock:
            self._is_closed = True
            self.loop.close()
            feeds, self._feeds = list(self._feeds.values()), {}
        for feed in feeds:
            feed.close()
        deadline = self._clock.monotonic() + _CLOSING_GRACE
        for feed in feeds:
            feed.join(deadline - self._clock.monotonic())

    def _connect(self, triggers: Iterable[Trigger]) -> None:
        topics: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
        for trigger in triggers:
            key = trigger.metadata.source_key
            topics[key].add(trigger.metadata.topic)
            if key not in self._feeds:
                self._feeds[key] = Feed(source_for(trigger.metadata), self._clock, self.loop.wake)
        for key in self._feeds.keys() - topics.keys():
            self._feeds.pop(key).close()
        for key, feed in self._feeds.items():
            feed.set_topics(topics[key])


def _named(triggers: Sequence[Trigger]) -> Iterator[tuple[str, Trigger]]:
    """Each distinct trigger with a name of its own: `cron`, then `cron-2`, unless it gives one."""
    taken = {trigger.name for trigger in triggers}
    for trigger in dict.fromkeys(triggers):
        name, number = trigger.name or trigger.type, 1
        while not trigger.name and name in taken:
            number += 1
            name = f"{trigger.type}-{number}"
        taken.add(name)
        yield name, trigger
