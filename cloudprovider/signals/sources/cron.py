"""The clock as a source: says which windows are open."""

from cloudprovider.runtime.windows import is_open
from cloudprovider.signals.feed import Feed, Source


class Cron(Source):
    name = "the clock"

    def follow(self, feed: Feed) -> None:
        began, now = feed.clock.monotonic(), feed.clock.now()
        for window in feed.topics:
            feed.publish(window, is_open(window, now))
        # Looking every minute, and not only at the next edge, also follows a clock that is reset.
        feed.sleep_until(began + 60 - now.timestamp() % 60)
