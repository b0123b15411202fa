"""Reads the quotas and reservations that the groups depend on, about once a minute."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from cloudprovider.problems import Problem
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import ProblemLog
from cloudprovider.runtime.workers import Queue, Workers
from providers.gce.capacity.needs import GLOBAL
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.groups.advice import cure_for
from providers.gce.model.resources import Quota, ReservationList

READ_EVERY = 60.0
_SOONEST = 5.0  # After the last read, however many errors ask for another.
_ASK_AGAIN_AFTER = 600.0
_TOO_OLD = 2.5 * READ_EVERY

Reading = Mapping[str, Quota] | ReservationList


class Source(NamedTuple):
    project: str
    location: str = ""
    """A region or `GLOBAL`, for their quotas. Empty for the project's reservations."""

    @property
    def subject(self) -> str:
        """What one permission lets us read."""
        subjects = {"": "reservations", GLOBAL: "project-wide quotas"}
        return subjects.get(self.location, "regional quotas")

    @property
    def permission(self) -> str:
        names = {"": "reservations.list", GLOBAL: "projects.get"}
        return f"compute.{names.get(self.location, 'regions.get')}"


@dataclass(slots=True)
class _Schedule:
    began: float = -math.inf
    wait: float = READ_EVERY
    is_wanted_soon: bool = False
    succeeded: float = math.inf
    """When the reading that is in use began."""
    error: ComputeError | None = None

    @property
    def due(self) -> float:
        return self.began + (_SOONEST if self.is_wanted_soon and not self.error else self.wait)


class Readings:
    """`deliver` hears each reading and when it began, or None once there is none to go by."""

    def __init__(
        self,
        deliver: Callable[[Source, Reading | None, float], None],
        is_listing_failing: Callable[[str], bool],
        compute: Compute,
        workers: Workers,
        problems: ProblemLog,
        clock: Clock,
    ) -> None:
        self._deliver = deliver
        self._is_listing_failing = is_listing_failing
        self._compute = compute
        self._workers = workers
        self._problems = problems
        self._clock = clock
        self._schedules: dict[Source, _Schedule] = {}

    def errors(self) -> dict[Source, ComputeError | None]:
        """Of the last read of each source that has been tried."""
        schedules = self._schedules.items()
        return {s: each.error for s, each in schedules if each.error or each.succeeded < math.inf}

    def want_soon(self, source: Source) -> None:
        if schedule := self._schedules.get(source):
            schedule.is_wanted_soon = True

    def step(self, sources: Collection[Source]) -> None:
        """Start the reads that are due. One thread calls it."""
        now, old = self._clock.monotonic(), self._schedules
        self._schedules = {source: old.get(source) or _Schedule() for source in sources}
        for source in old.keys() - self._schedules.keys():
            self._deliver(source, None, now)
        for source, schedule in self._schedules.items():
            if now > schedule.succeeded + _TOO_OLD:
                schedule.succeeded = math.inf
                self._deliver(source, None, now)
            if now >= schedule.due:
                job = partial(self._read, source, schedule)
                self._workers.submit(source, job, queue=Queue.IMMEDIATE)

    def _read(self, source: Source, schedule: _Schedule) -> None:
        began = schedule.began = self._clock.monotonic()
        schedule.is_wanted_soon = False
        project, location = source
        reading: Reading | None = None
        try:
            if location:
                reading = self._compute.get_quotas(
                    project, None if location == GLOBAL else location
                )
            else:
                reading = self._compute.list_reservations(project)
        except ComputeError as error:
            self._failed(source, schedule, error)
            if error.transient:
                return
        else:
            schedule.error, schedule.wait, schedule.succeeded = None, READ_EVERY, began
            self._recovered(source)
        if self._schedules.get(source) is schedule:
            self._deliver(source, reading, began)

    def _failed(self, source: Source, schedule: _Schedule, error: ComputeError) -> None:
        is_lasting = not error.transient or (schedule.error and schedule.succeeded == math.inf)
        # In an outage the line about the project's listing says it all.
        if is_lasting and not self._is_listing_failing(source.project):
            text = str(unreadable(source, error))
            self._problems.report(source.project, source.subject, text, cause=error.kind)
        schedule.error = error
        schedule.wait = _ASK_AGAIN_AFTER if error.cause is Cause.FORBIDDEN else READ_EVERY

    def _recovered(self, source: Source) -> None:
        failing = {(s.project, s.subject) for s, each in self._schedules.items() if each.error}
        if (source.project, source.subject) not in failing:
            text = f"{source.project}: its {source.subject} can be read again"
            self._problems.clear(source.project, source.subject, text)


def unreadable(source: Source, error: ComputeError) -> Problem:
    key = "quotas" if source.location else "reservations"
    text = f"cannot read its {source.subject} ({error}). Scaling goes on without them"
    retry = "It will be tried again"
    cure = retry if error.transient else cure_for(error, source.project, retry)
    return Problem(source.project, text, f"{cure}. To stop trying, set gce.{key} to false")
