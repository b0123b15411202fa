"""One managed instance group: its members, and how they come and go over time.

A group has two faces. `members` is the truth, which a change alters the moment it is accepted.
`listed` and `shown` are what the API reports, and they catch up at the times in the change's
`Schedule`. Changes are validated against the truth, so a client that acts on a stale read meets
the same trouble as it would in production.
"""

import contextlib
import functools
import itertools
import re
import string
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from providers.gce.emulator.fleet import MigSpec
from providers.gce.emulator.instance import Instance, Standby
from providers.gce.emulator.records import Cause, Deletion, Stage
from providers.gce.emulator.supply import Consumer, Failure, Supply
from providers.gce.emulator.templates import Template
from providers.gce.emulator.values import NUMBERED
from providers.gce.emulator.world import World

_RETRY_SECONDS = 30  # A guess at how often a group tries a failed creation again.
_QUEUED_ERROR = Failure("ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS")
_PARKED = {"STOPPED": "TERMINATED", "SUSPENDED": "SUSPENDED"}


class Sizes(NamedTuple):
    target: int
    stopped: int
    suspended: int


class Schedule(NamedTuple):
    """When the work on a change starts, and when the member list shows it."""

    start: float
    listed: float


@dataclass(eq=False)
class Group:
    world: World
    supply: Supply
    spec: MigSpec
    project: str
    scope: str
    zones: tuple[str, ...]
    template: Template
    canary: Template | None
    id: str
    created: float
    members: dict[str, Instance] = field(default_factory=dict)
    listed: dict[str, Instance] = field(default_factory=dict)
    shown: Sizes = field(default_factory=lambda: Sizes(0, 0, 0))
    exists: bool = True
    edits: int = 0
    unfinished: int = 0
    """Accepted changes that are not both DONE and fully shown."""
    busy_until: float = float("-inf")
    rendered: dict[str, Any] = field(default_factory=dict)
    """Replies made from the present state. Emptied by every change."""
    _sizes_due: float = float("-inf")
    _list_due: float = float("-inf")

    @property
    def path(self) -> str:
        return f"projects/{self.project}/{self.scope}/instanceGroupManagers/{self.spec.name}"

    @property
    def base_name(self) -> str:
        return self.spec.base_instance_name or self.spec.name[:58]

    def active(self) -> list[Instance]:
        """The members that targetSize counts."""
        return [m for m in self.members.values() if not m.deleting and not m.standby]

    def sizes(self) -> Sizes:
        counts = Counter(m.standby for m in self.members.values() if not m.deleting)
        return Sizes(counts[None], counts["STOPPED"], counts["SUSPENDED"])

    def canary_size(self, total: int) -> int:
        canary = self.spec.canary
        if canary is None:
            return 0
        return min(total, canary.size if canary.percent is None else total * canary.percent // 100)

    def has_url(self, member: Instance) -> bool:
        if member.status == "PENDING":
            return False
        return member.has_vm or not self.spec.region or self.world.behaviour.url_before_vm

    def touch(self) -> None:
        self.rendered.clear()
        self.world.revision += 1

    @contextlib.contextmanager
    def change(self, done: float | None = None) -> Iterator[Schedule]:
        """Frame a change whose operation ends at `done`, or without that an outside change.

        Changes show in the order they were accepted, even if the switches move in between.
        """
        now, behaviour = self.world.now, self.world.behaviour
        start = sizes_due = list_due = now
        if done is not None:
            start = now if behaviour.visibility == "accepted" else done
            sizes_due = start + (behaviour.lag if behaviour.visibility == "after" else 0)
            list_due = sizes_due + (behaviour.lag if behaviour.members_lag else 0)
            self.busy_until = max(self.busy_until, done)
        self._sizes_due = max(self._sizes_due, sizes_due)
        self._list_due = max(self._list_due, list_due)
        yield Schedule(start, self._list_due)
        sizes = self.sizes()

        def show() -> None:
            self.shown = sizes

        def finish() -> None:
            self.unfinished -= 1

        self.unfinished += 1
        self._at(self._sizes_due, show)
        self._at(max(self._list_due, now if done is None else done), finish)
        self.touch()

    def populate(self) -> None:
        """Give a new group its first members, already booted."""
        pools: dict[Standby | None, int] = {
            None: self.spec.size,
            "STOPPED": self.spec.stopped,
            "SUSPENDED": self.spec.suspended,
        }
        for standby, count in pools.items():
            for member in self._admit([None] * count, standby):
                member.id, member.action = self.world.new_id(), "NONE"
                member.status = _PARKED[standby] if standby else "RUNNING"
                self.listed[member.name] = member
                self.recount(member, lags=False)
                self._limit_run(member)
        self.shown = self.sizes()
        self.touch()

    def add(self, names: list[str | None], when: Schedule, standby: Standby | None = None) -> None:
        """Add members. The group names those that are None."""
        added = self._admit(names, standby)
        self._at(when.listed, lambda: self.listed.update({m.name: m for m in added}))
        for member in added:
            self._step(when.start + self.world.settings.boot_time / 2, self._attempt, member)

    def wake(self, member: Instance, when: Schedule) -> None:
        """Put a standby member to work."""
        action = "RESUMING" if member.standby == "SUSPENDED" else "STARTING"
        member.standby, member.action = None, action
        self._step(when.start + self.world.settings.boot_time / 2, self._boot, member)

    def remove(self, member: Instance, cause: Cause, when: Schedule) -> None:
        log = self.world.deletions
        serial = log[-1].serial + 1 if log else 1
        log.append(Deletion(serial, self.spec.name, member.name, member.has_vm, cause))
        member.deleting = True
        gone = when.start + (self.world.settings.delete_time if member.has_vm else 0)

        def show() -> None:
            member.shown_deleting = True

        def go() -> None:
            self.members.pop(member.name, None)
            self.supply.exchange(member.consumer, None)

        def unlist() -> None:
            self.listed.pop(member.name, None)
            self.world.vm_names.discard((self.project, member.name))

        self._at(when.listed, show)
        self._at(gone, go)
        self._at(max(gone, when.listed), unlist)

    def abandon(self, member: Instance, when: Schedule) -> None:
        """Let a member go. Its VM lives on, and keeps its name taken."""
        del self.members[member.name]
        self._at(when.listed, lambda: self.listed.pop(member.name, None))

    def retry(self) -> None:
        """Try again to create the members that have failed or are queued."""
        for member in self.members.values():
            if member.error and not member.has_vm:
                self._step(self.world.now, self._attempt, member)

    def preempt(self, member: Instance) -> None:
        """Its VM shuts down. A group that repairs then makes it again, under the same name."""

        def stop(member: Instance) -> None:
            member.status = None if self.spec.repairs else "TERMINATED"
            self.recount(member)
            if self.spec.repairs:
                member.id = None
                self._step(
                    self.world.now + self.world.settings.boot_time / 2, self._attempt, member
                )

        member.status, member.run_ends = "STOPPING", None
        member.action = "RECREATING" if self.spec.repairs else "NONE"
        self._step(self.world.now + self.world.settings.delete_time, stop, member)
        self.touch()

    def end_run(self, member: Instance) -> None:
        """A flex-start VM has reached its run limit."""
        if member.name not in self.members:
            return
        with self.change() as when:
            self.remove(member, "run_limit", when)
            if not self.world.behaviour.run_limit_lowers_size:
                self.add([None], when)

    def recount(self, member: Instance, *, lags: bool = True) -> None:
        """Tell the quotas and reservations that its VM has come, gone, stopped or started."""
        old = member.consumer
        is_on = member.status in ("STAGING", "RUNNING")
        member.consumer = self._consumer(member)._replace(is_on=is_on) if member.has_vm else None
        if member.consumer != old:
            self.supply.exchange(old, member.consumer, lags=lags)

    def _consumer(self, member: Instance) -> Consumer:
        return Consumer(self.project, member.zone, member.template, member.machine_type)

    def _admit(self, names: list[str | None], standby: Standby | None) -> list[Instance]:
        peers = [m for m in self.members.values() if not m.deleting and m.standby == standby]
        single = self.spec.target_shape == "ANY_SINGLE_ZONE"
        load = Counter(member.zone for member in peers)
        canaries = self.canary_size(len(peers) + len(names))
        canaries -= sum(member.template is self.canary for member in peers)
        node = self.spec.node.over(self.world.node_defaults)
        metadata = self.spec.all_instances_metadata
        fresh_names, added = self._fresh_names(), []
        for index, given in enumerate(names):
            zone = self.zones[0] if single else min(self.zones, key=load.__getitem__)
            load[zone] += 1
            template = self.canary if self.canary and index < canaries else self.template
            machine_type = (*self.spec.instance_flexibility, template.spec.machine_type)[0]
            name = given or next(fresh_names)
            self.world.vm_names.add((self.project, name))
            self.members[name] = Instance(
                name, zone, template, machine_type, node, metadata, bool(given), standby
            )
            added.append(self.members[name])
        return added

    def _fresh_names(self) -> Iterator[str]:
        numbered = re.fullmatch(NUMBERED, self.base_name)
        for number in itertools.count(int(numbered[3] or 1) if numbered else 0):
            if numbered:
                name = f"{numbered[1]}-{number:0{len(numbered[2])}}"
            else:
                suffix = self.world.random.choices(string.ascii_lowercase + string.digits, k=4)
                name = f"{self.base_name}-{''.join(suffix)}"
            if (self.project, name) not in self.world.vm_names:
                yield name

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
            if roams or failure.message:  # Otherwise a retry changes nothing that can be seen.
                self._try_again(member, self.world.now + _RETRY_SECONDS)
            return
        member.id = member.id or self.world.new_id()
        if member.queued_until is None:
            member.queued_until = self.world.now + self.spec.queue_time
            if self.spec.queue_time:
                self._step(member.queued_until, self._attempt, member)
        if self.spec.queued or self.world.is_before(member.queued_until):
            member.status, member.error = "PENDING", _QUEUED_ERROR
            return
        member.status = "STAGING"
        member.error = member.error if behaviour.errors_linger else None
        self.recount(member)
        self._limit_run(member)
        self._step(self.world.now + self.world.settings.boot_time / 2, self._boot, member)

    def _failure(self, member: Instance) -> Failure | None:
        code, vm = self.spec.creation_error, self._consumer(member)
        if code and member.zone in (self.spec.failing_zones or [member.zone]):
            is_spared = "RESOURCE_POOL_EXHAUSTED" in code and self.supply.has_place_for(vm)
            if not is_spared:
                return Failure(code)
        return self.supply.refusal(vm)

    def _try_again(self, member: Instance, when: float) -> None:
        if not self.world.is_before(member.next_attempt):
            member.next_attempt = when
            self._step(when, self._attempt, member)

    def _limit_run(self, member: Instance) -> None:
        if member.template.spec.flex_start:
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
        member.status, member.action = _PARKED[member.standby], "NONE"
        self.recount(member)

    def _step(self, when: float, step: Callable[[Instance], None], member: Instance) -> None:
        """Schedule the next step in a member's life, which its deletion calls off."""
        self._at(when, lambda: None if member.deleting else step(member))

    def _at(self, when: float, event: Callable[[], object]) -> None:
        def happen() -> None:
            event()
            self.touch()

        self.world.at(when, happen)
