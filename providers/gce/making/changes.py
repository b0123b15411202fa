"""One insert or deletion of a MIG or a template, seen through to its end. Nothing here waits.

It is a generator that yields whenever it has nothing to do, so a fleet's worth of them needs no
thread each, and a test can move the clock between two steps.
"""

from collections.abc import Callable, Generator, Hashable
from functools import partial

from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.workers import Queue, Workers
from providers.gce.compute.errors import Cause, ComputeError, OutcomeUnknownError
from providers.gce.compute.making import Json, MakingCalls, Resource
from providers.gce.compute.retry import Attempts
from providers.gce.groups.changes import UNKNOWN_LAG, new_request_id
from providers.gce.model.marks import Mark
from providers.gce.model.resources import Operation

Task = Generator[None, None, None]

_TIME_TO_SEND = 20.0
_LONGEST = 300.0  # A guess. The slowest on record, a MIG's deletion, took 80 s.
_POLL = 1.0
_DENIED = ("PERMISSION", "ACCESS_DENIED", "FORBIDDEN")


class Tasks:
    """At most one for each key. One thread steps them, and any may start one."""

    def __init__(self, workers: Workers, clock: Clock) -> None:
        self._workers = workers
        self._clock = clock
        self._tasks: dict[Hashable, tuple[Task, float]] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._tasks

    def __len__(self) -> int:
        return len(self._tasks)

    def start(self, key: Hashable, task: Task) -> None:
        self._tasks.setdefault(key, (task, self._clock.monotonic()))

    def step(self) -> None:
        now = self._clock.monotonic()
        for key in [key for key, (_, due) in self._tasks.copy().items() if due <= now]:
            self._workers.submit(("task", key), partial(self._advance, key), queue=Queue.IMMEDIATE)

    def _advance(self, key: Hashable) -> None:
        is_over = True
        if not (found := self._tasks.get(key)):
            return
        try:
            is_over = next(found[0], True) is True
        finally:
            if is_over:
                del self._tasks[key]
            else:
                self._tasks[key] = found[0], self._clock.monotonic() + _POLL


class Changes:
    """Its tasks raise ComputeError."""

    def __init__(self, calls: MakingCalls, clock: Clock, reason: str = "") -> None:
        """A `reason` replaces the usual ones in Google's audit log."""
        self._calls = calls
        self._reason = reason
        self._clock = clock

    def ensure(self, resource: Resource, body: Json, mark: Mark) -> Task:
        """It may exist already: another replica may have made it, or this one before a kill."""
        failure = None
        try:
            operation = self._calls.insert(
                resource, body, self._attempts("made for a chosen machine")
            )
            yield from self.follow(resource, operation)
        except ComputeError as error:
            failure = error
            is_taken = "ALREADY_EXISTS" in error.reason or error.reason == "resourceNotReady"
            if not (is_taken or isinstance(error, OutcomeUnknownError)):
                raise
            if error.cause in (Cause.FORBIDDEN, Cause.TIMEOUT):
                raise
        yield from self._await_shown(resource)
        if not failure:
            return
        try:
            found = self._calls.mark_of(resource)
        except ComputeError as error:
            raise (failure if error.cause is Cause.MISSING else error) from None
        if not found or (found.cluster, found.base) != (mark.cluster, mark.base):
            text = f"{resource.path} exists, and is not ours"
            raise ComputeError(Cause.REFUSED, text, "NAME_TAKEN")

    def delete(
        self, resource: Resource, recheck: Callable[[], None] = lambda: None, why: str = "as idle"
    ) -> Operation:
        """`recheck` runs before each retry."""
        return self._calls.delete(resource, self._attempts(f"deleted {why}", recheck))

    def follow(self, resource: Resource, operation: Operation) -> Task:
        end = self._clock.monotonic() + _LONGEST
        while not operation.done:
            yield
            if self._clock.monotonic() > end:
                raise OutcomeUnknownError(Cause.TIMEOUT, "its operation has not ended")
            try:
                operation = self._calls.get_operation(resource, operation.name)
            except ComputeError as error:
                if not error.transient:
                    raise OutcomeUnknownError(error.cause, str(error)) from error
        if operation.error:
            code, message = operation.error
            cause = Cause.FORBIDDEN if any(each in code for each in _DENIED) else Cause.REFUSED
            raise ComputeError(cause, f"{code}: {message}", code)

    def _await_shown(self, resource: Resource) -> Task:
        """An insert may show late, and the one that counts may be an earlier try's."""
        end = self._clock.monotonic() + UNKNOWN_LAG
        while self._clock.monotonic() < end:
            try:
                self._calls.mark_of(resource)
            except ComputeError as error:
                if error.cause is Cause.MISSING:
                    yield
                    continue
            return

    def _attempts(self, reason: str, recheck: Callable[[], None] = lambda: None) -> Attempts:
        deadline = self._clock.monotonic() + _TIME_TO_SEND
        return Attempts(new_request_id(), deadline, recheck, self._reason or reason)
