"""Something that an operator should know, and what to do about it.

Code that fails seldom knows on whose behalf it ran. So its problem has no subject, and reads as an
error message does: `text; cure`. Whoever reports it gives it one with `about`.
"""

import enum
from dataclasses import dataclass, field, replace


class Level(enum.StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILURE = "failure"


@dataclass(frozen=True, slots=True)
class Problem:
    subject: str
    text: str
    cure: str = ""
    level: Level = Level.WARNING
    code: str = field(default="", kw_only=True)
    """Its kind, for code and scripts, which must not match its words."""
    key: str = field(default="", kw_only=True)
    """The setting that is at fault, as its block spells it, so that its line can be named."""

    def at(self, place: str) -> "Problem":
        return replace(self, text=f"{place}: {self.text}")

    def under(self, key: str) -> "Problem":
        return replace(self.at(key), key=key)

    def about(self, subject: str, level: Level = Level.FAILURE) -> "Problem":
        cure = self.cure[:1].upper() + self.cure[1:]
        return replace(self, subject=subject, cure=cure, level=level)

    def __str__(self) -> str:
        if not self.subject:
            return f"{self.text}; {self.cure}" if self.cure else self.text
        return f"{self.subject}: {self.text}" + (f". {self.cure}" if self.cure else "")


def fine(subject: str, text: str) -> Problem:
    return Problem(subject, text, level=Level.OK)


def failure(subject: str, text: str, cure: str, *, code: str = "") -> Problem:
    return Problem(subject, text, cure, Level.FAILURE, code=code)
