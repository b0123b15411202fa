"""Changes to a MIG that this process did not make, and that reads may not show yet.

They come from another replica, from this server before a restart, or from a person. The ledger
cannot count them, since an operation names its method but neither its size nor its members. All
that is left is to wait. An operation counts as shown once one of these holds:

- it has failed;
- it has ended, and the MIG has been read as stable since;
- it ended `LAG` ago, or `UNKNOWN_LAG` if it may delete and the members disagree with the size,
  or may agree only because an increase is missing from them too;
- the MIG's size has changed, and no other operation could be the cause.

Nothing here locks or does I/O.
"""

import math
from collections.abc import Sequence

from providers.gce.groups.changes import LAG, LONGEST_OPERATION, UNKNOWN_LAG, Kind
from providers.gce.groups.ledger_view import LedgerView
from providers.gce.model.resources import Operation

_KINDS = {kind.value: kind for kind in Kind} | {"abandonInstances": Kind.DELETE}


class ForeignOperations:
    """Times are on `Clock.monotonic`."""

    def __init__(self) -> None:
        self._old_size_read_at = -math.inf
        self._last_running: dict[str, float] = {}
        """When each operation was last seen unfinished. It bounds the error of a clock."""
        self._shown: set[str] = set()
        self._pending: dict[str, tuple[tuple[Kind, ...], float]] = {}
        """By operation: what it may do, and when to stop waiting should no later list have it."""

    def size_changed(self, old_size_read_at: float) -> None:
        self._old_size_read_at = old_size_read_at

    def pending(
        self, operations: Sequence[Operation] | None, view: LedgerView, read_at: float
    ) -> frozenset[Kind]:
        """The kinds of change to wait for, given a list made with the read that `view` has."""
        if view.mig.stable:
            self._pending = {}
        if operations is not None:
            self._observe(operations, view, read_at)
        self._pending = {name: each for name, each in self._pending.items() if each[1] > read_at}
        return frozenset(kind for kinds, _ in self._pending.values() for kind in kinds)

    def _observe(self, operations: Sequence[Operation], view: LedgerView, read_at: float) -> None:
        ends = {each.name: self._end(each, read_at) for each in operations}
        self._last_running = {
            each.name: self._last_running.get(each.name, -math.inf) if each.done else read_at
            for each in operations
        }
        self._shown = self._shown.intersection(ends) | self._sole_cause(ends, view, read_at)
        own = view.own_requests
        unshown = [
            each
            for each in operations
            if each.request_id not in own and each.name not in self._shown
            # The MIG and the list are read at once, so the operation may have ended in between.
            if not each.error and not (each.done and view.mig.stable and ends[each.name] <= read_at)
        ]
        increases = {
            each.name
            for each in unshown
            if _effects(each) != (Kind.DELETE,) and ends[each.name] + UNKNOWN_LAG > read_at
        }
        # In a busy zone, one that was seen before may have fallen off the end of the list.
        self._pending = {name: each for name, each in self._pending.items() if name not in ends}
        for each in unshown:
            effects = _effects(each)
            # Only the members show a deletion for certain: in the size, an increase can hide it.
            is_listed = view.members_match_size and increases <= {each.name}
            lag = UNKNOWN_LAG if Kind.DELETE in effects and not is_listed else LAG
            self._pending[each.name] = effects, min(ends[each.name] + lag, read_at + UNKNOWN_LAG)

    def _end(self, operation: Operation, read_at: float) -> float:
        if operation.done:
            return max(operation.ended, self._last_running.get(operation.name, -math.inf))
        return operation.began + LONGEST_OPERATION

    def _sole_cause(self, ends: dict[str, float], view: LedgerView, read_at: float) -> set[str]:
        since = self._old_size_read_at
        causes = [name for name, end in ends.items() if end + LAG > since]
        is_recent = read_at - since < UNKNOWN_LAG
        return set(causes) if len(causes) == 1 and is_recent and view.members_match_size else set()


def _effects(operation: Operation) -> tuple[Kind, ...]:
    # Any other method, such as a patch, may set the size too.
    kind = _KINDS.get(operation.method, Kind.RESIZE)
    # A resize that has ended can undo nothing of ours, but it may have gone either way.
    return (Kind.CREATE, Kind.DELETE) if kind is Kind.RESIZE and operation.done else (kind,)
