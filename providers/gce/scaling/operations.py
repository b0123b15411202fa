"""Sees a change through after its call has been answered."""

import contextlib
import logging
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

from cloudprovider.errors import ProviderError, UnavailableError
from cloudprovider.fleet import Fleet
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.workers import Queue, Workers
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import ComputeError
from providers.gce.groups.changes import Change, Kind
from providers.gce.groups.group import Group
from providers.gce.groups.operation_lister import OperationLister
from providers.gce.groups.state import GroupState
from providers.gce.model.members import is_leaving
from providers.gce.model.resources import Operation
from providers.gce.scaling import guards
from providers.gce.scaling.sender import NAMES_REFUSED, Sender

log = logging.getLogger(__name__)

_LOOK_EVERY = 5.0  # As often as MIGs are listed.
_LIST_EVERY = 30.0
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
        self.abandoned_deletions = 0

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
        self.abandoned_deletions += 1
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


@dataclass(slots=True)
class _Location:
    is_wanted: bool = True
    """At the start, and whenever one of its MIGs has been changing. An idle one costs no call."""
    listed_at: float = -math.inf
    logged: set[str] = field(default_factory=set)


class ForeignDeletions:
    """Logs a deletion that failed after someone else, or this server before a restart, had sent it.

    Its node has been drained and its VM is still billed, and whoever sent it may no longer be there
    to say so. It is not tried again, since an operation does not name the VMs. The autoscaler asks
    again once it finds the node unneeded.
    """

    def __init__(self, lister: OperationLister, workers: Workers, clock: Clock) -> None:
        self._lister = lister
        self._workers = workers
        self._clock = clock
        self._looked_at = -math.inf
        self._locations: dict[tuple[str, str], _Location] = {}

    def step(self, groups: Iterable[Group]) -> None:
        now = self._clock.monotonic()
        if now < self._looked_at + _LOOK_EVERY:
            return
        self._looked_at = now
        by_location: dict[tuple[str, str], list[Group]] = {}
        for group in groups:
            ref = group.state.ref
            by_location.setdefault((ref.project, ref.location), []).append(group)
        self._locations = {key: self._locations.get(key) or _Location() for key in by_location}
        for key, location in self._locations.items():
            location.is_wanted |= not all(e.state.ledger.mig.stable for e in by_location[key])
            if location.is_wanted and now >= location.listed_at + _LIST_EVERY:
                location.listed_at, location.is_wanted = now, False
                job = partial(self._check, location, by_location[key])
                self._workers.submit(("operations", key), job)

    def _check(self, location: _Location, groups: list[Group]) -> None:
        operations = self._lister.near(groups[0].state.ref)
        if operations is None:
            location.is_wanted = True
            return
        states = {group.state.ref.name: group.state for group in groups}
        location.logged &= {each.name for each in operations}
        for each in operations:
            if each.mig not in states or each.method != Kind.DELETE.value:
                continue
            state = states[each.mig]
            if each.request_id in state.ledger.accepted or each.name in location.logged:
                continue
            if why := _failure(each, state):
                location.logged.add(each.name)
                log.error(
                    "%s: a deletion from elsewhere, or from before a restart, failed after it was "
                    "accepted (%s), so a drained VM may still run. See: "
                    "gcloud compute operations describe %s %s",
                    state.ref,
                    why,
                    each.name,
                    state.ref.gcloud_place,
                )


def _failure(operation: Operation, state: GroupState) -> str:
    if operation.error:
        return ": ".join(operation.error)
    # Passing over a member that had already gone is no failure.
    members = state.ledger.members
    staying = sorted(n for n in operation.skipped if n in members and not is_leaving(members[n]))
    return f"it passed over {', '.join(staying)}" if staying else ""
