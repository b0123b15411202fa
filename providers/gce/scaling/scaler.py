"""Sends changes: one at a time for each group, each from a fresh read, each with a request id.

A call is answered once Compute Engine has accepted the change. `follower` takes over from there.
"""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

from cloudprovider.errors import (
    FailedPreconditionError,
    NotFoundError,
    ProviderError,
    UnavailableError,
)
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.workers import Workers
from providers.gce.compute.client import Attempts, Compute
from providers.gce.compute.errors import Cause, ComputeError, OutcomeUnknownError
from providers.gce.groups.advice import cure_for
from providers.gce.groups.group import Deletion, Group
from providers.gce.groups.ledger import Change, Kind, Ledger, ReadStamp
from providers.gce.model.members import is_leaving, never_had_vm
from providers.gce.model.resources import Operation
from providers.gce.scaling import guards

log = logging.getLogger(__name__)

_T = TypeVar("_T")

_GATHER = 0.15
"""The autoscaler asks for each node's deletion in a call of its own, all at about one moment."""
_PAUSE = 0.4
_NAMES_AVOIDED = 900.0  # Longer than the autoscaler's first back-off, of five minutes.
_PASSING_CODES = ("INTERNAL_ERROR", "RESOURCE_NOT_READY", "RATE_LIMIT_EXCEEDED")
NAMES_REFUSED = ("CONDITION_NOT_MET", "conditionNotMet")


class _NamesRefusedError(FailedPreconditionError):
    """createInstances was refused outright, so a resize cannot be a second helping."""


