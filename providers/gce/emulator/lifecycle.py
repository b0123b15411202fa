"""The life of a group's members: failing, queueing, booting, parking and being preempted."""

import abc
import functools
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from providers.gce.emulator.fleet import MigSpec
from providers.gce.emulator.instance import Instance, Stage
from providers.gce.emulator.supply import Consumer, Failure, Supply
from providers.gce.emulator.world import World

_RETRY_SECONDS = 30  # A guess at how often a group tries a failed creation again.
_MOST_ERRORS = 500
_QUEUED_ERROR = Failure("ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS")
PARKED = {"STOPPED": "TERMINATED", "SUSPENDED": "SUSPENDED"}


@dataclass(eq=False)
class Lifecycle(abc.ABC):
    """The half of a group that concerns one member at a time."""

    world: World
    supply: Supply
    spec: MigSpec
    project: str
    scope: str
    zones: tuple[str, ...]
    rendered: dict[str, Any] = field(default_factory=dict, kw_only=True)
    """Replies made from the present state. Emptied by every change."""
    errors: deque[tuple[float, Instance]] = field(default_factory=deque, kw_only=True)
    """The time of each attempt that met an error, and the member as it then was."""
    flaw: Failure | None = field(default=None, kw_only=True)
    """Why its inserted template can give no VM."""

    @abc.abstractmethod
    def end_run(self, member: Instance) -> None:
        """A VM has reached its run limit."""

    def touch(self) -> None:
        self.rendered.clear()
        self.world.revision += 1

    def shut_down(self, member: Instance, *, recreates: bool) -> None:
        """If its VM is made again, it has the same name, with a new id and a new address."""

        def stop(member: Instance) -> None:
            member.status = None if recreates else "TERMINATED"
            self.recount(member)
            if recreates:
                member.id = None
                self._step(
                    self.world.now + self.world.settings.boot_time / 2, self._attempt, member
                )

        member.status, member.run_ends = "STOPPING", None
        member.action = "RECREATING" if recreates else "NONE"
        self._step(self.world.now + self.world.settings.delete_time, stop, member)
        self.touch()

    def recount(self, member: Instance, *, lags: bool = True) -> None:
        """Tell the quotas and reservations that its VM has come, gone, stopped or started."""
        old = member.consumer
        is_on = member.status in ("STAGING", "RUNNING")
        member.consumer = self._consumer(member)._replace(is_on=is_on) if member.has_vm else None
        if member.consumer != old:
            self.supply.exchange(old, member.consumer, lags=lags)

    def _consumer(self, member: Instance) -> Consumer:
        return Consumer(self.project, member.zone, member.template, member.machine_type)

    def _attempt(self, member: Instance) -> None:
        if member.has_vm:
            return
        behaviour = self.world.behaviour
        roams = behaviour.retry_in_another_zone and self.spec.target_shape in ("BALANCED", "ANY")
        if roams and member.error and member.status is None and member.zone in self.zones:
            member.zone = self.zones[(self.zones.index(member.zone) + 1) % len(self.zones)]
        if failure := self._failure(member):
            if member.error in (None, _QUEUED_ERROR):
                self.world.failed_creations[failure.code] += 1
            member.id, member.status, member.error = None, None, failure
            self._note_error(member)
            self._try_again(member, self.world.now + _RETRY_SECONDS)
            return
        member.id = member.id or self.world.new_id()
        if member.queued_until is None:
            member.queued_until = self.world.now + self.spec.queue_time
            if self.spec.queue_time:
                self._step(member.queued_until, self._attempt, member)
        if self.spec.queued or self.world.is_before(member.queued_until):
            member.status, member.error = "PENDING", _QUEUED_ERROR
            self._note_error(member)  # A guess, and the harder case for a client.
            return
        member.status = "STAGING"
        former, member.address = member.address, self.world.new_address()
        self.world.release_address(former)
        member.created = self.world.now
        member.error = member.error if behaviour.errors_linger else None
        self.recount(member)
        self._limit_run(member)
        self._step(self.world.now + self.world.settings.boot_time / 2, self._boot, member)

    def _failure(self, member: Instance) -> Failure | None:
        if self.flaw:
            return self.flaw
        vm = self._consumer(member)
        fails_here = member.zone in (self.spec.failing_zones or [member.zone])
        own = self.spec.creation_error if fails_here else None
        shared = [s.creation_error for s in self.world.stock_outs if s.strikes(vm.zone, vm.spec)]
        for code in filter(None, (own, *shared)):
            is_spared = "RESOURCE_POOL_EXHAUSTED" in code and self.supply.has_place_for(vm)
            if not is_spared:
                return Failure(code)
        return self.supply.refusal(vm)

    def _note_error(self, member: Instance) -> None:
        self.errors.append((self.world.now, replace(member)))
        if len(self.errors) > _MOST_ERRORS:
            self.errors.popleft()

    def _try_again(self, member: Instance, when: float) -> None:
        if not self.world.is_before(member.next_attempt):
            member.next_attempt = when
            self._step(when, self._attempt, member)

    def _limit_run(self, member: Instance) -> None:
        if member.template.has_run_limit:
            member.run_ends = self.world.now + member.template.spec.max_run_duration
            self._step(member.run_ends, self.end_run, member)

    def _boot(self, member: Instance) -> None:
        member.status, member.action = "RUNNING", "NONE"
        self.recount(member)
        self._start_node(member)
        if member.standby:
            member.action = "STOPPING" if member.standby == "STOPPED" else "SUSPENDING"
            self._step(self.world.now + self.spec.standby_delay, self._park, member)

    def _start_node(self, member: Instance) -> None:
        node = member.node
        delays: dict[Stage, float] = {
            "ready": node.not_ready_time,
            "gpu_driver": node.not_ready_time + node.gpu_driver_time,
            "initialized": node.uninitialized_time,
        }

        def reach(stage: Stage, member: Instance) -> None:
            member.awaited -= {stage}

        member.awaited = frozenset(stage for stage, delay in delays.items() if delay)
        for stage in member.awaited:
            self._step(self.world.now + delays[stage], functools.partial(reach, stage), member)

    def _park(self, member: Instance) -> None:
        assert member.standby is not None
        member.status, member.action = PARKED[member.standby], "NONE"
        self.recount(member)

    def _step(self, when: float, step: Callable[[Instance], None], member: Instance) -> None:
        """Schedule the next step in a member's life, which its deletion calls off."""
        self._at(when, lambda: None if member.deleting else step(member))

    def _at(self, when: float, event: Callable[[], object]) -> None:
        def happen() -> None:
            event()
            self.touch()

        self.world.at(when, happen)
