"""What can go wrong in a call to Google, in the terms that callers act on."""

import enum


class Cause(enum.Enum):
    MISSING = "missing"
    FORBIDDEN = "forbidden"
    REFUSED = "refused"
    OUTDATED = "overtaken"
    """The request is out of date. A new one may work, but not this one again."""
    THROTTLED = "throttled"
    NOT_TAKEN = "not_taken"
    """The request did not get through: no connection, no token, or a busy resource."""
    BROKEN = "broken"
    """A 5xx, or a reply that was dropped or made no sense."""
    TIMEOUT = "timeout"


_LASTING = (Cause.MISSING, Cause.FORBIDDEN, Cause.REFUSED, Cause.OUTDATED)


class ComputeError(Exception):
    """A failed call. Its text is safe to log: it never quotes a reply's body or a token."""

    def __init__(self, cause: Cause, message: str, reason: str = "", *more: str) -> None:
        super().__init__(message)
        self.cause = cause
        self.reason = reason
        """Compute Engine's own word for it, such as `conditionNotMet`."""
        self.reasons = frozenset((reason, *more))
        """With those in the error's details, which can be more exact, as `BILLING_DISABLED` is."""

    @property
    def transient(self) -> bool:
        return self.cause not in _LASTING

    @property
    def kind(self) -> str:
        """Alike for errors that have one cure. An outage shows as every transient cause in turn."""
        return "transient" if self.transient else self.cause.value


class OutcomeUnknownError(ComputeError):
    """A change that may have been applied. With the cause TIMEOUT it may still be on its way."""
