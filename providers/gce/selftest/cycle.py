"""The life of the scratch MIG, driven by the code that serves the autoscaler.

It orders three members: one by name, one by a resize, and one that it cancels. After each change it
watches until reads show that, and then holds the members against those that it has asked for.
"""

import logging
import math
from collections.abc import Callable, Iterator, Mapping

from cloudprovider.errors import FailedPreconditionError
from cloudprovider.fleet import Fleet
from cloudprovider.runtime.logs import ProblemLog
from cloudprovider.runtime.workers import Workers
from providers.gce.capacity.accounts import USAGE_LAG
from providers.gce.compute.errors import ComputeError
from providers.gce.config.settings import GroupEntry
from providers.gce.groups.changes import Change, ReadStamp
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
from providers.gce.selftest.visibility import Look, judge

log = logging.getLogger(__name__)

_MARGIN = 3.0  # Seconds beyond the longest lag seen, to believe that a change had no effect.


class _Group(Group):
    """It keeps its latest change, with the operation that the ledger forgets once that ends."""

    change: Change
    operation: Operation | None

    def reason_for(self, change: Change) -> str:
        return SELFTEST

    def change_planned(self, change: Change) -> None:
        self.change, self.operation = change, None
        super().change_planned(change)

    def change_accepted(self, change: Change, operation: Operation) -> None:
        self.operation = operation
        super().change_accepted(change, operation)


