"""Shares the room for forwarded calls among the groups.

A fixed share would be too small for one large scale-down, or so large that two stuck groups take
everything. So a group's share is a multiple of the room that is still free: one group can take
four fifths of the room, the next four fifths of the rest, and so on.

It has no lock of its own: the caller, `Service`, holds one.
"""

from collections import Counter

from cloudprovider.errors import UnavailableError

PLACES = 2000
"""Each forwarded call holds a thread in both processes, and takes at least one place."""
_BYTES_PER_PLACE = 32 * 1024
_SHARE_OF_FREE = 4


class Admission:
    def __init__(self) -> None:
        self._free = PLACES
        self._taken = Counter[str]()

    def admit(self, group_id: str, request: bytes) -> None:
        places = _places(request)
        if places > self._free or self._taken[group_id] >= _SHARE_OF_FREE * self._free:
            raise UnavailableError("too many changes are under way; nothing changed, try again")
        self._free -= places
        self._taken[group_id] += places

    def release(self, group_id: str, request: bytes) -> None:
        places = _places(request)
        self._free += places
        self._taken[group_id] -= places
        if not self._taken[group_id]:
            del self._taken[group_id]


def _places(request: bytes) -> int:
    return 1 + len(request) // _BYTES_PER_PLACE
