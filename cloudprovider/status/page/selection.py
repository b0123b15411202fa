"""Which groups a request shows. A page is bounded, so it costs a browser the same in any fleet."""

import heapq
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from cloudprovider.planner.facts import pool_key
from cloudprovider.signals.signal import SignalStatus
from cloudprovider.status.document import Document, GroupEvent, GroupStatus, Quota
from cloudprovider.status.snapshot import PoolStatus

GROUPS_ON_A_PAGE = 100
_MOST_EVENTS = 20
_MOST_WORDS = 8


@dataclass(frozen=True, slots=True)
class Selection:
    search: str
    matches: Sequence[GroupStatus]
    """On all the pages."""
    number: int
    pages: int
    sections: Sequence[tuple[PoolStatus | None, Sequence[GroupStatus]]]
    """This page's groups by pool. Those of no pool come last."""
    signals: Sequence[SignalStatus]
    quotas: Sequence[Quota]
    """The fullest first."""
    events: Sequence[tuple[GroupStatus, GroupEvent]]
    """The latest first."""


def select(document: Document, search: str, number: int) -> Selection:
    """A number that is out of range, as it may be once the fleet shrinks, gets the nearest page."""
    matches = sorted(_matches(document.groups, search), key=_order)
    pages = max(math.ceil(len(matches) / GROUPS_ON_A_PAGE), 1)
    number = min(max(number, 1), pages)
    shown = matches[(number - 1) * GROUPS_ON_A_PAGE : number * GROUPS_ON_A_PAGE]
    pools = {pool.name: pool for pool in document.pools}
    sections = [
        (pools.get(name), list(groups))
        for name, groups in itertools.groupby(shown, lambda group: group.pool)
    ]
    if number == 1 and not search:
        sections[:0] = [(pool, []) for pool in document.pools if not pool.group_ids]
    owners = {key for group in matches for key in (group.entry, pool_key(group.pool))}
    signals = [each for each in document.signals if not search or each.entry in owners]
    events = ((group, each) for group in matches for each in group.history[:_MOST_EVENTS])
    latest = heapq.nlargest(_MOST_EVENTS, events, key=lambda pair: pair[1].time)
    quotas = sorted(document.quotas, key=lambda e: -e.used / e.limit if e.limit else -1)
    return Selection(search, matches, number, pages, sections, signals, quotas, latest)


def _matches(groups: Sequence[GroupStatus], search: str) -> Sequence[GroupStatus]:
    """Links name a group by its path, which may be the start of others'."""
    if named := [group for group in groups if group.path == search]:
        return named
    words = search.casefold().split()[:_MOST_WORDS]
    return [group for group in groups if all(map(_text(group).__contains__, words))]


def _text(group: GroupStatus) -> str:
    kind = "spot" if group.is_spot else "on-demand"
    return " ".join((group.path, group.zone, group.pool, group.machine_type, kind)).casefold()


def _order(group: GroupStatus) -> tuple[bool, str, int, str, str]:
    """Nothing in it changes with a group's state, so rows stay put while someone reads them."""
    return not group.pool, group.pool, -group.priority, group.name, group.path
