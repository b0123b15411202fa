"""The life of the scratch MIG, driven by the code that serves the autoscaler.

It orders three members: one by name, one by a resize, and one that it cancels. Deleting a VM is the
slowest part, so the last probes run while the first is going.
"""

import logging
import math
from collections.abc import Iterator, Mapping

from cloudprovider.errors import FailedPreconditionError, ProviderError
from cloudprovider.fleet import Fleet
from cloudprovider.runtime.logs import ProblemLog
from cloudprovider.runtime.workers import Workers
from providers.gce.capacity.accounts import USAGE_LAG
from providers.gce.compute.errors import ComputeError, OutcomeUnknownError
from providers.gce.config.settings import GroupEntry
from providers.gce.groups.changes import LAG, Change, Kind, ReadStamp
from providers.gce.groups.group import Group
from providers.gce.groups.operation_lister import OperationLister
from providers.gce.model import members
from providers.gce.model.marks import SELFTEST
from providers.gce.model.names import GCE_IDS, region_of
from providers.gce.model.resources import Member, Operation
from providers.gce.scaling.deletions import DeletionBatcher
from providers.gce.scaling.sender import Scaler, Sender
from providers.gce.selftest import probes
from providers.gce.selftest.checks import Gap
from providers.gce.selftest.plan import MOST_VMS
from providers.gce.selftest.scratch import TIME_TO_SEND, Scratch
from providers.gce.selftest.watcher import Sent, Watcher

log = logging.getLogger(__name__)

_MARGIN = 3.0  # Seconds beyond the longest lag seen, to believe that a change had no effect.


class _Group(Group):
    """It keeps its latest change, with the operation that the ledger forgets once that ends."""

    sent: Sent
    request_ids: set[str]

    def reason_for(self, change: Change) -> str:
        return SELFTEST

    def change_planned(self, change: Change) -> None:
        self.sent = Sent(change)
        self.request_ids.add(change.request_id)
        super().change_planned(change)

    def change_accepted(self, change: Change, operation: Operation) -> None:
        self.sent = Sent(change, operation)
        super().change_accepted(change, operation)


