"""Says where a floor is not met, and notices a group that the autoscaler silently does not grow.

Such a group is stalled, and its share goes to others. It stays so until it grows or the floor is
met: after any fixed time the share would return, and move again, without end.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cloudprovider.planner.groups import GroupPlan
from cloudprovider.planner.health import Fault
from cloudprovider.planner.limits import Source
from cloudprovider.problems import Problem
from cloudprovider.runtime.words import counted

_WARN_AFTER = 120.0  # A guess: a dozen of the autoscaler's loops.
_LEAST_LOOPS = 6  # With fewer, it is the autoscaler that has stopped, and not one group.
_FLOORS = (Source.SIGNAL, Source.POOL_MIN)
_CURES = {
    Fault.NO_NODE: "Read that VM's serial console",
    Fault.NOT_READY: "Mend or delete that node",
    Fault.CORDONED: "Uncordon or delete that node",
}


class Wait(NamedTuple):
    """Of a group that is below its floor, from when it last grew or began to wait."""

    size: int
    since: float
    loops: int


def waits_of(
    groups: Mapping[str, GroupPlan], before: Mapping[str, Wait], now: float, loops: int
) -> dict[str, Wait]:
    waits = {}
    for group_id, plan in groups.items():
        size, floor = plan.limits.size, plan.limits.minimum_set_by
        if floor and floor.source in _FLOORS and size < plan.limits.minimum:
            last = before.get(group_id)
            wait = last if last and size <= last.size else Wait(size, now, loops)
            waits[group_id] = wait._replace(size=size)
    return waits


def stalled_of(
    groups: Mapping[str, GroupPlan],
    waits: Mapping[str, Wait],
    before: Mapping[str, int],
    now: float,
    loops: int,
) -> dict[str, int]:
    """By id, the size at which each stalled."""
    short = {_owner(groups[group_id]) for group_id in waits}
    stalled = {
        group_id: size
        for group_id, size in before.items()
        if (plan := groups.get(group_id)) and plan.limits.size <= size and _owner(plan) in short
    }
    for group_id, wait in waits.items():
        is_overdue = now - wait.since >= _WARN_AFTER and loops - wait.loops >= _LEAST_LOOPS
        if is_overdue and not groups[group_id].prospects.has_failed:
            stalled[group_id] = wait.size
    return stalled


def problems_of(plan: GroupPlan, wait: Wait | None, now: float) -> Iterator[Problem]:
    """For a group that some floor is about."""
    name, limits = plan.group.label, plan.limits
    if unusable := {name: e for name, e in plan.unusable.items() if e is not Fault.LEAVING}:
        first = min(unusable)
        text = (
            f"its floor does not count {counted(len(unusable), 'VM')} that cannot be used, "
            f"such as {first}, which {unusable[first]}"
        )
        yield Problem(name, text, _CURES[unusable[first]], code="unusable")
    if not (wait and limits.minimum_set_by and now - wait.since >= _WARN_AFTER):
        return
    cure = (
        "Run cluster-autoscaler with --enforce-node-group-min-size; if it has that flag, its log "
        "says what stops it"
    )
    if plan.prospects.has_failed and (obstacle := plan.prospects.obstacle):
        cure = (
            f"The autoscaler waits to try again, since {obstacle.text}. With a group in "
            "another zone or of another machine, the floor would move there"
        )
    text = (
        f"its size is still {limits.size}, below the minimum of {limits.minimum} "
        f"held by {limits.minimum_set_by.reason}"
    )
    yield Problem(name, text, cure, code="unmet_floor")


def _owner(plan: GroupPlan) -> tuple[str, str]:
    return (plan.group.pool, "") if plan.group.pool else ("", plan.group.entry)
