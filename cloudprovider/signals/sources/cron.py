"""The clock as a source: says which windows are open.

A window is open when its latest start is later than its latest end. That needs no memory, so it is
right across midnight and when the server starts in the middle of one.

Times are compared as they read on the local wall clock. When the clocks go forward, a start or end
in the skipped hour is thereby passed at the jump. When they go back, the repeated hour would reopen
a window that has closed, or close one that has opened, so the wall clock is taken to stand still.
"""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim

from cloudprovider.signals.feed import Feed
from cloudprovider.signals.settings.cron import Window


class Cron:
    name = "the clock"

    def follow(self, feed: Feed) -> None:
        began, now = feed.clock.monotonic(), feed.clock.now()
        for window in feed.topics:
            feed.publish(window, is_open(window, now))
        # Looking every minute, and not only at the next edge, also follows a clock that is reset.
        feed.sleep_until(began + 60 - now.timestamp() % 60)

    def close(self) -> None:
        pass


def is_open(window: Window, now: datetime) -> bool:
    zone = ZoneInfo(window.timezone)
    local = now.astimezone(zone)
    # A window that comes every hour comes in the repeated one too.
    if any(edge.split()[1] != "*" for edge in (window.start, window.end)):
        while local.fold:
            local = (local.astimezone(UTC) - timedelta(minutes=1)).astimezone(zone)
    # The search looks strictly backwards, and UTC is the zone in which it applies no rules.
    wall = local.replace(second=1, microsecond=0, tzinfo=UTC)
    return _latest(window.start, wall) > _latest(window.end, wall)


def _latest(expression: str, before: datetime) -> datetime:
    return next(CronSim(expression, before, reverse=True), datetime.min.replace(tzinfo=UTC))
