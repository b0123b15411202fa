"""Reads a MIG and sends it changes: one caller at a time, and each change with a request id.

A change is recorded in the group's ledger before it is sent, and again when its outcome is known.
Compute Engine's errors become the caller's here.
"""

import contextlib
import logging
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar
from weakref import WeakKeyDictionary

from cloudprovider.errors import (
    FailedPreconditionError,
    NotFoundError,
    ProviderError,
    UnavailableError,
)
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.workers import Workers
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import Cause, ComputeError, OutcomeUnknownError
from providers.gce.compute.retry import Attempts
from providers.gce.groups.advice import cure_for
from providers.gce.groups.changes import Change, Kind, ReadStamp
from providers.gce.groups.group import Group
from providers.gce.groups.operation_lister import OperationLister
from providers.gce.groups.state import GroupState
from providers.gce.model.members import is_leaving, never_had_vm
from providers.gce.model.names import MigRef
from providers.gce.model.resources import Mig, Operation
from providers.gce.scaling import guards
from providers.gce.scaling.guards import MOST_PER_CALL, NotYetError

log = logging.getLogger(__name__)

_T = TypeVar("_T")
PAUSE = 0.4
"""Seconds between reads while an earlier change has yet to show."""
NAMES_REFUSED = ("CONDITION_NOT_MET", "conditionNotMet")
_WAIT_FOR_OPERATIONS = 1.5  # After the other two reads have ended.
_RESIZE_ONLY = 900.0  # Longer than the autoscaler's first backoff, of five minutes.
_TRANSIENT_CODES = ("INTERNAL_ERROR", "RESOURCE_NOT_READY", "RATE_LIMIT_EXCEEDED")


class NamesRefusedError(FailedPreconditionError):
    """createInstances was certainly not applied, so a resize in its place adds nothing twice."""


@dataclass(frozen=True, slots=True)
class DeletionResult:
    """How far the deletion of some members got."""

    mig: Mig
    accepted: frozenset[str]
    rest: frozenset[str] = frozenset()
    error: ProviderError | None = None
    """Of the call that failed. Its words are true for a caller who had nothing accepted."""

    def error_for(self, names: Collection[str]) -> ProviderError | None:
        """The answer to a caller who asked for these members."""
        taken, left = len(self.accepted.intersection(names)), len(self.rest.intersection(names))
        if not self.error or not left:
            return None
        if not taken:
            return self.error
        effect = f"{taken} of the {taken + left} deletions had been accepted before that"
        cause = self.error.__cause__
        if isinstance(cause, ComputeError) and not isinstance(cause, OutcomeUnknownError):
            return _refusal(self.mig, cause, f"{effect}, and the others were not made")
        return UnavailableError(f"{self.error}. {effect}")


