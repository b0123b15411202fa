"""How the ConfigMap records the trials that have had their one VM. No I/O."""

import contextlib
from collections.abc import Collection, Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

_PREFIX = "tried."
_MOST = 400  # What the learned nodes and the purchases leave of the ConfigMap.
_MARGIN = 20  # One VM can settle several.


class _Record(BaseModel):
    """The value of one key. A release that knows only earlier versions leaves it alone."""

    model_config = ConfigDict(defer_build=True)

    version: Literal[3]
    at: int
    """In seconds since 1970."""


def content_of(key: str) -> str:
    """A trial's key starts with the content of its template."""
    return key.partition(".")[0]


def has_room(keys: Collection[str], in_use: Collection[str]) -> bool:
    """To forget a trial whose content is in use would buy its VM again."""
    return sum(content_of(key) in in_use for key in keys) < _MOST - _MARGIN


def merged(
    data: Mapping[str, str], own: Mapping[str, int], in_use: Collection[str]
) -> dict[str, int]:
    """Each with its time. Of too many, the oldest whose content is not in use are left out."""
    both = {**own, **_read(data)}
    keys = sorted(both, key=lambda key: (content_of(key) in in_use, both[key], key))
    return {key: both[key] for key in keys[-_MOST:]}


def patch(data: Mapping[str, str], wanted: Mapping[str, int]) -> dict[str, str | None]:
    """None removes a key."""
    stored = _read(data)
    return {
        _PREFIX + key: None
        if key in stored
        else _Record(version=3, at=wanted[key]).model_dump_json()
        for key in stored.keys() ^ wanted.keys()
    }


def _read(data: Mapping[str, str]) -> dict[str, int]:
    found = {}
    for key in (key for key in data if key.startswith(_PREFIX)):
        with contextlib.suppress(ValidationError):
            found[key.removeprefix(_PREFIX)] = _Record.model_validate_json(data[key]).at
    return found
