"""From a group as its provider knows it to the group as the autoscaler hears of it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from cloudprovider.limits.bounds import Bound, Ceiling, Floor, Hold, Source
from cloudprovider.limits.decision import Limits, decide
from cloudprovider.limits.unremovable import Refusals, failed_ids
from cloudprovider.model import NodeGroup

DRY_RUN = Hold("dry run: its size is its minimum", Source.DRY_RUN)


@dataclass(frozen=True, slots=True)
class Report:
    group: NodeGroup
    """With the limits in force."""
    limits: Limits


def report(provided: NodeGroup, refusals: Refusals, others: Iterable[Bound]) -> Report:
    """Decide the limits from the bounds that the group itself implies, and from `others`."""
    bounds: list[Bound] = [
        Floor(provided.min_size, "the configured min", Source.CONFIGURATION),
        Ceiling(provided.max_size, "the configured max", Source.CONFIGURATION),
        *others,
    ]
    group = provided
    if (room := group.supply.room) is not None:
        bounds += ceiling_for(provided, room, group.supply.shortage, Source.SUPPLY)
    hidden, ceiling = refusals.hidden(provided)
    if ceiling:
        bounds = [ceiling, *(_keeping_its_room(each, ceiling.uncounted) for each in bounds)]
        group = replace(
            provided,
            instances=tuple(each for each in provided.instances if each.id not in hidden),
            set_aside=tuple(each for each in provided.instances if each.id in hidden),
        )
    if group.hold:
        # Failed instances are about to be deleted, and must not be bought back for a minimum.
        bounds.append(Hold(group.hold, Source.PROVIDER, exempt=len(failed_ids(group))))
    limits = decide(group.target_size, bounds)
    group = replace(
        group,
        min_size=limits.minimum,
        max_size=limits.maximum,
        target_size=limits.size,
        notes=_notes(limits, group.notes),
    )
    return Report(group, limits)


def left_alone(provided: NodeGroup, *, is_shown: bool) -> Report:
    """A group that neither grows nor shrinks. Unless `is_shown`, it is reported as empty.

    The autoscaler takes a machine without a node for one that is on its way, and leaves pods
    waiting for it. That is right only while the machine may still be booting.
    """
    reason = "left alone, since its VMs are not known to be this cluster's"
    uncounted = 0 if is_shown else provided.target_size
    bounds: list[Bound] = [
        Ceiling(provided.target_size - uncounted, reason, Source.MEMBERSHIP, uncounted),
        Hold(reason, Source.MEMBERSHIP),
    ]
    limits = decide(provided.target_size, bounds)
    group = replace(
        provided,
        min_size=limits.minimum,
        max_size=limits.maximum,
        target_size=limits.size,
        instances=provided.instances if is_shown else (),
        set_aside=() if is_shown else provided.instances,
        notes=(*provided.notes, reason),
        left_alone=True,
    )
    return Report(group, limits)


def ceiling_for(provided: NodeGroup, room: int, reason: str, source: Source) -> list[Ceiling]:
    """What lets a group grow by `room` at most. Empty if its own max does that."""
    if provided.target_size + room >= provided.max_size:
        return []
    # The autoscaler takes such a group straight to its maximum, and part of it is of no use.
    room = 0 if provided.options.zero_or_max_node_scaling else max(room, 0)
    return [Ceiling(provided.target_size + room, reason, source)]


def _keeping_its_room(bound: Bound, uncounted: int) -> Bound:
    """What `ceiling_for` made falls with the size, or it would offer room that there is not."""
    if isinstance(bound, Ceiling) and bound.source in (Source.SUPPLY, Source.POOL_MAX):
        return replace(bound, size=bound.size - uncounted)
    return bound


def _notes(limits: Limits, own: tuple[str, ...]) -> tuple[str, ...]:
    """The reasons as words, for the debug string."""
    steps = [step for step in limits.steps if step.bound.source is not Source.CONFIGURATION]
    floors = (
        f"minimum {step.minimum} held by {step.bound.reason}"
        for step in steps
        if isinstance(step.bound, Floor) and step.raised_minimum
    )
    return (*floors, *own, *(s.bound.reason for s in steps if not isinstance(s.bound, Floor)))
