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
    LEAVING = "is being replaced"
    """Only a group's plan has this one."""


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
    def inputs(self) -> tuple[GroupFacts, float, bool]:
        return self.facts, self.provision_time, self.is_called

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
    inputs = facts, provision_time, is_called
    if before and before.inputs == inputs and now < before.due:
        return before
    appeared = _appeared(facts, before, now) if before else {}
    was_since, was_unusable = (before.faulty_since, before.unusable) if before else ({}, {})
    unusable, since, running, failed, due = {}, {}, 0, 0, math.inf
    for each in facts.provided.instances:
        name = each.name
        if each.failure:
            failed += 1
        elif found := _fault(each, facts, is_called=is_called, was_unusable=name in was_unusable):
            fault, is_sure = found
            since[name] = was_since.get(name, now)
            end = now if fault is Fault.CORDONED else since[name] + provision_time
            if now < end:
                due = min(due, end)
            elif is_sure or name in was_unusable:
                unusable[name] = fault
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
    instance: Instance, facts: GroupFacts, *, is_called: bool, was_unusable: bool
) -> tuple[Fault, bool] | None:
    """With whether that is reason enough to stop counting it, once it has lasted."""
    if instance.state is InstanceState.DELETING:
        return None
    if instance.id in facts.ties.withheld:
        # It may be working, unless it has been shown to have no Node.
        return (Fault.NO_NODE, True) if was_unusable or instance.id in facts.ties.absent else None
    if instance.state is InstanceState.CREATING:
        # For one that is queued, to order another would only lengthen the queue.
        return None if instance.waiting_since else (Fault.NO_NODE, True)
    seen = facts.observation
    if seen and (state := seen.states.get(instance.id, NodeState.UNREAD)) is not NodeState.UNREAD:
        # The autoscaler cordons a node that it drains, and nothing is to be bought for that one.
        if instance.id in seen.cordoned and (was_unusable or instance.id not in seen.draining):
            return Fault.CORDONED, seen.is_fresh
        fault = _FAULTS.get(state)
        return (fault, seen.is_fresh and state is not NodeState.STARTING) if fault else None
    # Only the autoscaler's calls show its Node then, and a replica that gets none is out of date.
    if is_called and instance.id in facts.ties.absent:
        return Fault.NO_NODE, True
    return (Fault.NOT_READY, True) if instance.is_off else None
