"""Something that an operator should know, and what to do about it."""

import enum
from dataclasses import dataclass, field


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

    @classmethod
    def of_problem(cls, subject: str, problem: str, level: Level = Level.FAILURE) -> "Problem":
        """From an error message, which by custom ends with `; ` and its cure."""
        text, separator, cure = problem.rpartition("; ")
        if not separator:
            text, cure = problem, "correct it, and check again"
        return cls(subject, text, cure[:1].upper() + cure[1:], level)

    def __str__(self) -> str:
        return f"{self.subject}: {self.text}" + (f". {self.cure}" if self.cure else "")


def fine(subject: str, text: str) -> Problem:
    return Problem(subject, text, level=Level.OK)


def failure(subject: str, text: str, cure: str) -> Problem:
    return Problem(subject, text, cure, Level.FAILURE)
