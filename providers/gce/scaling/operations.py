"""Sees a change through after its call has been answered."""

import logging

from cloudprovider.errors import ProviderError, UnavailableError
from cloudprovider.runtime.clock import Clock
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import ComputeError
from providers.gce.groups.group import Group
from providers.gce.groups.ledger import Change, Kind
from providers.gce.scaling import guards
from providers.gce.scaling.scaler import NAMES_REFUSED, Scaler

log = logging.getLogger(__name__)

DELETION_ATTEMPTS = 4
_DELETION_WINDOW = 300.0  # Later than this, the node may be back in service.
_RETRY_SECONDS = 5.0  # The autoscaler's own changes to the group wait meanwhile.


class Follower:
    def __init__(self, compute: Compute, scaler: Scaler, clock: Clock) -> None:
        self.abandoned = 0
        self._compute = compute
        self._scaler = scaler
        self._clock = clock

    def is_needed(self, group: Group) -> bool:
        now = self._clock.monotonic()
        return any(change.next_look <= now for change in tuple(group.ledger.changes))

    def follow(self, group: Group) -> None:
        """Poll the operations that are due, report failures, and retry failed deletions."""
        for change in tuple(group.ledger.changes):
            if change.next_look > self._clock.monotonic():
                continue
            if change.operation:
                self._poll(group, change)
            if not change.failure:
                continue
            if change.grows:
                self._report_failed_increase(group, change)
            else:
                self._retry(group, change)

    def _poll(self, group: Group, change: Change) -> None:
        # Not `wait`: that is a heavy-weight call, and it would hold a thread for two minutes.
        try:
            operation = self._compute.get_operation(group.ref, change.operation)
        except ComputeError as error:
            with group.editing() as ledger:
                if error.transient:
                    ledger.look_later(change, self._clock.monotonic())
                else:
                    log.warning("%s: cannot follow an operation (%s)", group.ref, error)
                    ledger.doubt(change, self._clock.monotonic(), may_arrive_late=False)
        else:
            with group.editing() as ledger:
                ledger.conclude(change, operation, self._clock.monotonic())
                group.needs_members |= operation.done

    def _report_failed_increase(self, group: Group, change: Change) -> None:
        assert change.failure
        change.next_look = float("inf")
        if change.kind is Kind.CREATE and change.failure.code in NAMES_REFUSED:
            self._scaler.avoid_names(group)
        log.error(
            "%s: an increase by %d failed after it was accepted (%s: %s); "
            "it shows as failed instances until the autoscaler clears them",
            group.ref,
            len(change.names),
            change.failure.code,
            change.failure.message,
        )

    def _retry(self, group: Group, failed: Change) -> None:
        now = self._clock.monotonic()
        deadline = now + _RETRY_SECONDS
        with group.turn(0) as granted:
            if not granted:
                return
            if failed.attempt >= DELETION_ATTEMPTS or now > failed.began + _DELETION_WINDOW:
                self._give_up(group, failed, "it has been tried enough")
                return
            try:
                self._scaler.read(group, deadline)
                change = self._successor(group, failed)
            except UnavailableError:
                group.ledger.look_later(failed, self._clock.monotonic())
                return
            except ProviderError as error:
                self._give_up(group, failed, str(error))
                return
            if change:
                _log_failure(group, failed, f"trying again, as attempt {change.attempt}")
                try:
                    self._scaler.send(group, change, deadline)
                except ProviderError as error:
                    log.debug("%s", error)  # The ledger has it down for another attempt.

    def _successor(self, group: Group, failed: Change) -> Change | None:
        """Replace a failed deletion with a new one, under the same guards as the first."""
        with group.editing() as ledger:
            if failed not in ledger.changes:
                return None  # The read showed its members going after all.
            ledger.drop(failed)
            wanted = failed.unseen & ledger.unborn() if failed.only_unborn else failed.unseen
            try:
                names = guards.removal(ledger, sorted(wanted), group.entry.min).members
            except ProviderError:
                ledger.begin(failed, failed.began)
                raise
            if not names:
                return None
            # It needs a new request id: the old one would only fetch the old failure.
            change = Change(Kind.DELETE, names, only_unborn=failed.only_unborn)
            change.shown = change.acknowledged = True
            change.attempt = failed.attempt + 1
            ledger.begin(change, failed.began)
            return change

    def _give_up(self, group: Group, failed: Change, why: str) -> None:
        with group.editing() as ledger:
            ledger.drop(failed)
            group.needs_members = True
        if failed.only_unborn:  # No node was drained for it, and the autoscaler will ask again.
            _log_failure(group, failed, f"giving up ({why})")
            return
        self.abandoned += 1
        command = f"{group.ref.gcloud('delete-instances')} --instances {_names(failed)}"
        _log_failure(group, failed, f"giving up ({why}). If its node is drained, run: {command}")


def _log_failure(group: Group, change: Change, next_step: str) -> None:
    assert change.failure
    log.error(
        "%s: deleting %s failed after it was accepted (%s: %s); %s",
        group.ref,
        _names(change),
        change.failure.code,
        change.failure.message,
        next_step,
    )


def _names(change: Change) -> str:
    return ",".join(sorted(change.unseen))
