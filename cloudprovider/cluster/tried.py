"""How the ConfigMap records the trials that have had their one VM. No I/O."""

import contextlib
from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

_PREFIX = "tried."
_MOST = 400  # What the learned nodes and the purchases leave of the ConfigMap.


class _Record(BaseModel):
    """The value of one key. A release that knows only earlier versions leaves it alone."""

    model_config = ConfigDict(defer_build=True)

    version: Literal[3]
    at: int
    """In seconds since 1970."""


def merged(data: Mapping[str, str], own: Mapping[str, int]) -> dict[str, int]:
    """The latest ones, each with its time."""
    both = {**own, **_read(data)}
    return dict(sorted(both.items(), key=lambda each: each[::-1])[-_MOST:])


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
