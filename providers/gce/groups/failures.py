"""Finds the failed creations that this server has missed.

The autoscaler clears a failed member within a loop, so another replica, or a restarted one, may
never see it. Its MIG's history of errors still has it. But that call shares a rate quota with
changes, so it is made only for a MIG that someone else has lately told to grow.

The calls are background reads, which leave the room kept for changes alone. One that outlasts
the deadline ends in its own time, and its answer is dropped.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import wait
from functools import partial
from typing import TypeVar

from cloudprovider.model import CreationFailure
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import ProblemLog
from cloudprovider.runtime.workers import Workers
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.groups.changes import LAG, Kind
from providers.gce.groups.group import Group
from providers.gce.groups.operation_lister import OperationLister
from providers.gce.groups.state import GroupState
from providers.gce.model import members
from providers.gce.model.names import MigRef
from providers.gce.model.resources import MemberError, Operation

log = logging.getLogger(__name__)

_T = TypeVar("_T")

_RECENT = 600.0
_MOST_MIGS = 8  # A guess at how many groups the autoscaler tries in that time.
_INCREASES = (Kind.CREATE.value, Kind.RESIZE.value)


class FailureReader:
    """Any thread may call. It keeps no answer, so each `read` costs its calls again."""

    def __init__(
        self, compute: Compute, lister: OperationLister, workers: Workers, clock: Clock
    ) -> None:
        self._compute = compute
        self._lister = lister
        self._workers = workers
        self._clock = clock
        self._problems = ProblemLog(log)

    def read(
        self, groups: Sequence[Group], deadline: float
    ) -> dict[str, tuple[CreationFailure, float]]:
        """By group id: the latest failure, and its time on `Clock.monotonic`. It may miss some."""
        states = {group.state.ref: group.state for group in groups}
        places = [*dict.fromkeys(MigRef(ref.project, ref.location, "") for ref in states)]
        # Half the time, so that a zone that hangs leaves the rest for the others' errors.
        listed = self._ask(self._lister.near, places, (self._clock.monotonic() + deadline) / 2)
        increases: dict[MigRef, list[Operation]] = {}
        for place, operations in listed.items():
            for each in operations or ():
                ref = MigRef(place.project, place.location, each.mig)
                if ref in states and _is_foreign_increase(each, states[ref]):
                    increases.setdefault(ref, []).append(each)
        latest_first = sorted(increases, key=lambda ref: -max(op.began for op in increases[ref]))
        histories = self._ask(self._recent_errors, latest_first[:_MOST_MIGS], deadline)
        return {
            ref.id: found
            for ref, errors in histories.items()
            if (found := _latest_failure(errors, states[ref], increases[ref]))
        }

    def _ask(
        self, call: Callable[[MigRef], _T], refs: Sequence[MigRef], deadline: float
    ) -> Mapping[MigRef, _T]:
        """All at once. Gives the answers that have come by the deadline."""
        if deadline <= self._clock.monotonic():
            return {}
        futures = {ref: self._workers.start(partial(call, ref)) for ref in refs}
        wait(futures.values(), deadline - self._clock.monotonic())
        return {ref: future.result() for ref, future in futures.items() if future.done()}

    def _recent_errors(self, ref: MigRef) -> list[MemberError]:
        try:
            errors = self._compute.list_errors(ref)
        except ComputeError as error:
            # An outage, or a MIG that has gone, has its own line.
            if not error.transient and error.cause is not Cause.MISSING:
                text = (
                    f"{ref.project}: cannot list a MIG's errors, so a group that failed for "
                    f"another replica may be tried again: {error}"
                )
                self._problems.report(ref.project, "errors", text, cause=error.kind)
            return []
        return [each for each in errors if each.time > self._clock.monotonic() - _RECENT]


def _is_foreign_increase(operation: Operation, state: GroupState) -> bool:
    if operation.method not in _INCREASES or operation.error:  # One that failed added no member.
        return False
    own = state.ledger.own_requests
    return operation.request_id not in own


def _latest_failure(
    errors: Sequence[MemberError], state: GroupState, increases: Sequence[Operation]
) -> tuple[CreationFailure, float] | None:
    queued = state.queued_since  # These carry a stock-out while they wait, and have not failed.
    for error in sorted(errors, key=lambda each: -each.time):
        if error.member not in queued and (failure := members.failure_in(error)):
            return None if _is_overtaken(error, state, increases) else (failure, error.time)
    return None


def _is_overtaken(error: MemberError, state: GroupState, increases: Sequence[Operation]) -> bool:
    """Whether a VM has been made since, as far as memory tells: a member has no creation time."""
    ledger = state.ledger
    live = {name for name, member in ledger.members.items() if members.has_live_vm(member)}
    ordered = (ledger.ordered_at(name) for name in live)
    if error.member in live or any(time is not None and time > error.time for time in ordered):
        return True
    # A later creation met no error, and the MIG is at rest. A resize may have gone either way.
    return ledger.mig.stable and any(
        each.done and error.time < each.began and each.ended + LAG < state.mig_read_at
        for each in increases
        if each.method == Kind.CREATE.value
    )