class Cycle:
    """Its methods are called in their order here, and raise ComputeError or ProviderError."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch, self._report = scratch, scratch.report
        compute, clock = self._compute, self._clock = scratch.compute, scratch.clock
        fleet, workers = Fleet(clock=clock), Workers(clock=clock)
        self._lister = OperationLister(compute, ProblemLog(log), clock)
        sender = Sender(compute, self._lister, workers, clock, dry_run=False)
        self._scaler = Scaler(sender, clock)
        self._deletions = DeletionBatcher(sender, fleet, workers, clock)
        stamp, self._empty = ReadStamp(clock.monotonic()), compute.get_mig(scratch.ref)
        self._report.took("latency", clock.monotonic() - stamp.time)
        entry = GroupEntry.model_construct(mig=scratch.ref, max=MOST_VMS)
        self._group = _Group(self._empty, stamp, entry, GCE_IDS, fleet, clock)
        self._wanted: list[str] = []
        """The members that it should have, oldest first."""
        self._cancelled: Change

    def grow_by_name(self) -> None:
        usage, began = self._usage(), self._clock.monotonic()
        self._grow(by_name=True)
        (name,), note = self._wanted, self._report.note
        mig = self._compute.get_mig(self._scratch.ref)
        note("fingerprint_follows_size", mig.fingerprint != self._empty.fingerprint)
        note("names_are_stateful", bool(mig.tie))
        self._await(name, "its VM was made", lambda member: bool(member.status))
        member = self._await_boot(name, usage, began)
        note("omit_target_status", not member.target_status)
        note("run_limit", member.run_ends is not None)
        probes.reuse_name(self._scratch, name)

    def grow_by_resize(self) -> None:
        self._grow(by_name=False)
        # So that the next step has only one member without a VM to choose.
        self._await(self._wanted[-1], "its VM was made", lambda e: not members.never_had_vm(e))

    def cancel(self) -> Gap | None:
        self._grow(by_name=True)
        self._cancelled = self._group.change
        try:
            self._scaler.decrease(self._group, 1, self._send_by())
        except FailedPreconditionError:
            if self._group.change is not self._cancelled:
                raise
            self._delete(self._wanted[-1])  # It had its VM by then.
            return Gap.TOO_QUICK
        self._wanted.remove(self._group.change.names[0])
        self._watch()
        return None

    def delete_by_name(self) -> None:
        began = self._clock.monotonic()
        self._delete(self._wanted[0])
        self._scratch.until(
            "a VM was gone", lambda: self._scratch.members().keys() <= {*self._wanted}
        )
        self._report.took("delete_time", self._clock.monotonic() - began)

    def repeat_request(self) -> None:
        """The member that it made has gone, so only the request id can keep it from coming back."""
        if probes.repeat(self._scratch, self._cancelled):
            self._wait_out_lag()
            is_back = self._cancelled.names[0] in self._scratch.members()
            self._report.note("forgets_request_ids", is_back)
            self._wanted += self._cancelled.names * is_back
        else:
            self._report.note("forgets_request_ids", Gap.UNCLEAR)
        self._compare(self._scratch.members())

    def delete_absent(self) -> None:
        probes.delete_absent(self._scratch, f"{self._scratch.ref.name}-absent")
        self._wait_out_lag()
        has_fallen = self._compute.get_mig(self._scratch.ref).target_size < len(self._wanted)
        self._report.note("skipping_lowers_size", has_fallen)
        if not has_fallen:
            self._compare(self._scratch.members())

    def _grow(self, *, by_name: bool) -> None:
        self._group.names_refused(retry_at=-math.inf if by_name else math.inf)
        self._scaler.increase(self._group, 1, self._send_by())
        self._watch()

    def _delete(self, name: str) -> None:
        provider_ids = self._group.state.provider_ids([name])
        self._deletions.queue(self._group, provider_ids, self._send_by()).result()
        self._wanted.remove(name)
        self._watch()

    def _watch(self) -> None:
        """Until the latest change has ended and shows."""
        change, operation = self._group.change, self._group.operation
        began = self._clock.monotonic()
        looks: list[Look] = []
        try:
            for _ in self._scratch.polls(f"{change.kind.value} showed"):
                if operation and not operation.done:
                    operation = self._compute.get_operation(self._scratch.ref, operation.name)
                    self._group.operation_read(change, operation)
                if operation and operation.error:
                    raise FailedPreconditionError(": ".join(operation.error))
                looks.append(self._look(began, is_done=not operation or operation.done))
                if len(looks) == 1:
                    self._look_for_operation()
                if looks[-1].is_last:
                    break
        finally:
            if operation:  # If its reply was lost, nothing can be timed.
                judge(looks, self._report)
        listed = self._scratch.members()
        self._wanted += sorted(_staying(listed).difference(self._wanted))[: change.grows]
        self._compare(listed)

    def _look(self, began: float = 0, *, is_done: bool = False) -> Look:
        seconds, change = self._clock.monotonic() - began, self._group.change
        mig, staying = self._compute.get_mig(self._scratch.ref), _staying(self._scratch.members())
        if change.grows:
            shown = mig.target_size > len(self._wanted), not staying.issubset(self._wanted)
        else:
            shown = mig.target_size <= len(self._wanted), staying.isdisjoint(change.names)
        return Look(seconds, is_done, mig.stable, *shown)

    def _look_for_operation(self) -> None:
        """As another replica would."""
        ref, change, note = self._scratch.ref, self._group.change, self._report.note
        if (operations := self._lister.near(ref)) is None:
            note("hides_running_operations", Gap.UNREADABLE)
            note("others_can_tell", Gap.UNREADABLE)
            return
        key = ref.name, change.kind.value, change.request_id
        found = next((e for e in operations if (e.mig, e.method, e.request_id) == key), None)
        note("hides_running_operations", Gap.TOO_QUICK if found and found.done else not found)
        note("others_can_tell", bool(found) or self._look().shows)

    def _compare(self, listed: Mapping[str, Member]) -> None:
        staying, wanted = _staying(listed), set(self._wanted)
        self._report.note("only_named", wanted <= staying)
        self._report.note("only_ordered", staying <= wanted)
        if staying != wanted:
            odd = ", ".join(sorted(staying ^ wanted))
            raise FailedPreconditionError(f"a member came or went unasked: {odd}")

    def _await(self, name: str, what: str, is_ready: Callable[[Member], bool]) -> Member:
        return next(member for member in self._follow(name, what) if is_ready(member))

    def _follow(self, name: str, what: str) -> Iterator[Member]:
        for _ in self._scratch.polls(what):
            self._compare(listed := self._scratch.members())
            if failure := members.failure_of(listed[name]):
                raise FailedPreconditionError(f"{failure.code}: {failure.message}")
            yield listed[name]

    def _await_boot(self, name: str, before: Mapping[str, float], ordered: float) -> Member:
        """And meanwhile for the VM to show in the quotas."""
        made, is_counted, has_booted = self._clock.monotonic(), "INSTANCES" not in before, False
        for member in self._follow(name, "its VM ran"):
            now = self._clock.monotonic()
            if not has_booted and (has_booted := member.status == "RUNNING"):
                self._report.took("boot_time", now - ordered)
            is_counted = is_counted or self._is_counted(before, now - made)
            if has_booted and is_counted:
                break
        return member

    def _is_counted(self, before: Mapping[str, float], seconds: float) -> bool:
        risen = {k: e - before[k] for k, e in self._usage().items() if e > before.get(k, math.inf)}
        if "INSTANCES" not in risen and seconds <= USAGE_LAG:
            return False
        self._report.note("usage_lag", "INSTANCES" in risen)
        self._report.took("usage_lag", seconds)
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


def _staying(listed: Mapping[str, Member]) -> set[str]:
    return {name for name, each in listed.items() if not members.is_leaving(each)}
