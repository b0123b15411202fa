"""Tells which of a group's machines are usable, so that a floor means nodes that pods can run on.

A machine counts from when it is ordered. It stops counting once it is cordoned, or has gone without
a Ready node for the group's provision time. Where nothing shows that, it goes on counting.
"""

import enum
import math
from collections.abc import Mapping
from typing import NamedTuple

from cloudprovider.model import Instance, InstanceState, NodeState
from cloudprovider.planner.facts import GroupFacts

_SHOWN_WITHIN = 120.0  # A guess at how long a new machine may run before it shows to lack a Node.


class Fault(enum.StrEnum):
    NO_NODE = "has no Node"
    NOT_READY = "is not Ready"
    CORDONED = "is cordoned"


_FAULTS = {
    NodeState.ABSENT: Fault.NO_NODE,
    NodeState.STARTING: Fault.NOT_READY,
    NodeState.NOT_READY: Fault.NOT_READY,
}


class Health(NamedTuple):
    """Machines are known by name."""

    facts: GroupFacts
    provision_time: float
    is_called: bool
    unusable: Mapping[str, Fault]
    faulty_since: Mapping[str, float]
    """Also of those that still count."""
    appeared: Mapping[str, float]
    """Of those that have come since the group was first seen, and are not known to have worked."""
    running: int
    """Of the usable ones."""
    failed: int
    due: float
    """When another machine stops counting, if nothing changes."""

    @property
    def arriving(self) -> int:
        return len(self.appeared.keys() & self.faulty_since.keys() - self.unusable.keys())

    @property
    def duds(self) -> set[str]:
        """New machines that have not become usable in time."""
        return self.appeared.keys() & self.unusable.keys()


def assess(
    facts: GroupFacts, before: Health | None, provision_time: float, now: float, *, is_called: bool
) -> Health:
    """Returns `before` if that still holds."""
    if before and before[:3] == (facts, provision_time, is_called) and now < before.due:
        return before
    appeared = _appeared(facts, before, now) if before else {}
    unusable, since, running, failed, due = {}, {}, 0, 0, math.inf
    for each in facts.provided.instances:
        name = each.name
        if each.failure:
            failed += 1
        elif fault := _fault(each, facts, before, is_called=is_called):
            since[name] = before.faulty_since.get(name, now) if before else now
            if fault is Fault.CORDONED or now >= since[name] + provision_time:
                unusable[name] = fault
            else:
                due = min(due, since[name] + provision_time)
        running += each.state is InstanceState.RUNNING and name not in unusable
    return Health(facts, provision_time, is_called, unusable, since, appeared, running, failed, due)


def _appeared(facts: GroupFacts, before: Health, now: float) -> dict[str, float]:
    known = {each.name for each in before.facts.provided.instances}
    states = facts.observation.states if facts.observation else {}
    return {
        each.name: time
        for each in facts.provided.instances
        if each.name not in known or each.name in before.appeared
        if states.get(each.id) is not NodeState.READY
        if now < (time := before.appeared.get(each.name, now)) + _SHOWN_WITHIN
        or each.name in before.faulty_since
    }


def _fault(
    instance: Instance, facts: GroupFacts, before: Health | None, *, is_called: bool
) -> Fault | None:
    if instance.state is InstanceState.DELETING or instance.id in facts.ties.withheld:
        return None
    state = NodeState.UNKNOWN
    if seen := facts.observation:
        state = seen.states.get(instance.id, NodeState.UNREAD)
        # The autoscaler cordons a node that it drains, and nothing is to be bought for that one.
        is_by_hand = instance.id not in seen.draining or (
            before and instance.name in before.unusable
        )
        if instance.id in seen.cordoned and is_by_hand:
            return Fault.CORDONED
    if state not in (NodeState.UNKNOWN, NodeState.UNREAD):
        return _FAULTS.get(state)
    # Only the autoscaler's calls show its Node then, and a replica that gets none is out of date.
    is_absent = is_called and instance.id in facts.ties.absent
    return Fault.NO_NODE if is_absent or instance.state is InstanceState.CREATING else None
