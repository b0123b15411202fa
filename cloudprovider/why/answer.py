"""What an answer is made of. With `-o json` these fields are printed as they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from cloudprovider.planner.prospects import LONGEST_BACKOFF
from cloudprovider.status.document import Document
from cloudprovider.why.objects import Event

_MOST_EVENTS, _LONGEST_EVENT = 5, 600


@dataclass(frozen=True, slots=True)
class Line:
    subject: str
    status: str
    """A word or two from a fixed set, for scripts."""
    text: str
    cure: str = ""


@dataclass(frozen=True, slots=True)
class Answer:
    status: str
    verdict: str
    cure: str = ""
    lines: Sequence[Line] = ()
    history: Sequence[Line] = ()
    """The latest first, each with its time as the subject."""
    not_judged: Sequence[str] = ()


def history_of(events: Sequence[Event]) -> list[Line]:
    return [
        Line(f"{each.time:%Y-%m-%dT%H:%M:%SZ}", each.reason, each.message[:_LONGEST_EVENT])
        for each in events[:_MOST_EVENTS]
    ]


def moment(time: datetime, now: datetime) -> str:
    seconds = max(round((now - time).total_seconds()), 0)
    if seconds < 120:
        age = f"{seconds} s"
    else:
        age = f"{seconds // 60} min" if seconds < 7200 else f"{seconds // 3600} h"
    return f"{time:%H:%M:%S} UTC, {age} ago"


def backoff_cure(document: Document) -> str:
    first = document.backoff / 60
    return f"It tries again after {first:.3g} to {first * LONGEST_BACKOFF:.3g} minutes"
