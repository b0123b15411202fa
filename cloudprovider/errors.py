"""The failures that a caller treats differently. Each message says what to do about it."""


class InputError(Exception):
    """A file or flag that the user must mend. Commands print it without a traceback."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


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
