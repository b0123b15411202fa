"""What a pool's limits leave: of machines, of CPUs and of money. No plan is needed to tell.

A machine of unknown size or price takes all that there is of those two.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from cloudprovider.model import Cost, InstanceState, NodeGroup, Unread
from cloudprovider.planner.facts import Pool

UNKNOWN_MACHINE = "the size or price of its next machine is not known"
ROUNDING = 1e-9  # Ten machines at 0.1 fit under 1.


class Room(NamedTuple):
    free: Mapping[str, float] = {}
    """By the key of each limit. It is negative where that has been passed."""

    def of(self, group: NodeGroup) -> float:
        """How many machines this group may add. Infinite if there is no limit."""
        return self.tightest(group)[1] if self.free else math.inf

    def tightest(self, group: NodeGroup) -> tuple[str, int]:
        """The key of the limit that leaves the group the fewest machines, and how many."""
        count, key = min([(self._under(key, group), key) for key in self.free])
        return key, count

    def less(self, group: NodeGroup, count: int) -> "Room":
        if not count:
            return self
        return Room({key: free - count * weight(key, group) for key, free in self.free.items()})

    def _under(self, key: str, group: NodeGroup) -> int:
        free = self.free[key]
        return int(free / weight(key, group) + ROUNDING) if free > 0 else 0


def free_in(pool: Pool, groups: Sequence[NodeGroup], unread: Sequence[Unread]) -> Room:
    """At the least. What cannot be read counts against it."""
    unknown = sum(math.inf if e.most is None else e.most for e in unread if e.pool == pool.name)
    free = {}
    for key, limit in pool.caps.items():
        hidden = unknown if key == "max" or not unknown else math.inf
        free[key] = limit - hidden - sum(used(key, each) for each in groups)
    return Room(free)


def by_base(groups: Iterable[NodeGroup]) -> Mapping[str, list[NodeGroup]]:
    """Each group that is no copy, together with its copies. By its id."""
    found = defaultdict(list)
    for each in groups:
        found[each.base or each.id].append(each)
    return found


def free_under(base: NodeGroup, family: Iterable[NodeGroup]) -> int:
    """What its max leaves. `family` is it and its copies."""
    return base.max_size - sum(each.target_size + each.unshown for each in family)


def after_minimums(free: Room, groups: Sequence[NodeGroup]) -> Room:
    """The groups' own minimums are served first."""
    for group in groups:
        free = free.less(group, lacking(group))
    return free


def lacking(group: NodeGroup) -> int:
    return max(group.min_size - group.target_size, 0)


def weight(key: str, group: NodeGroup) -> float:
    """What the group's next machine takes of one limit, at the most."""
    if key == "max":
        return 1
    if not (cost := group.dearest):
        cpus = 0 if group.template.unschedulable else group.template.capacity.get("cpu", 0)
        cost = Cost(group.hourly_price, cpus=math.ceil(cpus))
    return _amount(key, cost) or math.inf


def used(key: str, group: NodeGroup) -> float:
    """A machine that runs counts as what it is, and any other as the group's next one."""
    size = group.target_size + group.unshown
    if key == "max":
        return size
    staying = (e.cost for e in group.instances if e.state is not InstanceState.DELETING)
    known = [n for each in staying if each and not each.is_guess and (n := _amount(key, each))]
    others = size - len(known)
    return sum(known) + (others * weight(key, group) if others > 0 else 0)


def counting(pool: Pool, key: str, groups: Sequence[NodeGroup], unread: Sequence[Unread]) -> str:
    """Words to follow one of the pool's limits."""
    names = [each.name for each in unread if each.pool == pool.name]
    for each in groups if key != "max" else ():
        if used(key, each) == math.inf or (lacking(each) and weight(key, each) == math.inf):
            names.append(each.label)
    more = f" and {len(names) - 1} more" if len(names) > 1 else ""
    return f", counting {names[0]}{more}, which cannot be read" if names else ""


def _amount(key: str, cost: Cost) -> float:
    return cost.cpus if key == "max_cpus" else cost.hourly
