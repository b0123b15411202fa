"""What all groups share: time, settings, chance, and the record of what was done.

Nothing runs in the background. Whatever takes time is an event in one queue, and each request
first plays the events that have come due. A fake clock therefore drives the emulator without
sleeping, and an idle group costs nothing.
"""

import heapq
import ipaddress
import itertools
import random
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from providers.gce.emulator.behaviour import Settings
from providers.gce.emulator.fleet import Fleet

Cause = Literal["named", "resize", "redistribution", "outside", "run_limit", "group"]

HISTORY = 20_000
"""How many changes, deletions, operations and request ids are kept."""

_ROUNDING = 1e-9  # So that two half steps are over when a fake clock has made the whole one.
_PACIFIC = ZoneInfo("America/Los_Angeles")


@dataclass(frozen=True, slots=True)
class Change:
    """A call to the API that was applied. Repeats, refusals and outside changes are not."""

    serial: int
    """Counts from 1, so that a reader keeps its place when old entries are dropped."""
    mig: str
    """The name of the group, or of the template."""
    method: str
    request_id: str | None
    names: tuple[str, ...]
    """The members that the call added or deleted by name, without those it skipped.

    For a group's deletion, every member that it still had. `size_before` then counts them.
    """
    size: int | None
    """The size that a resize or an insert asked for."""
    size_before: int
    size_after: int
    running_before: int
    running_after: int


@dataclass(frozen=True, slots=True)
class Deletion:
    serial: int
    mig: str
    name: str
    had_vm: bool
    """At the moment when the deletion was accepted."""
    cause: Cause


class World:
    def __init__(self, fleet: Fleet, clock: Callable[[], float], started: datetime) -> None:
        self.clock = clock
        self.now = clock()
        self.settings = Settings(**{key: getattr(fleet, key) for key in Settings.model_fields})
        self.behaviour = fleet.behaviour
        self.node_defaults = fleet.node
        self.stock_outs = list(fleet.stock_outs)
        self.random = random.Random(fleet.seed)
        self.changes: deque[Change] = deque(maxlen=HISTORY)
        self.deletions: deque[Deletion] = deque(maxlen=HISTORY)
        self.failed_creations: Counter[str] = Counter()
        self.vm_names: set[tuple[str, str]] = set()
        """The project and name of every member, since a name may not repeat in a project."""
        self.revision = 0
        """Rises whenever any group changes."""
        self._events: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()
        self._addresses = itertools.count(int(ipaddress.IPv4Address("10.128.0.2")))
        self._free_addresses = deque[str]()
        self._clock_zero = started - timedelta(seconds=self.now)

    def at(self, when: float, event: Callable[[], None]) -> None:
        """Schedule an event. Those due at the same time happen in the order they were added."""
        heapq.heappush(self._events, (when, next(self._order), event))

    def catch_up(self) -> None:
        """Play every event that is due, each at its own time, so that follow-ups are on time."""
        present = max(self.now, self.clock())
        while self._events and self._events[0][0] <= present + _ROUNDING:
            when, _, event = heapq.heappop(self._events)
            self.now = min(present, max(self.now, when))
            event()
        self.now = present

    def is_before(self, when: float) -> bool:
        return self.now + _ROUNDING < when

    def timestamp(self, when: float) -> str:
        moment = self._clock_zero + timedelta(seconds=when)
        return moment.astimezone(_PACIFIC).isoformat(timespec="milliseconds")

    def new_address(self) -> str:
        """One that has been used before if there is any, which is the hardest case."""
        free = self._free_addresses
        return free.popleft() if free else str(ipaddress.IPv4Address(next(self._addresses)))

    def release_address(self, address: str) -> None:
        if address:
            self._free_addresses.append(address)

    def new_id(self) -> str:
        """An unsigned 64-bit id. Half of them overflow a signed integer, as real ones may."""
        return str(self.random.getrandbits(64))
