"""The keys of a `cron` trigger."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple

from cloudprovider.config.schema import Count, Mistake, from_text, mistake
from cloudprovider.signals.settings.metadata import NUMERIC, Metadata

_EXAMPLE = 'such as "30 8 * * MON-FRI"'


class Window(NamedTuple):
    timezone: str
    start: str
    end: str


def _check_timezone(name: str) -> str:
    from zoneinfo import ZoneInfo

    try:
        ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise ValueError("must be an IANA time zone, such as Europe/Paris or UTC") from None
    return name


def _check_expression(text: str) -> str:
    from cronsim import CronSim, CronSimError

    fields = text.replace("?", "*").split()  # KEDA takes either for "any".
    if len(fields) != 5:
        raise ValueError(f"must have five fields (minute, hour, day, month, weekday), {_EXAMPLE}")
    expression = " ".join(fields)
    try:
        next(CronSim(expression, datetime(2000, 1, 1, tzinfo=UTC)))
    except CronSimError as error:
        raise mistake(f"has a {str(error).lower()}", f"write cron fields, {_EXAMPLE}") from None
    except StopIteration:
        raise mistake("names a date that never comes", "check its day and month") from None
    return expression


class CronMetadata(Metadata):
    """Asks for a fixed number of nodes from each `start` until the next `end`."""

    own_keys = ("timezone", "start", "end", "desired_replicas")

    timezone: Annotated[str, from_text(_check_timezone)]
    """An IANA name, such as Europe/Paris."""
    start: Annotated[str, from_text(_check_expression)]
    """When the window opens, in cron's five fields."""
    end: Annotated[str, from_text(_check_expression)]
    """When the window closes, in cron's five fields."""
    desired_replicas: Annotated[Count, NUMERIC]
    """The number of nodes."""

    @property
    def topic(self) -> Window:
        return Window(self.timezone, self.start, self.end)

    @classmethod
    def mistakes(cls, given: Mapping[str, Any], context: Mapping[str, Any]) -> Iterable[Mistake]:
        if "end" in given and str(given["end"]).split() == str(given.get("start")).split():
            yield ("end",), "is the same as start, so the window never opens", "change one"
