"""What a test or an operator can do to the emulator from outside the API: meddle and inspect.

`release_hangs`, `calls`, `hanging` and `skus` come from `Gateway`.
"""

import contextlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from providers.gce.emulator.behaviour import Settings
from providers.gce.emulator.cloud import Cloud
from providers.gce.emulator.faults import Armed, Fault
from providers.gce.emulator.fleet import MigSpec, QuotaSpec, ReservationSpec, StockOut
from providers.gce.emulator.gateway import Gateway
from providers.gce.emulator.group import ManagedGroup
from providers.gce.emulator.instance import Instance, Member, Vm
from providers.gce.emulator.wire import Json
from providers.gce.emulator.world import Change, Deletion


class Controls(Gateway):
    """Safe to use from any thread.

    Methods take a group's name, or `[PROJECT/]LOCATION/NAME` where that is ambiguous. They raise
    LookupError for a group or member that does not exist, and ValueError for a bad value.
    """

    # Faults and switches.

    def add_fault(self, fault: Fault) -> None:
        with self._state():
            self._faults.append(Armed(fault))

    def clear_faults(self) -> None:
        """Spoil no more calls. Those that already hang go on hanging."""
        with self._state():
            self._faults.clear()

    def configure(self, /, **changes: Any) -> None:
        """Set any of the fleet's times, `require_auth`, or behaviour switches."""
        settings = {key: changes.pop(key) for key in Settings.model_fields if key in changes}
        with self._state() as cloud:
            world = cloud.world
            world.settings, world.behaviour = (
                world.settings.updated(**settings),
                world.behaviour.updated(**changes),
            )
            for group in cloud.groups() if changes else ():
                group.touch()

    def set_unreachable(self, zones: Iterable[str]) -> None:
        """Take these zones or regions off the air, and bring all others back."""
        with self._state() as cloud:
            cloud.unreachable = frozenset(zones)

    def expire_tokens(self) -> None:
        with self._state():
            self._identity.expire_tokens()

    # Outside changes. They show at once, unless an earlier change to the group has yet to.

    def add_mig(self, spec: MigSpec | Mapping[str, Any]) -> None:
        with self._state() as cloud:
            cloud.add(spec if isinstance(spec, MigSpec) else MigSpec.model_validate(dict(spec)))

    def delete_mig(self, name: str) -> None:
        with self._state() as cloud:
            cloud.delete(cloud.named(name))

    def update_mig(self, name: str, /, **keys: Any) -> None:
        """Set keys of the group, or clear them with None. A template's key makes a new template."""
        with self._state() as cloud:
            cloud.update(cloud.named(name), keys)

    def resize(self, name: str, size: int) -> None:
        with self._state() as cloud:
            group = cloud.named(name)
            if not 0 <= size <= group.spec.size_limit:
                raise ValueError(f"the size must be from 0 to {group.spec.size_limit}")
            cloud.operations.record(group, "resize")
            with group.change() as when:
                group.resize(size, "outside", when)

    def delete_member(self, name: str, member: str) -> None:
        with self._member(name, member) as (cloud, group, found):
            if not found.deleting:
                cloud.operations.record(group, "deleteInstances")
                with group.change() as when:
                    group.delete_members([found], "outside", when)

    def abandon_member(self, name: str, member: str) -> None:
        """Take a member out of its group, which shrinks by one. Its VM and its Node live on."""
        with self._member(name, member) as (cloud, group, found):
            _require(found.has_vm and not found.deleting, f"{member} has no VM that could live on")
            cloud.operations.record(group, "abandonInstances")
            with group.change() as when:
                group.abandon(found, when)
            cloud.abandoned[group.project, member] = found

    def stop_member(self, name: str, member: str) -> None:
        """Power a member's VM off. It stays in the group, and is not repaired."""
        with self._member(name, member) as (_, group, found):
            _require(found.running, f"{member} is not running")
            found.status = "TERMINATED"
            group.recount(found)
            group.touch()

    def preempt_member(self, name: str, member: str) -> None:
        """Take a spot VM away. Its group brings it back, unless it has a `creation_error`."""
        with self._member(name, member) as (cloud, group, found):
            is_spot = found.template.spec.spot or found.template.spec.preemptible
            _require(found.running and is_spot, f"{member} is not a running spot VM")
            cloud.operations.record_event(group, found, "preempted")
            if group.spec.repairs:
                cloud.operations.record_event(group, found, "repair.recreateInstance")
            group.shut_down(found, recreates=group.spec.repairs)

    def recreate_member(self, name: str, member: str) -> None:
        """Replace a member's VM with a new one of the same name, as a repair does."""
        with self._member(name, member) as (cloud, group, found):
            _require(found.running, f"{member} is not running")
            cloud.operations.record_event(group, found, "repair.recreateInstance")
            group.shut_down(found, recreates=True)

    def end_run(self, name: str, member: str) -> None:
        """Let a flex-start VM reach its run limit now."""
        with self._member(name, member) as (_, group, found):
            has_limit = found.run_ends is not None and not found.deleting
            _require(has_limit, f"{member} is not a flex-start VM")
            group.end_run(found)

    def set_quota(self, /, **keys: Any) -> None:
        """Add or replace a quota. Members that wait for it get their VMs at their next attempt."""
        with self._state() as cloud:
            cloud.supply.set_quota(QuotaSpec.model_validate(keys))

    def set_reservation(self, /, **keys: Any) -> None:
        """Add a reservation, or replace the one of that name and zone."""
        with self._state() as cloud:
            cloud.supply.set_reservation(ReservationSpec.model_validate(keys))

    def delete_reservation(self, name: str) -> None:
        with self._state() as cloud:
            cloud.supply.delete_reservation(name)

    def add_stock_out(self, /, **keys: Any) -> None:
        """New VMs of a series fail, in every group. Those that run are left alone."""
        with self._state() as cloud:
            cloud.world.stock_outs.append(StockOut.model_validate(keys))

    def clear_stock_outs(self) -> None:
        """End them all, the fleet's too. Members that failed try again at once."""
        with self._state() as cloud:
            cloud.world.stock_outs.clear()
            for group in cloud.groups():
                group.retry()

    # Inspection. It gives the truth, including accepted changes that the API does not show yet.

    def migs(self) -> list[str]:
        """The groups' names, sorted. One that is being deleted counts until that is DONE."""
        with self._state() as cloud:
            return sorted(group.spec.name for group in cloud.groups())

    def templates(self) -> dict[str, Json]:
        """Each template by its name, as the API writes it. These too count until they are gone."""
        with self._state() as cloud:
            documents = (template.document for template in cloud.templates.by_path.values())
            return {each["name"]: json.loads(each.text) for each in documents}

    def target_size(self, name: str) -> int:
        with self._state() as cloud:
            return cloud.named(name).sizes().target

    def members(self, name: str) -> list[Member]:
        """The group's members, oldest first."""
        with self._state() as cloud:
            return [member.record() for member in cloud.named(name).members.values()]

    def vms(self) -> list[Vm]:
        with self._state() as cloud:
            return cloud.vms()

    @property
    def revision(self) -> int:
        """A number that rises whenever any group changes."""
        with self._state() as cloud:
            return cloud.world.revision

    @property
    def changes(self) -> list[Change]:
        with self._state() as cloud:
            return list(cloud.world.changes)

    @property
    def deletions(self) -> list[Deletion]:
        with self._state() as cloud:
            return list(cloud.world.deletions)

    @property
    def failed_creations(self) -> Counter[str]:
        """How many members have failed to get a VM so far, by the code of their first error."""
        with self._state() as cloud:
            return cloud.world.failed_creations.copy()

    def describe(self) -> Json:
        """All of the present state, as JSON."""
        with self._state() as cloud:
            return {
                "settings": cloud.world.settings.model_dump() | cloud.world.behaviour.model_dump(),
                "faults": [asdict(armed.fault) for armed in self._faults],
                "unreachable": sorted(cloud.unreachable),
                "calls": dict(self.calls),
                "failed_creations": dict(cloud.world.failed_creations),
                "migs": {
                    group.path: {
                        "target_size": group.sizes().target,
                        "members": [asdict(member.record()) for member in group.members.values()],
                    }
                    for group in cloud.groups()
                },
            }

    @contextlib.contextmanager
    def _member(self, name: str, member: str) -> Iterator[tuple[Cloud, ManagedGroup, Instance]]:
        with self._state() as cloud:
            group = cloud.named(name)
            if member not in group.members:
                raise LookupError(f"{group.spec.name} has no member {member}")
            yield cloud, group, group.members[member]


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise ValueError(f"{otherwise}; choose another member")
