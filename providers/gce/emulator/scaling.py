"""The choices that a group makes for itself: whom to wake, whom to delete, how to rebalance.

These are the ways in which a careless client loses a VM that it never named.
"""

from collections import Counter

from providers.gce.emulator.group import Group, Schedule
from providers.gce.emulator.instance import Instance
from providers.gce.emulator.records import Cause


def resize(group: Group, size: int, cause: Cause, when: Schedule) -> None:
    active = group.active()
    if size > len(active):
        _grow(group, size - len(active), when)
    else:
        for victim in _victims(group, active, len(active) - size):
            group.remove(victim, cause, when)


def delete(group: Group, members: list[Instance], cause: Cause, when: Schedule) -> None:
    for member in members:
        group.remove(member, cause, when)
    if members and group.spec.redistributes and group.spec.target_shape != "ANY_SINGLE_ZONE":
        _redistribute(group, when)


def _grow(group: Group, count: int, when: Schedule) -> None:
    pool = []
    if group.spec.standby_mode == "SCALE_OUT_POOL":
        parked = [m for m in group.members.values() if m.action == "NONE" and not m.deleting]
        pool = [m for kind in ("SUSPENDED", "STOPPED") for m in parked if m.standby == kind][:count]
    for member in pool:
        group.add([None], when, member.standby)
        group.wake(member, when)
    group.add([None] * (count - len(pool)), when)


def _victims(group: Group, active: list[Instance], count: int) -> list[Instance]:
    """Zone balance and template version outweigh health, so a working VM can be chosen."""
    current = (group.template, group.canary)
    group.world.random.shuffle(active)
    by_zone: dict[str, list[Instance]] = {}
    for member in sorted(active, key=lambda m: (m.template not in current, not m.running)):
        by_zone.setdefault(member.zone, []).append(member)
    return [max(by_zone.values(), key=len).pop() for _ in range(count)]


def _redistribute(group: Group, when: Schedule) -> None:
    while True:
        active = group.active()
        load = Counter(member.zone for member in active)
        if max(load.values(), default=0) - min(load[zone] for zone in group.zones) <= 1:
            return
        group.remove(_victims(group, active, 1)[0], "redistribution", when)
        group.add([None], when)
