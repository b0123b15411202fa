"""The refusals that several processes give, so that they give them in the same words."""

from collections.abc import Iterable

from cloudprovider.errors import (
    InvalidArgumentError,
    NotFoundError,
    ProviderError,
    UnavailableError,
)
from cloudprovider.runtime.words import either, near

MALFORMED = "the request is not valid protobuf for this method"


class StatusError(ProviderError):
    """A status that a child process passes on, or that only it can give."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def not_ready() -> ProviderError:
    return UnavailableError(
        "migscaler has not read its node groups yet; if this lasts, its log says why"
    )


def no_such_group(group_id: str, known_ids: Iterable[str]) -> ProviderError:
    if not group_id:
        return InvalidArgumentError("the request has no id; NodeGroups lists the groups' ids")
    similar = near(group_id, known_ids)
    hint = f"did you mean {either(similar)}?" if similar else "NodeGroups lists the ids"
    return NotFoundError(f"no node group has the id {group_id[:300]!r}; {hint}")
