"""Which nodes are due to be replaced, and why. A reason only names them.

`cheaper` names no node by itself, since that depends on what could take its place: see `savings`.
"""

import math
from collections.abc import Iterator, Mapping

from cloudprovider.kubernetes.marks import Reason
from cloudprovider.kubernetes.resources import accelerators_in
from cloudprovider.model import NodeGroup
from cloudprovider.planner.replacing.scope import Member, Scope

LEAST_SAVING = 0.1
"""A guess at what makes evicting pods worthwhile."""
WORDS = {
    Reason.BY_HAND: "someone has asked for that",
    Reason.OUTDATED: "it is on an earlier instance template",
    Reason.OLDER_THAN: "it is older than older_than",
    Reason.MOVE_BACK: "its pool has a better group",
    Reason.CHEAPER: "its pods can run for less",
}
_NEARLY = 0.95  # A predicted node is a little smaller than a real one of its kind.
_NEARLY_OLD = 0.9


def due_in(scope: Scope) -> dict[str, Reason]:
    """By id, the most urgent first. They have to go, whatever that costs."""
    keys, members, now = scope.pool.replace, scope.members, scope.now.time
    due = {key: Reason.BY_HAND for key, each in members.items() if each.host.is_requested}
    if keys.outdated:
        for plan in scope.groups.values():
            for each in scope.facts.outdated(plan.health.facts.provided):
                due.setdefault(each.id, Reason.OUTDATED)
    if keys.older_than:
        for member in sorted(members.values(), key=lambda each: each.host.created):
            if now >= member.host.created + keys.older_than:
                due.setdefault(member.id, Reason.OLDER_THAN)
    return {key: reason for key, reason in due.items() if key in members}


def due_soon(scope: Scope) -> Iterator[str]:
    """A pod that moved to one of these would soon have to move again."""
    if age := scope.pool.replace.older_than:
        limit = scope.now.time - age * _NEARLY_OLD
        yield from (key for key, each in scope.members.items() if each.host.created <= limit)


def is_in_force(reason: Reason, member: Member, due: Mapping[str, Reason], scope: Scope) -> bool:
    """For a node that has been chosen."""
    keys = {Reason.MOVE_BACK: scope.pool.move_back, Reason.CHEAPER: scope.pool.replace.cheaper}
    return member.id in due or bool(keys.get(reason))


def merit_of(group: NodeGroup) -> tuple[int, float]:
    """Lower is better: its priority, and then its price for a CPU."""
    cpus = float(group.template.allocatable.get("cpu", 0))
    return -group.priority, group.hourly_price / cpus if cpus else math.inf


def may_be_better(new: NodeGroup, old: NodeGroup) -> bool:
    """A quick test that follows the order of merit, so that a search can stop where it fails."""
    priority, price = merit_of(new)
    return (priority, price * _NEARLY / (1 - LEAST_SAVING)) <= merit_of(old)


def is_better(new: NodeGroup, old: NodeGroup) -> bool:
    """It has a higher priority, or holds as much for clearly less. No two beat each other."""
    has, needs = new.template.allocatable, old.template.allocatable
    names = "cpu", "memory", *accelerators_in(needs)
    if accelerators_in(has).keys() != accelerators_in(needs).keys() or not all(map(has.get, names)):
        return False
    if new.priority != old.priority:
        return new.priority > old.priority
    nodes = float(max(needs.get(name, 0) / has[name] for name in names)) * _NEARLY
    return 0 < new.hourly_price * nodes <= old.hourly_price * (1 - LEAST_SAVING)
