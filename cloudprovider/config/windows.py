"""The keys of a cron window."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from cloudprovider.config.schema import Mistake, Section, from_text, mistake
from cloudprovider.runtime.windows import Window

_EXAMPLE = 'such as "30 8 * * MON-FRI"'


def _check_timezone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise ValueError("must be an IANA time zone, such as Europe/Paris or UTC") from None
    return name


def _check_expression(text: str) -> str:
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


TimeZone = Annotated[str, from_text(_check_timezone)]
CronExpression = Annotated[str, from_text(_check_expression)]


def never_opens(given: Mapping[str, Any]) -> Iterator[Mistake]:
    if "end" in given and str(given["end"]).split() == str(given.get("start")).split():
        yield ("end",), "is the same as start, so the window never opens", "change one"


class WindowSettings(Section):
    """From each `start` until the next `end`."""

    timezone: TimeZone
    """An IANA name, such as Europe/Paris."""
    start: CronExpression
    """When the window opens, in cron's five fields."""
    end: CronExpression
    """When the window closes, in cron's five fields."""

    @property
    def window(self) -> Window:
        return Window(self.timezone, self.start, self.end)

    @classmethod
    def mistakes(cls, given: Mapping[str, Any], context: Mapping[str, Any]) -> Iterable[Mistake]:
        return never_opens(given)