class Sender:
    def __init__(
        self,
        compute: Compute,
        lister: OperationLister,
        workers: Workers,
        clock: Clock,
        *,
        dry_run: bool,
    ) -> None:
        self._compute = compute
        self._lister = lister
        self._workers = workers
        self._clock = clock
        self._dry_run = dry_run
        self._locks = WeakKeyDictionary[Group, threading.Lock]()

    @contextlib.contextmanager
    def exclusive(self, group: Group, deadline: float) -> Iterator[None]:
        """Hold this from the read to the send, so that no change of ours comes in between."""
        lock = self._locks.setdefault(group, threading.Lock())
        if not lock.acquire(timeout=max(deadline - self._clock.monotonic(), 0)):
            raise NotYetError(group.state.ref)
        try:
            yield
        finally:
            lock.release()

    def read(self, group: Group, deadline: float) -> GroupState:
        """Bring the group up to date, in one round trip. Raises ProviderError."""
        ref = group.state.ref
        if group.state.is_removed:
            raise NotFoundError(f"{ref}: it was idle, and is being removed; nothing was changed")
        while not group.state.is_planned:
            stamp = ReadStamp(self._clock.monotonic())
            start = self._workers.start
            mig = start(partial(self._compute.get_mig, ref, deadline))
            members = start(partial(self._compute.list_members, ref, deadline))
            # The list is optional, so it must leave time for the change.
            operations = start(partial(self._lister.near, ref, (stamp.time + deadline) / 2))
            try:
                listed, current = members.result(), mig.result()
            except ComputeError as error:
                raise _refusal(group.state.ledger.mig, error) from error
            if group.read_for_change(current, listed, _about(ref, operations), stamp):
                break
        return group.state

    def send(self, group: Group, change: Change, deadline: float) -> None:
        """Returns once Compute Engine has accepted the change. Raises ProviderError."""
        ref = group.state.ref
        if self._dry_run:
            what = f"to {change.size}" if change.kind is Kind.RESIZE else ", ".join(change.names)
            log.info("dry run: would call %s on %s: %s", change.kind.value, ref, what)
            return
        if group.state.is_planned:
            group.change_planned(
                replace(change, is_deferred=True, reported=True, acknowledged=True)
            )
            return
        group.change_planned(change)
        try:
            operation = self._call(group, change, deadline)
        except OutcomeUnknownError as error:
            group.outcome_lost(change, may_arrive_late=error.cause is Cause.TIMEOUT)
            self._wait_until_seen(group, change, error, deadline)
        except ComputeError as error:
            group.change_refused(change, str(error))
            if change.kind is Kind.CREATE and error.reason in NAMES_REFUSED:
                raise NamesRefusedError(f"{ref}: {error}") from error
            raise _refusal(group.state.ledger.mig, error) from error
        else:
            group.change_accepted(change, operation)

    def remove(
        self, group: Group, names: Sequence[str], deadline: float, *, only_without_vm: bool = False
    ) -> DeletionResult:
        """Delete members, in as many calls as their number needs, up to the first that fails."""
        ledger = group.state.ledger
        step = MOST_PER_CALL // max((len(ledger.zones_of(name)) for name in names), default=1)
        for start in range(0, len(names), step):
            part = tuple(names[start : start + step])
            try:
                self.send(
                    group, Change(Kind.DELETE, part, only_without_vm=only_without_vm), deadline
                )
            except ProviderError as error:
                return DeletionResult(
                    ledger.mig, frozenset(names[:start]), frozenset(names[start:]), error
                )
        return DeletionResult(ledger.mig, frozenset(names))

    def fall_back_to_resize(self, group: Group) -> None:
        """For a while only: the error that refuses names has other, passing causes too."""
        group.names_refused(retry_at=self._clock.monotonic() + _RESIZE_ONLY)
        ref = group.state.ref
        log.warning("%s: createInstances was refused, so it grows by resize for now", ref)

    def can_pause(self, deadline: float) -> bool:
        """Whether a pause would leave time to act."""
        return self._clock.monotonic() + 2 * PAUSE <= deadline

    def _call(self, group: Group, change: Change, deadline: float) -> Operation:
        state, ref = group.state, group.state.ref
        recheck = partial(self._recheck, ref, change, deadline)
        attempts = Attempts(change.request_id, deadline, recheck, group.reason_for(change))
        match change.kind:
            case Kind.CREATE:
                operation = self._compute.create_members(ref, change.names, attempts)
            case Kind.RESIZE:
                operation = self._compute.resize(ref, change.size, attempts)
            case Kind.DELETE:
                places = [(zone, n) for n in change.names for zone in state.ledger.zones_of(n)]
                operation = self._compute.delete_members(ref, places, attempts)
        if operation.error:
            code, message = operation.error
            cause = Cause.NOT_TAKEN if code in _TRANSIENT_CODES else Cause.REFUSED
            raise ComputeError(cause, f"{code}: {message}", code)
        return operation

    def _recheck(self, ref: MigRef, change: Change, deadline: float) -> None:
        """A resize and a cancellation are safe only just after a read, so a retry reads again."""
        if change.kind is Kind.RESIZE:
            size = self._compute.get_mig(ref, deadline).target_size
            if not change.size - len(change.names) <= size <= change.size:
                raise ComputeError(Cause.OUTDATED, "someone else resized the MIG meanwhile")
        elif change.only_without_vm and any(
            each.name in change.names and not (never_had_vm(each) or is_leaving(each))
            for each in self._compute.list_members(ref, deadline)
        ):
            raise ComputeError(Cause.OUTDATED, "a member to be cancelled has just got its VM")

    def _wait_until_seen(
        self, group: Group, change: Change, error: OutcomeUnknownError, deadline: float
    ) -> None:
        """A read that shows the whole change is as good as the reply that was lost."""

        def is_seen() -> bool:
            current = group.state.ledger.find(change)
            return current is not None and not current.unseen

        with contextlib.suppress(ProviderError):
            while not is_seen() and self.can_pause(deadline):
                self._clock.sleep(PAUSE)
                self.read(group, deadline)
        if not is_seen():
            raise UnavailableError(
                f"{group.state.ref}: {error}, so the outcome is unknown. The change will not be "
                "sent again; NodeGroupTargetSize shows it within a minute if it was applied"
            ) from error


