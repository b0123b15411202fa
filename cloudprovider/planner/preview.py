"""The VMs that the autoscaler would probably have deleted, but for the dry run.

A dry run holds every group, so that no node is drained, and the autoscaler then asks for nothing.
So its choice is imitated here, with its default flags.
"""

import logging
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cloudprovider.kubernetes.hosts import less, taken_by
from cloudprovider.planner.limits import Source
from cloudprovider.planner.replacing.landing import Landing, Place, useful
from cloudprovider.planner.replacing.scope import Member, Scope
from cloudprovider.runtime.words import counted

_EVERY = 10.0  # Seconds.
_MOST_DRAINS = 200


class Unneeded(NamedTuple):
    name: str
    group: str
    why: str


class Preview(NamedTuple):
    vms: Mapping[str, Unneeded] = {}
    """By the instance's id."""
    time: float = -math.inf
    told: frozenset[str] = frozenset()


def step(scope: Scope, before: Preview, lines: list[tuple[int, str]]) -> Preview:
    """`scope` has all the groups."""
    if scope.now.time < before.time + _EVERY:
        return before
    vms = dict(_unneeded(scope))
    for name, group, why in (each for key, each in vms.items() if key not in before.told):
        text = f"{group}: but for the dry run, {name} would probably be deleted, since {why}"
        lines.append((logging.WARNING, text))
    existing = (each.id for _, each in scope.instances())
    return Preview(vms, scope.now.time, before.told.intersection(existing).union(vms))


def _unneeded(scope: Scope) -> Iterator[tuple[str, Unneeded]]:
    spare = {
        key: each.health.facts.provided.target_size - each.limits.minimum_without(Source.DRY_RUN)
        for key, each in scope.groups.items()
    }
    for plan, each in scope.instances():
        if each.id in plan.ties.absent and spare[plan.group.id] > 0:
            spare[plan.group.id] -= 1
            why = "it has no Node, unless it is still booting"
            yield each.id, Unneeded(each.name, plan.group.label, why)
    places, drains = {each.key: each for each in scope.places(())}, 0
    underused = (each for each in scope.members.values() if each.is_underused)
    receivers = set[str]()
    for member in sorted(underused, key=lambda e: (bool(e.host.pods), e.utilization, e.id)):
        group, pods = member.plan.group, sum(member.host.pods.values())
        if spare[group.id] <= 0 or member.id in receivers:
            continue
        if (drains := drains + bool(pods)) > _MOST_DRAINS:
            return
        if not pods or _move_pods(member, places, receivers):
            spare[group.id] -= 1
            places.pop(member.id, None)
            used = f"it is {member.utilization:.0%} used, and its {counted(pods, 'pod')} can move"
            why = used if pods else "it runs no pod but its own"
            yield member.id, Unneeded(member.instance.name, group.label, why)


def _move_pods(member: Member, places: dict[str, Place], receivers: set[str]) -> bool:
    """To the fullest nodes that hold them, if all fit."""
    others = [each for key, each in reversed(places.items()) if key != member.id]
    drains = [member.host.pods]
    taken, left = Landing(drains, useful(others, drains)).packed()
    for key, pods in () if left else taken.items():
        places[key] = places[key]._replace(free=less(places[key].free, taken_by(pods)))
        receivers.add(key)
    return not left
