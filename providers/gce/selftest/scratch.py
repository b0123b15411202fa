"""What the parts of a run share: the scratch MIG, the report, and the time that is left."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from cloudprovider.errors import FailedPreconditionError, UnavailableError
from cloudprovider.runtime.clock import Clock
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.compute.making import Resource
from providers.gce.compute.retry import Attempts
from providers.gce.groups.changes import new_request_id
from providers.gce.making.changes import Changes, Task
from providers.gce.model.marks import SELFTEST
from providers.gce.model.names import MigRef
from providers.gce.model.resources import Member, Operation
from providers.gce.selftest.plan import MARK
from providers.gce.selftest.report import Report

_T = TypeVar("_T")

POLL = 0.5
TIME_TO_SEND = 20.0


class StoppedError(Exception):
    """The user has asked the run to end."""


@dataclass
class Scratch:
    """Its waits raise UnavailableError at the deadline, and StoppedError once `stop` is set."""

    ref: MigRef
    compute: Compute
    report: Report
    clock: Clock
    deadline: float
    stop: threading.Event | None = None
    request_ids: set[str] = field(default_factory=set)
    """Of the changes to its members that this run has sent."""

    @property
    def mig(self) -> Resource:
        return Resource(self.ref)

    @property
    def template(self) -> Resource:
        return Resource(self.ref, is_template=True)

    @property
    def changes(self) -> Changes:
        return Changes(self.compute.making, self.clock, SELFTEST)

    def attempts(self, request_id: str = "") -> Attempts:
        deadline = self.clock.monotonic() + TIME_TO_SEND
        self.request_ids.add(request_id := request_id or new_request_id())
        return Attempts(request_id, deadline, lambda: None, SELFTEST)

    def members(self) -> dict[str, Member]:
        return {each.name: each for each in self.compute.list_members(self.ref)}

    def exists(self, resource: Resource) -> bool:
        """Raises FailedPreconditionError for one that is not a selftest's."""
        try:
            mark = self.compute.making.mark_of(resource)
        except ComputeError as error:
            if error.cause is not Cause.MISSING:
                raise
            return False
        if mark != MARK:
            raise FailedPreconditionError(f"{resource.path} lacks the mark, so it is left alone")
        return True

    def heed(self) -> None:
        if self.stop and self.stop.is_set():
            raise StoppedError

    def polls(self, what: str) -> Iterator[float]:
        """The time of each look, without end. `what` completes "time ran out before"."""
        while True:
            self.heed()
            if (now := self.clock.monotonic()) > self.deadline:
                raise UnavailableError(f"time ran out before {what}")
            yield now
            self.clock.sleep(POLL)

    def until(self, what: str, probe: Callable[[], _T | None]) -> _T:
        return next(found for _ in self.polls(what) if (found := probe()))

    def finish(self, what: str, task: Task) -> None:
        self.until(what, lambda: next(task, True))

    def ended(self, resource: Resource, operation: Operation) -> Operation:
        """Also if it has failed."""

        def read() -> Operation | None:
            latest = self.compute.making.get_operation(resource, operation.name)
            return latest if latest.done else None

        return operation if operation.done else self.until("an operation ended", read)
