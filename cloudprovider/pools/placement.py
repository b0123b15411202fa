"""Shares a pool's floor out among its groups, since the autoscaler knows only their minimums.

The obvious way, an even split over the best groups, buys machines that the pool already has: a
pool that fell back to on-demand would get its whole floor again on spot. So the floor first covers
the nodes that exist, wherever they are, and only the rest goes to the best groups that can grow.

The shares add up to the floor and no more. Letting each group keep just what the others lack would
hold fewer idle nodes, but the autoscaler could then shrink them all in one loop. No I/O.
"""

import enum
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cloudprovider.model import NodeGroup
from cloudprovider.pools.pool import expected, running


class _Stage(enum.IntEnum):
    """The nodes that a floor covers, in order."""

    KEPT_ANYWAY = enum.auto()
    RUNNING = enum.auto()
    ON_THEIR_WAY = enum.auto()
    NEW = enum.auto()
    RISKY = enum.auto()
    UNLIKELY = enum.auto()
    """With nothing better, the autoscaler may as well go on trying."""


class _Slot(NamedTuple):
    rank: tuple[_Stage, int, float]
    group: NodeGroup
    share: int
    """The most that the group's share becomes at this rank."""


def place(nodes: int, groups: Sequence[NodeGroup]) -> dict[str, int]:
    """Each group's share, by id. The groups come without the floors that are being placed."""
    shares = dict.fromkeys((group.id for group in groups), 0)
    in_zone = Counter[str]()
    slots = sorted((s for group in groups for s in _slots(group)), key=lambda slot: slot.rank)
    for _, same_rank in itertools.groupby(slots, key=lambda slot: slot.rank):
        equals = list(same_rank)
        while nodes and (equals := [s for s in equals if shares[s.group.id] < s.share]):
            _, group, most = min(
                equals, key=lambda s: (in_zone[s.group.zone], shares[s.group.id], s.group.id)
            )
            # As if one at a time: enough is always left for the others to catch up.
            count = min(max(nodes // (2 * len(equals)), 1), most - shares[group.id])
            shares[group.id] += count
            in_zone[group.zone] += count
            nodes -= count
    return shares


def preference(group: NodeGroup) -> tuple[int, float]:
    """Lower is better. A floor counts nodes, so it is the price of one node that matters."""
    return -group.priority, group.hourly_price


def _slots(group: NodeGroup) -> Iterator[_Slot]:
    has = expected(group)
    stages = {
        _Stage.KEPT_ANYWAY: min(group.min_size, has) if group.obstacle else group.min_size,
        _Stage.RUNNING: min(running(group), has),
        _Stage.ON_THEIR_WAY: has,
    }
    if not group.options.zero_or_max_node_scaling:
        stage = _Stage.RISKY if group.supply.risk else _Stage.NEW
        stage = _Stage.UNLIKELY if group.obstacle else stage
        stages[stage] = group.max_size
        if reserved := group.supply.reserved:
            yield _Slot((stage, -group.priority, 0.0), group, min(has + reserved, group.max_size))
    for stage, share in stages.items():
        yield _Slot((stage, *preference(group)), group, min(share, group.max_size))
