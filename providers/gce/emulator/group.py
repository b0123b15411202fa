"""One managed instance group: its members, and how they come and go over time.

A group has two faces. `members` is the truth, which a change alters the moment it is accepted.
`listed` and `shown` are what the API reports, and they catch up at the times in the change's
`Schedule`. Changes are validated against the truth, so a client that acts on a stale read meets
the same trouble as it would in production.

The group also chooses for itself whom to wake, whom to delete and how to rebalance. These are the
ways in which a careless client loses a VM that it never named.
"""

import contextlib
import itertools
import re
import string
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from providers.gce.emulator.instance import Instance, Standby
from providers.gce.emulator.lifecycle import PARKED, Lifecycle
from providers.gce.emulator.templates import Template
from providers.gce.emulator.values import NUMBERED, region_of
from providers.gce.emulator.wire import Json, not_ready
from providers.gce.emulator.world import Cause, Deletion

_DAY = 86_400


class Sizes(NamedTuple):
    target: int
    stopped: int
    suspended: int


class Schedule(NamedTuple):
    """When the work on a change starts, and when the member list shows it."""

    start: float
    listed: float


@dataclass(eq=False)
class ManagedGroup(Lifecycle):
    template: Template
    canary: Template | None
    members: dict[str, Instance] = field(default_factory=dict)
    listed: dict[str, Instance] = field(default_factory=dict)
    shown: Sizes = field(default_factory=lambda: Sizes(0, 0, 0))
    exists: bool = True
    edits: int = 0
    unfinished: int = 0
    """Accepted changes that are not both DONE and fully shown."""
    busy_until: float = float("-inf")
    is_inserted: bool = False
    """It came through the API, not from the fleet or a control."""
    echoed: Json = field(default_factory=dict)
    """Fields of its insert that it shows, and that have no effect."""
    shown_at: float = float("-inf")
    ready_at: float = float("-inf")
    """When its insert is DONE. Never, once its deletion has been accepted."""
    _sizes_due: float = float("-inf")
    _list_due: float = float("-inf")

    def __post_init__(self) -> None:
        self.id, self.created = self.world.new_id(), self.world.now
        self._populate()

    @property
    def path(self) -> str:
        return f"projects/{self.project}/{self.scope}/instanceGroupManagers/{self.spec.name}"

    @property
    def instance_group(self) -> str:
        return f"projects/{self.project}/{self.scope}/instanceGroups/{self.spec.name}"

    @property
    def regional_home(self) -> str:
        return f"projects/{self.project}/regions/{region_of(self.zones[0])}"

    @property
    def backend_service(self) -> str | None:
        """The path of the one that names its instance group."""
        spec = self.spec
        home = f"projects/{self.project}/global"
        home = self.regional_home if spec.regional_backend_service else home
        return spec.backend_service and f"{home}/backendServices/{spec.backend_service}"

    @property
    def is_shown(self) -> bool:
        return not self.world.is_before(self.shown_at)

    def require_ready(self) -> None:
        if self.world.is_before(self.ready_at):
            raise not_ready(self.path)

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

    def add(self, names: list[str | None], when: Schedule, standby: Standby | None = None) -> None:
        """Add members. The group names those that are None."""
        added = self._admit(names, standby)
        self._at(when.listed, lambda: self.listed.update({m.name: m for m in added}))
        for member in added:
            self._step(when.start + self.world.settings.boot_time / 2, self._attempt, member)

    def resize(self, size: int, cause: Cause, when: Schedule) -> None:
        active = self.active()
        if size > len(active):
            self._grow(size - len(active), when)
        else:
            for victim in self._victims(active, len(active) - size):
                self.remove(victim, cause, when)

    def delete_members(self, members: list[Instance], cause: Cause, when: Schedule) -> None:
        for member in members:
            self.remove(member, cause, when)
        if members and self.spec.redistributes and self.spec.target_shape != "ANY_SINGLE_ZONE":
            self._redistribute(when)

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
            self.world.release_address(member.address)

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

    def end_run(self, member: Instance) -> None:
        if member.name not in self.members:  # It has been abandoned.
            return
        with self.change() as when:
            self.remove(member, "run_limit", when)
            if not self.world.behaviour.run_limit_lowers_size:
                self.add([None], when)

    def _populate(self) -> None:
        """Give a new group its first members, as if they had booted a day ago."""
        pools: dict[Standby | None, int] = {
            None: self.spec.size,
            "STOPPED": self.spec.stopped,
            "SUSPENDED": self.spec.suspended,
        }
        for standby, count in pools.items():
            for member in self._admit([None] * count, standby):
                member.id, member.action = self.world.new_id(), "NONE"
                member.status = PARKED[standby] if standby else "RUNNING"
                member.address, member.created = self.world.new_address(), self.world.now - _DAY
                self.listed[member.name] = member
                self.recount(member, lags=False)
                self._limit_run(member)
        self.shown = self.sizes()
        self.touch()

    def _grow(self, count: int, when: Schedule) -> None:
        pool = []
        if self.spec.standby_mode == "SCALE_OUT_POOL":
            parked = [m for m in self.members.values() if m.action == "NONE" and not m.deleting]
            pool = [m for kind in ("SUSPENDED", "STOPPED") for m in parked if m.standby == kind][
                :count
            ]
        for member in pool:
            self.add([None], when, member.standby)
            self._wake(member, when)
        self.add([None] * (count - len(pool)), when)

    def _wake(self, member: Instance, when: Schedule) -> None:
        """Put a standby member to work."""
        action = "RESUMING" if member.standby == "SUSPENDED" else "STARTING"
        member.standby, member.action = None, action
        self._step(when.start + self.world.settings.boot_time / 2, self._boot, member)

    def _victims(self, active: list[Instance], count: int) -> list[Instance]:
        """Zone balance and template version outweigh health, so a working VM can be chosen."""
        current = (self.template, self.canary)
        self.world.random.shuffle(active)
        by_zone: dict[str, list[Instance]] = {}
        for member in sorted(active, key=lambda m: (m.template not in current, not m.running)):
            by_zone.setdefault(member.zone, []).append(member)
        return [max(by_zone.values(), key=len).pop() for _ in range(count)]

    def _redistribute(self, when: Schedule) -> None:
        while True:
            active = self.active()
            load = Counter(member.zone for member in active)
            if max(load.values(), default=0) - min(load[zone] for zone in self.zones) <= 1:
                return
            self.remove(self._victims(active, 1)[0], "redistribution", when)
            self.add([None], when)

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
