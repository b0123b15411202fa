"""Spans of time that come again, given by two cron expressions.

A window is open when its latest start is later than its latest end. That needs no memory, so it is
right across midnight and when the server starts in the middle of one. Where a start and an end
coincide, as between two whole days, it is open if an end comes next, which is KEDA's rule.

Times are compared as they read on the local wall clock. When the clocks go forward, a start or end
in the skipped hour is thereby passed at the jump. When they go back, the repeated hour would reopen
a window that has closed, or close one that has opened, so the wall clock is taken to stand still.
"""

import heapq
import itertools
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cronsim import CronSim

_EDGES_EXAMINED = 2000  # Over a month of an hourly window, and years of a daily one.


class Window(NamedTuple):
    timezone: str
    start: str
    end: str


def is_open(window: Window, now: datetime) -> bool:
    zone = ZoneInfo(window.timezone)
    local = now.astimezone(zone)
    # A window that comes every hour comes in the repeated one too.
    if any(edge.split()[1] != "*" for edge in (window.start, window.end)):
        while local.fold:
            local = (local.astimezone(UTC) - timedelta(minutes=1)).astimezone(zone)
    # The search looks strictly backwards, and UTC is the zone in which it applies no rules.
    wall = local.replace(second=1, microsecond=0, tzinfo=UTC)
    start, end = _latest(window.start, wall), _latest(window.end, wall)
    if start == end:
        return _next(window.end, wall) <= _next(window.start, wall)
    return start > end


def surprise_in(window: Window, now: datetime) -> str:
    """How the window will differ from what its author is likely to expect; empty if it will not.

    KEDA looks ahead, and takes a window to be open when an end comes next. We look back. The two
    agree as long as starts and ends alternate.
    """
    wall = now.astimezone(ZoneInfo(window.timezone)).replace(tzinfo=UTC)
    merged = heapq.merge(
        zip(CronSim(window.start, wall), itertools.repeat("start")),
        zip(CronSim(window.end, wall), itertools.repeat("end")),
    )
    by_time = itertools.groupby(merged, key=lambda edge: edge[0])
    edges = [
        (time, {kind for _, kind in together})
        for time, together in itertools.islice(by_time, _EDGES_EXAMINED)
    ]
    if all(len(kinds) == 2 for _, kinds in edges):
        return "never closes, since each end is also a start"
    for (time, kinds), (_, following) in itertools.pairwise(edges):
        if len(kinds) == 1 and ("start" in kinds) != ("end" in following):
            ours, kedas = ("open", "shut") if "start" in kinds else ("shut", "open")
            return (
                f"is {ours} from {time:%a %Y-%m-%d %H:%M}, when KEDA's would be {kedas}, "
                "since its starts and ends do not alternate"
            )
    return ""


def _next(expression: str, after: datetime) -> datetime:
    return next(CronSim(expression, after), datetime.max.replace(tzinfo=UTC))


def _latest(expression: str, before: datetime) -> datetime:
    return next(CronSim(expression, before, reverse=True), datetime.min.replace(tzinfo=UTC))