def _about(ref: MigRef, listing: Future[list[Operation] | None]) -> list[Operation] | None:
    try:
        operations = listing.result(_WAIT_FOR_OPERATIONS)
    except TimeoutError:
        return None
    return None if operations is None else [each for each in operations if each.mig == ref.name]


def _refusal(mig: Mig, error: ComputeError, effect: str = "nothing was changed") -> ProviderError:
    text = f"{mig.ref}: {error}; {effect}"
    if error.transient or error.cause is Cause.OUTDATED:
        return UnavailableError(f"{text}, try again")
    if error.cause is Cause.MISSING:
        return NotFoundError(text)
    if error.cause is Cause.FORBIDDEN:
        cure = cure_for(error, mig.ref.project, "Check gce.credentials")
        return FailedPreconditionError(f"{text}. {cure}")
    if mig.autoscaled:
        return FailedPreconditionError(f"{text}. Run: {mig.ref.gcloud('stop-autoscaling')}")
    return FailedPreconditionError(text)


class Scaler:
    """Carries out an increase or a decrease: a fresh read, the guards, and then the change."""

    def __init__(self, sender: Sender, clock: Clock) -> None:
        self._sender = sender
        self._clock = clock

    def increase(self, group: Group, count: int, deadline: float) -> None:
        def plan(state: GroupState) -> Change:
            may_try_names = self._clock.monotonic() >= state.resize_only_until
            by_name = may_try_names and guards.takes_names(state.ledger.mig)
            return guards.growth(state.ledger, count, state.entry.max, by_name=by_name)

        with self._sender.exclusive(group, deadline):
            try:
                self._sender.send(group, self._when_allowed(group, plan, deadline), deadline)
            except NamesRefusedError:
                self._sender.fall_back_to_resize(group)
                self._sender.send(group, self._when_allowed(group, plan, deadline), deadline)

    def decrease(self, group: Group, count: int, deadline: float) -> None:
        def plan(state: GroupState) -> guards.Removal:
            return guards.cancellation(state.ledger, count, state.queued_since)

        with self._sender.exclusive(group, deadline):
            removal = self._when_allowed(group, plan, deadline)
            deletion = self._sender.remove(group, removal.members, deadline, only_without_vm=True)
            if error := deletion.error_for(removal.members):
                raise error
            group.failures_cleared(removal.failures)

    def _when_allowed(self, group: Group, plan: Callable[[GroupState], _T], deadline: float) -> _T:
        while True:
            try:
                return plan(self._sender.read(group, deadline))
            except guards.NotYetError:
                if not self._sender.can_pause(deadline):
                    raise
                self._clock.sleep(PAUSE)
