"""Follows each change until reads show it, and holds the members against the orders."""

from collections.abc import Mapping
from typing import NamedTuple

from cloudprovider.errors import FailedPreconditionError
from providers.gce.groups.changes import LAG, Change
from providers.gce.model.members import is_leaving
from providers.gce.model.resources import Member, Operation
from providers.gce.selftest.checks import Gap
from providers.gce.selftest.plan import RUN_LIMIT
from providers.gce.selftest.scratch import Scratch
from providers.gce.selftest.visibility import Look, judge, start_of


class Sent(NamedTuple):
    change: Change
    operation: Operation | None = None
    """None if the reply was lost."""


class Watcher:
    """Raises ComputeError or ProviderError."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch, self._note = scratch, scratch.report.note
        self._compute, self._clock, self._ref = scratch.compute, scratch.clock, scratch.ref
        self._began = scratch.clock.now()
        self._staying: set[str] = set()
        self.wanted: list[str] = []
        """The members that the MIG should have, oldest first."""

    def follow(self, sent: Sent) -> float:
        """Returns the time at which Compute Engine began to carry the change out."""
        (change, operation), began = sent, self._clock.monotonic()
        self.wanted = [name for name in self.wanted if name not in change.names]
        looks: list[Look] = []
        try:
            for _ in self._scratch.polls(f"{change.kind.value} showed"):
                if operation and not operation.done:
                    operation = self._compute.get_operation(self._ref, operation.name)
                if operation and (operation.error or operation.skipped):
                    looks = []  # It was never going to show.
                    why = operation.error or ("SKIPPED", "it was passed over with a warning")
                    raise FailedPreconditionError(": ".join(why))
                looks.append(self._look(change, is_done=not operation or operation.done))
                if operation and len(looks) == 1:
                    self._look_for(change, operation)
                if looks[-1].is_last:
                    break
        finally:
            if looks and not looks[-1].is_last:
                self.require_alone()
            if operation:
                judge(began, looks, self._scratch.report)
        self.wanted += sorted(self._staying.difference(self.wanted))[: change.grows]
        self.members()
        return start_of(began, looks)

    def members(self) -> Mapping[str, Member]:
        """It raises unless they are the wanted ones, and any that are leaving."""
        wanted, end, is_first = set(self.wanted), self._clock.monotonic() + LAG, True
        for now in self._scratch.polls("the members were as ordered"):
            listed = self._scratch.members()
            if (staying := _staying(listed)) == wanted or now > end:
                break
            is_first = False
        if not is_first:
            self.require_alone()
        self._note("only_named", wanted <= staying)
        self._note("only_ordered", staying <= wanted)
        if odd := sorted(staying ^ wanted):
            raise FailedPreconditionError(f"a member came or went unasked: {', '.join(odd)}")
        self._note("reads_advance", is_first)
        return listed

    def _look(self, change: Change, *, is_done: bool = False) -> Look:
        time, mig = self._clock.monotonic(), self._compute.get_mig(self._ref)
        staying = self._staying = _staying(self._scratch.members())
        if change.grows:
            shown = mig.target_size > len(self.wanted), not staying.issubset(self.wanted)
        else:
            shown = mig.target_size <= len(self.wanted), staying.isdisjoint(change.names)
        return Look(time, is_done, mig.stable, *shown)

    def _look_for(self, change: Change, operation: Operation) -> None:
        """As another replica would."""
        found = next((each for each in self._operations() if each.name == operation.name), None)
        self._note("hides_running_operations", Gap.TOO_QUICK if found and found.done else not found)
        self._note("others_can_tell", bool(found) or self._look(change).shows)
        if found:
            fields = found.method, found.request_id
            self._note("operation_fields", fields == (change.kind.value, change.request_id))

    def require_alone(self) -> None:
        """Compute Engine is not to blame for what a person or a VM's run limit has done."""
        if (self._clock.now() - self._began).total_seconds() > RUN_LIMIT:
            raise FailedPreconditionError("this machine slept, and the VMs' time ran out")
        changes = (each for each in self._operations() if each.method != "insert")
        if any(each.request_id not in self._scratch.request_ids for each in changes):
            raise FailedPreconditionError("someone else has changed the scratch MIG")

    def _operations(self) -> list[Operation]:
        listed = self._compute.list_operations(self._ref, RUN_LIMIT)
        return [each for each in listed if each.mig == self._ref.name]


def _staying(listed: Mapping[str, Member]) -> set[str]:
    return {name for name, each in listed.items() if not is_leaving(each)}
