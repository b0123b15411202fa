"""The keys of a `cron` trigger."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from cloudprovider.config.schema import Count, Mistake
from cloudprovider.config.windows import CronExpression, TimeZone, never_opens
from cloudprovider.runtime.windows import Window
from cloudprovider.signals.settings.metadata import NUMERIC, Metadata


class CronMetadata(Metadata):
    """Asks for a fixed number of nodes from each `start` until the next `end`."""

    own_keys = ("timezone", "start", "end", "desired_replicas")

    timezone: TimeZone
    """An IANA name, such as Europe/Paris."""
    start: CronExpression
    """When the window opens, in cron's five fields."""
    end: CronExpression
    """When the window closes, in cron's five fields."""
    desired_replicas: Annotated[Count, NUMERIC]
    """The number of nodes."""

    @property
    def topic(self) -> Window:
        return Window(self.timezone, self.start, self.end)

    @classmethod
    def mistakes(cls, given: Mapping[str, Any], context: Mapping[str, Any]) -> Iterable[Mistake]:
        return never_opens(given)
