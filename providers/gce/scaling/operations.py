"""Sees a change through after its call has been answered."""

import contextlib
import logging
from functools import partial

from cloudprovider.errors import ProviderError, UnavailableError
from cloudprovider.fleet import Fleet
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.workers import Queue, Workers
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import ComputeError
from providers.gce.groups.changes import Change, Kind
from providers.gce.groups.group import Group
from providers.gce.groups.state import GroupState
from providers.gce.scaling import guards
from providers.gce.scaling.sender import NAMES_REFUSED, Sender

log = logging.getLogger(__name__)

DELETION_ATTEMPTS = 4
_DELETION_WINDOW = 300.0  # Later than this, the node may be back in service.
_RETRY_SECONDS = 5.0  # The autoscaler's own changes to the group wait meanwhile.


class OperationPoller:
    """Polls each change's operation, reports failures, and tries failed deletions again."""

    def __init__(
        self, compute: Compute, sender: Sender, fleet: Fleet, workers: Workers, clock: Clock
    ) -> None:
        self._compute = compute
        self._sender = sender
        self._fleet = fleet
        self._workers = workers
        self._clock = clock
        self._abandoned = 0

    @property
    def abandoned_deletions(self) -> int:
        return self._abandoned

    def step(self, group: Group) -> None:
        """Start the checks that are due."""
        if group.state.ledger.changes and self._due(group):
            self._workers.submit(
                ("poll", group), partial(self._check, group), queue=Queue.IMMEDIATE
            )

    def _due(self, group: Group) -> list[Change]:
        now = self._clock.monotonic()
        return [change for change in group.state.ledger.changes if change.next_check <= now]

    def _check(self, group: Group) -> None:
        for due in self._due(group):
            if due.operation:
                self._poll(group, due)
            change = group.state.ledger.find(due)
            if not change or not change.failure:
                continue
            if change.grows:
                self._report_failed_increase(group, change)
            else:
                # If a caller is changing the group, this stays due for the next step.
                with (
                    contextlib.suppress(guards.NotYetError),
                    self._sender.exclusive(group, self._clock.monotonic()),
                ):
                    self._retry(group, change)

    def _poll(self, group: Group, change: Change) -> None:
        # Not `wait`: that is a heavy-weight call, and it would hold a thread for two minutes.
        try:
            operation = self._compute.get_operation(group.state.ref, change.operation)
        except ComputeError as error:
            if error.transient:
                group.check_postponed(change)
            else:
                log.warning("%s: cannot follow an operation (%s)", group.state.ref, error)
                group.outcome_lost(change, may_arrive_late=False)
        else:
            group.operation_read(change, operation)

    def _report_failed_increase(self, group: Group, change: Change) -> None:
        assert change.failure
        group.failure_logged(change)
        if change.kind is Kind.CREATE and change.failure.code in NAMES_REFUSED:
            self._sender.fall_back_to_resize(group)
        log.error(
            "%s: an increase by %d failed after it was accepted (%s: %s); "
            "it shows as failed instances until the autoscaler clears them",
            group.state.ref,
            len(change.names),
            change.failure.code,
            change.failure.message,
        )

    def _retry(self, group: Group, failed: Change) -> None:
        now = self._clock.monotonic()
        deadline = now + _RETRY_SECONDS
        if failed.attempt >= DELETION_ATTEMPTS or now > failed.began + _DELETION_WINDOW:
            self._give_up(group, failed, "it has been tried enough")
            return
        try:
            state = self._sender.read(group, deadline)
            if not (current := state.ledger.find(failed)):
                return  # The read showed its members going after all.
            failed = current
            successor = _successor(state, failed)
            self._fleet.confirm_deletion(state.ref.id, state.provider_ids(successor.names))
        except UnavailableError:
            group.check_postponed(failed)
            return
        except ProviderError as error:
            self._give_up(group, failed, str(error))
            return
        if not successor.names:
            group.deletion_abandoned(failed)
            return
        group.deletion_replanned(failed, successor)
        _log_failure(group, failed, f"trying again, as attempt {successor.attempt}")
        try:
            self._sender.send(group, successor, deadline)
        except ProviderError as error:
            log.debug("%s", error)  # The ledger has it down for another attempt.

    def _give_up(self, group: Group, failed: Change, why: str) -> None:
        group.deletion_abandoned(failed)
        if failed.only_without_vm:  # No node was drained for it, and the autoscaler will ask again.
            _log_failure(group, failed, f"giving up ({why})")
            return
        self._abandoned += 1
        command = f"{group.state.ref.gcloud('delete-instances')} --instances {_names(failed)}"
        _log_failure(group, failed, f"giving up ({why}). If its node is drained, run: {command}")


def _successor(state: GroupState, failed: Change) -> Change:
    """A new deletion of what is left, under the same guards as the first. Raises ProviderError.

    It has a new request id, since the old one would only fetch the old failure.
    """
    ledger = state.ledger.without(failed)
    wanted = failed.unseen & ledger.without_vm if failed.only_without_vm else failed.unseen
    names = tuple(guards.Removal(ledger, state.entry.min).add(wanted).members)
    return Change(
        Kind.DELETE, names, only_without_vm=failed.only_without_vm, attempt=failed.attempt + 1
    )


def _log_failure(group: Group, change: Change, next_step: str) -> None:
    assert change.failure
    log.error(
        "%s: deleting %s failed after it was accepted (%s: %s); %s",
        group.state.ref,
        _names(change),
        change.failure.code,
        change.failure.message,
        next_step,
    )


def _names(change: Change) -> str:
    return ",".join(sorted(change.unseen))
