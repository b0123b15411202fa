"""Pages of a list. A token names the last item served, so pages are not one snapshot."""

import base64
import bisect
from collections.abc import Callable, Sequence
from typing import TypeVar

from providers.gce.emulator import filters
from providers.gce.emulator.behaviour import Behaviour
from providers.gce.emulator.wire import Json, Request, invalid

T = TypeVar("T")

_MAX_RESULTS = 500
_AFTER_EMPTY, _AFTER_ITEMS = "e", "i"


def page(
    items: Sequence[T], key: Callable[[T], str], size: int, token: str, behaviour: Behaviour
) -> tuple[Sequence[T], str | None]:
    """One page of items that are sorted by `key`, and the token of the next page if any."""
    mark, last = _read(token) if token else (_AFTER_ITEMS, "")
    start = bisect.bisect_right(items, last, key=key)
    size = min(size, behaviour.page_size or size)
    if behaviour.short_pages:
        if mark == _AFTER_ITEMS:
            return (), _token(_AFTER_EMPTY, last)
        size = max(1, size // 2)
    served = items[start : start + size]
    return served, _token(_AFTER_ITEMS, key(served[-1])) if start + size < len(items) else None


def listing(
    request: Request,
    items: Sequence[T],
    key: Callable[[T], str],
    render: Callable[[T], Json],
    behaviour: Behaviour,
) -> tuple[Sequence[T], str | None]:
    """Apply the list parameters that all of Compute's collections take."""
    size = request.number("maxResults") or _MAX_RESULTS
    if size > _MAX_RESULTS:
        raise invalid("maxResults", size, f"Must be less than or equal to {_MAX_RESULTS}")
    if text := request.query.get("filter"):
        wanted = filters.parse(text)
        items = [item for item in items if wanted(render(item))]
    return page(sorted(items, key=key), key, size, request.query.get("pageToken", ""), behaviour)


def _token(mark: str, last: str) -> str:
    return base64.urlsafe_b64encode(f"{mark}:{last}".encode()).decode()


FIRST_PAGE = _token(_AFTER_ITEMS, "")
"""A token that leads back to the start."""


def _read(token: str) -> tuple[str, str]:
    try:
        mark, _, last = base64.urlsafe_b64decode(token).decode().partition(":")
    except ValueError:
        mark = last = ""
    if mark not in (_AFTER_EMPTY, _AFTER_ITEMS):
        raise invalid("pageToken", token, "Supplied restart token is not valid.")
    return mark, last