class Cycle:
    """Its methods are called in their order here, and raise ComputeError or ProviderError."""

    _cancelled: Sent
    _deleted: tuple[str, float]
    """The first VM to be deleted, and when that began."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch, self._report, self._watcher = scratch, scratch.report, Watcher(scratch)
        compute, clock = self._compute, self._clock = scratch.compute, scratch.clock
        fleet, workers = Fleet(clock=clock), Workers(clock=clock)
        lister = OperationLister(compute, ProblemLog(log), clock)
        sender = Sender(compute, lister, workers, clock, dry_run=False)
        self._scaler = Scaler(sender, clock)
        self._deletions = DeletionBatcher(sender, fleet, workers, clock)
        stamp, self._empty = ReadStamp(clock.monotonic()), compute.get_mig(scratch.ref)
        self._report.took("latency", clock.monotonic() - stamp.time)
        entry = GroupEntry.model_construct(mig=scratch.ref, max=MOST_VMS)
        self._group = _Group(self._empty, stamp, entry, GCE_IDS, fleet, clock)
        self._group.request_ids = scratch.request_ids

    def grow_by_name(self) -> None:
        usage, note = self._usage(), self._report.note
        began = self._watcher.follow(self._order(Kind.CREATE))
        self._await_listing()
        mig = self._compute.get_mig(self._scratch.ref)
        note("fingerprint_follows_size", mig.fingerprint != self._empty.fingerprint)
        note("names_are_stateful", bool(mig.tie))
        member = self._await_boot(usage, began)
        note("omit_target_status", not member.target_status)
        note("run_limit", member.run_ends is not None)
        probes.reuse_name(self._scratch, member.name)

    def grow_by_resize(self) -> None:
        self._watcher.follow(self._order(Kind.RESIZE))
        # So that the next step has only one member without a VM to choose.
        self._await_vm()

    def cancel(self) -> Gap | None:
        """At once if it can, since a member is without its VM for seconds only."""
        creation = self._cancelled = self._order(Kind.CREATE)
        if not self._try_to_cancel():
            self._watcher.follow(creation)
            if not self._try_to_cancel():
                self._delete(*creation.change.names)
                return Gap.TOO_QUICK
        self._watcher.follow(self._group.sent)
        return None

    def delete_by_name(self) -> Gap:
        name = self._watcher.wanted[0]
        self._deleted = name, self._delete(name)
        return Gap.NOT_REACHED  # Until `finish` has seen it gone.

    def repeat_request(self) -> None:
        """Once the member that it made has gone, only the request id keeps it from coming back."""
        (name,) = self._cancelled.change.names
        self._await_gone(name)
        is_taken = probes.repeat(self._scratch, *self._cancelled)
        self._wait_out_lag()
        is_back = name in self._scratch.members()
        self._report.note("forgets_request_ids", is_back or (False if is_taken else Gap.UNCLEAR))
        self._watcher.wanted += [name] * is_back

    def delete_again(self) -> None:
        """The one is on its way out or gone, and the other never was."""
        names = self._deleted[0], f"{self._scratch.ref.name}-absent"
        is_taken = probes.delete_absent(self._scratch, names)
        self._wait_out_lag()
        size = self._compute.get_mig(self._scratch.ref).target_size
        if size < len(self._watcher.wanted):
            self._watcher.require_alone()
            self._report.note("skipping_lowers_size", True)
            raise FailedPreconditionError("Compute Engine has deleted a VM of its own choice")
        self._report.note("skipping_lowers_size", False if is_taken else Gap.UNCLEAR)

    def finish(self) -> None:
        name, began = self._deleted
        is_going = name in self._watcher.members()
        began_last = self._delete(last := self._watcher.wanted[-1])
        self._await_gone(name if is_going else last)
        self._report.took(
            "delete_time", self._clock.monotonic() - (began if is_going else began_last)
        )

    def _order(self, kind: Kind) -> Sent:
        self._group.names_refused(retry_at=-math.inf if kind is Kind.CREATE else math.inf)
        self._scaler.increase(self._group, 1, self._send_by())
        if self._group.sent.change.kind is not kind:
            raise FailedPreconditionError(f"{kind.value} was refused")
        return self._group.sent

    def _try_to_cancel(self) -> bool:
        try:
            self._scaler.decrease(self._group, 1, self._send_by())
        except ProviderError as error:
            if isinstance(error.__cause__, OutcomeUnknownError):
                raise
            return False
        return True

    def _delete(self, name: str) -> float:
        provider_id = GCE_IDS.format(self._scratch.ref.project, self._scratch.ref.location, name)
        self._deletions.queue(self._group, [provider_id], self._send_by()).result()
        return self._watcher.follow(self._group.sent)

    def _await_listing(self) -> None:
        """The server takes sizes from the project's list, which may be slower than a read."""
        ref, end = self._scratch.ref, self._clock.monotonic() + LAG
        for now in self._scratch.polls("the list showed the change"):
            migs = (mig for page in self._compute.list_migs(ref.project) for mig in page.migs)
            if any(each.ref == ref and each.target_size for each in migs):
                return
            if now > end:
                self._watcher.require_alone()
                self._report.note("lag", False)
                return

    def _await_gone(self, name: str) -> None:
        self._scratch.until("a VM was gone", lambda: name not in self._watcher.members())

    def _await_vm(self) -> None:
        next(each for each in self._newest("its VM was made") if not members.never_had_vm(each))

    def _newest(self, what: str) -> Iterator[Member]:
        for _ in self._scratch.polls(what):
            member = self._watcher.members()[self._watcher.wanted[-1]]
            if failure := members.failure_of(member):
                raise FailedPreconditionError(f"{failure.code}: {failure.message}")
            yield member

    def _await_boot(self, before: Mapping[str, float], ordered: float) -> Member:
        """And meanwhile for the VM to show in the quotas."""
        self._await_vm()
        made, is_counted, has_booted = self._clock.monotonic(), "INSTANCES" not in before, False
        for member in self._newest("its VM ran"):
            now = self._clock.monotonic()
            if not has_booted and (has_booted := member.status == "RUNNING"):
                self._report.took("boot_time", now - ordered)
            is_counted = is_counted or self._is_counted(before, now - made)
            if has_booted and is_counted:
                break
        return member

    def _is_counted(self, before: Mapping[str, float], seconds: float) -> bool:
        """Or else it is too late."""
        risen = {k: e - before[k] for k, e in self._usage().items() if e > before.get(k, math.inf)}
        if "INSTANCES" in risen:
            self._report.took("usage_lag", seconds)
        elif seconds <= USAGE_LAG:
            return False
        self._report.note("usage_lag", "INSTANCES" in risen)
        # Other VMs may have come meanwhile.
        cpus = [each for each in ("CPUS", "E2_CPUS") if each in risen]
        is_alone = risen.get("INSTANCES") == len(cpus) == 1
        self._report.note("e2_quota", cpus[0] if is_alone else Gap.UNCLEAR)
        return True

    def _usage(self) -> dict[str, float]:
        ref = self._scratch.ref
        try:
            quotas = self._compute.get_quotas(ref.project, region_of(ref.location))
        except ComputeError:
            for name in ("usage_lag", "e2_quota"):
                self._report.note(name, Gap.UNREADABLE)
            return {}
        return {metric: each.usage for metric, each in quotas.items()}

    def _wait_out_lag(self) -> None:
        end = self._clock.monotonic() + 2 * self._report.delays.get("lag", 0) + _MARGIN
        next(now for now in self._scratch.polls("a change had had time to show") if now >= end)

    def _send_by(self) -> float:
        self._scratch.heed()
        return self._clock.monotonic() + TIME_TO_SEND
