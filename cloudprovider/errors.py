"""The failures that a caller treats differently. Each message says what to do about it."""

from typing import Self

from cloudprovider.problems import Problem


class ProblemError(Exception):
    """Carries problems, so that a report need not take its message apart. Most carry one."""

    code = key = ""
    """For a problem that is given none of its own."""

    def __init__(self, text: str, cure: str = "", *, code: str = "", key: str = "") -> None:
        super().__init__(text)
        self.problems = [Problem("", text, cure, code=code or self.code, key=key or self.key)]

    @classmethod
    def of(cls, *problems: Problem) -> Self:
        error = cls("")
        error.problems = list(problems)
        return error

    @property
    def problem(self) -> Problem:
        return self.problems[0]

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class InputError(ProblemError):
    """A file or flag that the user must mend. Commands print it without a traceback."""

    code = "bad_input"


class ProviderError(Exception):
    """A call that was not carried out. `code` names the gRPC status that reports it."""

    code = "INTERNAL"


class NotFoundError(ProviderError):
    """No such node group."""

    code = "NOT_FOUND"


class InvalidArgumentError(ProviderError):
    """The request is wrong whatever state the group is in."""

    code = "INVALID_ARGUMENT"


class FailedPreconditionError(ProviderError):
    """The group's limits or settings forbid the request; asking again will not help."""

    code = "FAILED_PRECONDITION"


class UnavailableError(ProviderError):
    """The cloud did not answer in time; asking again may help."""

    code = "UNAVAILABLE"
