"""Reads the addresses of the machines that need it, in the background, and keeps them.

It takes a call for each machine, so only those that no provider id ties to a Node are read.
"""

import logging
import math
import threading
from collections.abc import Callable, Collection, Hashable, Iterable
from functools import partial
from typing import NamedTuple

from cloudprovider.errors import FailedPreconditionError, ProviderError
from cloudprovider.model import Instance, Machine
from cloudprovider.provider import ReadsMachines
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import ProblemLog
from cloudprovider.runtime.workers import Workers

log = logging.getLogger(__name__)

AT_ONCE = 4
"""Reads. More would use up the calls that the groups' own reads need."""
# In seconds, and both guesses.
_RETRY = 30.0
_RETRY_FORBIDDEN = 600.0
_READS_PER_PASS = 200


class Reading(NamedTuple):
    machine: Machine = Machine()
    is_final: bool = True
    """False after a failure that may pass."""
    expires: float = math.inf


class Machines:
    """Thread-safe. `changed` is called when there are new readings."""

    def __init__(
        self, cloud: object, workers: Workers, clock: Clock, changed: Callable[[], None]
    ) -> None:
        self._cloud = cloud if isinstance(cloud, ReadsMachines) else None
        self._workers = workers
        self._clock = clock
        self._changed = changed
        self._problems = ProblemLog(log)
        self._lock = threading.Lock()
        self._readings: dict[Hashable, Reading] = {}
        self._pending: set[Hashable] = set()
        self._forbidden_until: dict[str, float] = {}
        """By group id, since a permission may be missing in one project alone."""

    def get(self, instance: Instance) -> Reading | None:
        """None until a read has been tried."""
        return self._readings.get(_key(instance)) if self._cloud else Reading()

    def read(self, wanted: Collection[tuple[str, Instance]], running: Iterable[Instance]) -> None:
        """Start on those that are due, each given with its group's id. Forget any that has gone."""
        if not (cloud := self._cloud):
            return
        now = self._clock.monotonic()
        with self._lock:
            keys = set(map(_key, running)) if wanted or self._readings else set()
            self._readings = {key: self._readings[key] for key in keys & self._readings.keys()}
            due = {
                key: (group_id, instance)
                for group_id, instance in wanted
                if (key := _key(instance)) in keys
                and key not in self._pending
                and (key not in self._readings or self._readings[key].expires <= now)
            }
            self._pending.update(due)
        for group_id, instance in due.values():
            self._workers.submit(object(), partial(self._read, cloud, group_id, instance))

    def _read(self, cloud: ReadsMachines, group_id: str, instance: Instance) -> None:
        reading = Reading(expires=self._forbidden_until.get(group_id, -math.inf))
        try:
            if reading.expires <= self._clock.monotonic():
                reading = self._attempt(cloud, group_id, instance)
        finally:
            with self._lock:
                self._readings[_key(instance)] = reading
                self._pending.discard(_key(instance))
                left = len(self._pending)
        if not left % _READS_PER_PASS:
            self._changed()

    def _attempt(self, cloud: ReadsMachines, group_id: str, instance: Instance) -> Reading:
        now = self._clock.monotonic()
        try:
            machine = cloud.read_machine(instance.machine)
        except FailedPreconditionError as error:
            text = f"VMs are matched to Nodes without their addresses, since migscaler {error}"
            self._problems.report(self, "forbidden", text, cause="forbidden")
            self._forbidden_until[group_id] = now + _RETRY_FORBIDDEN
            return Reading(expires=now + _RETRY_FORBIDDEN)
        except ProviderError as error:
            log.debug("%s: %s", instance.name, error)  # An outage is reported by the groups' reads.
            machine = None
        return Reading(machine) if machine else Reading(is_final=False, expires=now + _RETRY)


def _key(instance: Instance) -> Hashable:
    return instance.machine, instance.serial