class Scaler:
    def __init__(
        self,
        compute: Compute,
        workers: Workers,
        clock: Clock,
        is_managed: Callable[[str], bool],
        *,
        dry_run: bool = False,
    ) -> None:
        self._compute = compute
        self._workers = workers
        self._clock = clock
        self._is_managed = is_managed
        self._dry_run = dry_run

    def increase(self, group: Group, count: int, deadline: float) -> None:
        def plan(ledger: Ledger) -> Change:
            by_name = (
                guards.takes_names(ledger.mig) and self._clock.monotonic() >= group.names_after
            )
            return guards.growth(ledger, count, group.entry.max, by_name=by_name)

        with group.turn(deadline - self._clock.monotonic()) as granted:
            if not granted:
                raise guards.NotYetError(group.ledger.mig)
            try:
                self.send(group, self._when_possible(group, plan, deadline), deadline)
            except _NamesRefusedError:
                self.avoid_names(group)
                self.send(group, self._when_possible(group, plan, deadline), deadline)

    def avoid_names(self, group: Group) -> None:
        """Grow by resize for a while only: the same error code has other, passing causes."""
        group.names_after = self._clock.monotonic() + _NAMES_AVOIDED
        log.warning("%s: createInstances was refused, so it grows by resize for now", group.ref)

    def decrease(self, group: Group, count: int, deadline: float) -> None:
        with group.turn(deadline - self._clock.monotonic()) as granted:
            if not granted:
                raise guards.NotYetError(group.ledger.mig)
            removal = self._when_possible(
                group, lambda it: guards.cancellation(it, count), deadline
            )
            self._remove(group, removal, deadline, only_unborn=True)

    def delete(self, group: Group, provider_ids: Sequence[str], deadline: float) -> None:
        """Whichever caller gets the group's turn sends the deletions of all who are waiting."""
        request = Deletion(tuple(provider_ids), deadline)
        with group.reading():
            group.deletions.append(request)
        try:
            while not request.settled:
                wait = deadline - self._clock.monotonic()
                with group.turn(wait, unless=lambda: request.settled) as granted:
                    if granted:
                        self._delete_waiting(group, deadline)
                if not request.settled and not self._pause(deadline):
                    raise UnavailableError(
                        f"{group.ref}: an earlier change held up the deletion past the deadline; "
                        "it is safe to ask again"
                    )
        finally:
            with group.reading():
                group.deletions.remove(request)
        if request.error:
            raise request.error

    def read(self, group: Group, deadline: float) -> None:
        """Bring the ledger up to date, in one round trip. Raises ProviderError."""
        trusted = False
        while not trusted:
            stamp = ReadStamp(self._clock.monotonic())
            mig = self._workers.start(lambda: self._compute.get_mig(group.ref, deadline))
            try:
                members = self._compute.list_members(group.ref, deadline)
                current = mig.result()
            except ComputeError as error:
                raise _refusal(group, error) from error
            with group.editing() as ledger:
                group.needs_members |= ledger.observe_mig(current, stamp)
                trusted = ledger.observe_members(members, stamp)

    def send(self, group: Group, change: Change, deadline: float) -> None:
        """Send a planned change while holding the group's turn. Raises ProviderError."""
        if self._dry_run:
            what = f"to {change.size}" if change.kind is Kind.RESIZE else ", ".join(change.names)
            log.info("dry run: would call %s on %s: %s", change.kind.value, group.ref, what)
            return
        with group.editing() as ledger:
            ledger.begin(change, self._clock.monotonic())
        try:
            operation = self._call(group, change, deadline)
            if operation.error:
                code, message = operation.error
                cause = Cause.NOT_TAKEN if code in _PASSING_CODES else Cause.REFUSED
                raise ComputeError(cause, f"{code}: {message}", code)
        except OutcomeUnknownError as error:
            self._settle_by_reading(group, change, error, deadline)
        except ComputeError as error:
            with group.editing() as ledger:
                ledger.refuse(change, str(error), self._clock.monotonic())
            if change.kind is Kind.CREATE and error.reason in NAMES_REFUSED:
                raise _NamesRefusedError(f"{group.ref}: {error}") from error
            raise _refusal(group, error) from error
        else:
            with group.editing() as ledger:
                ledger.accept(change, operation, self._clock.monotonic())
                group.needs_members = True

    def _call(self, group: Group, change: Change, deadline: float) -> Operation:
        terms = Attempts(
            change.request_id, deadline, lambda: self._recheck(group, change, deadline)
        )
        if change.kind is Kind.CREATE:
            return self._compute.create_members(group.ref, change.names, terms)
        if change.kind is Kind.RESIZE:
            return self._compute.resize(group.ref, change.size, terms)
        with group.reading() as ledger:
            places = [(zone, name) for name in change.names for zone in ledger.zones_of(name)]
        return self._compute.delete_members(group.ref, places, terms)

    def _recheck(self, group: Group, change: Change, deadline: float) -> None:
        """Two kinds of change are only as safe as their read is fresh, and a retry comes later."""
        if change.kind is Kind.RESIZE:
            size = self._compute.get_mig(group.ref, deadline).target_size
            if not change.size - len(change.names) <= size <= change.size:
                raise ComputeError(Cause.OVERTAKEN, "someone else resized the MIG meanwhile")
        elif change.only_unborn and any(
            each.name in change.names and not (never_had_vm(each) or is_leaving(each))
            for each in self._compute.list_members(group.ref, deadline)
        ):
            raise ComputeError(Cause.OVERTAKEN, "a member to be cancelled has just got its VM")

    def _settle_by_reading(
        self, group: Group, change: Change, error: OutcomeUnknownError, deadline: float
    ) -> None:
        with group.editing() as ledger:
            may_arrive_late = error.cause is Cause.TIMEOUT
            ledger.doubt(change, self._clock.monotonic(), may_arrive_late=may_arrive_late)
            group.needs_members = True
        while change.unseen and self._pause(deadline):
            try:
                self.read(group, deadline)
            except ProviderError:
                break
        if change.unseen:
            raise UnavailableError(
                f"{group.ref}: {error}, so the outcome is unknown. The change will not be sent "
                "again; NodeGroupTargetSize shows it within a minute if it was applied"
            ) from error

    def _delete_waiting(self, group: Group, deadline: float) -> None:
        began = self._clock.monotonic()
        self.read(group, deadline)
        gathered = began + min(_GATHER, (deadline - began) / 10)
        self._clock.sleep(max(gathered - self._clock.monotonic(), 0))
        batch: list[Deletion] = []
        total = guards.Removal()
        with group.reading() as ledger:
            for request in group.deletions:
                if request.settled or request.deadline <= self._clock.monotonic():
                    continue
                try:
                    names = guards.names_for(
                        ledger, request.provider_ids, group.spelling, self._is_managed
                    )
                    total += guards.removal(ledger, names, group.entry.min, total.members)
                    batch.append(request)
                except guards.NotYetError:
                    continue
                except ProviderError as error:
                    request.error, request.settled = error, True
        failure = None
        try:
            self._remove(group, total, max((each.deadline for each in batch), default=deadline))
        except ProviderError as error:
            failure = error
        for request in batch:
            request.error, request.settled = failure, True

    def _remove(
        self, group: Group, removal: guards.Removal, deadline: float, *, only_unborn: bool = False
    ) -> None:
        with group.reading() as ledger:
            step = guards.MOST_PER_CALL // max(
                (len(ledger.zones_of(name)) for name in removal.members), default=1
            )
        for start in range(0, len(removal.members), step):
            names = removal.members[start : start + step]
            self.send(group, Change(Kind.DELETE, names, only_unborn=only_unborn), deadline)
        if removal.failures:
            with group.editing() as ledger:
                ledger.clear_failures(removal.failures, self._clock.monotonic())

    def _when_possible(self, group: Group, plan: Callable[[Ledger], _T], deadline: float) -> _T:
        while True:
            self.read(group, deadline)
            try:
                with group.reading() as ledger:
                    return plan(ledger)
            except guards.NotYetError:
                if not self._pause(deadline):
                    raise

    def _pause(self, deadline: float) -> bool:
        """Wait a moment, unless that would leave no time to act."""
        if self._clock.monotonic() + 2 * _PAUSE > deadline:
            return False
        self._clock.sleep(_PAUSE)
        return True


def _refusal(group: Group, error: ComputeError) -> ProviderError:
    text = f"{group.ref}: {error}; nothing was changed"
    if error.transient or error.cause is Cause.OVERTAKEN:
        return UnavailableError(f"{text}, try again")
    if error.cause is Cause.MISSING:
        return NotFoundError(text)
    if error.cause is Cause.FORBIDDEN:
        cure = cure_for(error, group.ref.project, "Check gce.credentials")
        return FailedPreconditionError(f"{text}. {cure}")
    if group.ledger.mig.autoscaled:
        return FailedPreconditionError(f"{text}. Run: {group.ref.gcloud('stop-autoscaling')}")
    return FailedPreconditionError(text)
