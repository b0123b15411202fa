"""Carries out an increase or a decrease: a fresh read, the guards, and then the change."""

from collections.abc import Callable
from typing import TypeVar

from cloudprovider.runtime.clock import Clock
from providers.gce.groups.changes import Change
from providers.gce.groups.group import Group
from providers.gce.groups.state import GroupState
from providers.gce.scaling import guards
from providers.gce.scaling.sender import PAUSE, NamesRefusedError, Sender

_T = TypeVar("_T")


class Scaler:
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
