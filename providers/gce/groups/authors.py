"""Finds out who has made a change that this server has not: another replica, or someone else."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from cloudprovider.history import SOMEONE_ELSE, History
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.workers import Workers
from providers.gce.groups.changes import UNKNOWN_LAG, is_by_migscaler
from providers.gce.groups.group import Group
from providers.gce.groups.operation_lister import OperationLister
from providers.gce.groups.state import GroupState
from providers.gce.model.names import MigRef
from providers.gce.model.resources import Operation

_LIST_EVERY = 5.0
_REPLICA = "another migscaler replica"
_EITHER = f"{_REPLICA} or {SOMEONE_ELSE}"


class Authors:
    """One thread steps it. One list of operations serves all the MIGs of a place."""

    def __init__(
        self, history: History, lister: OperationLister, workers: Workers, clock: Clock
    ) -> None:
        history.awaits_authors = True
        self._history = history
        self._lister = lister
        self._workers = workers
        self._clock = clock
        self._listed_at: dict[MigRef, float] = {}
        self._used: dict[MigRef, frozenset[str]] = {}
        """By MIG, the names of the operations that have explained an earlier change."""

    def step(self, find: Callable[[MigRef], Group | None]) -> None:
        by_place, now = defaultdict[MigRef, list[GroupState]](list), self._clock.monotonic()
        for ref in map(MigRef.parse, self._history.unattributed()):
            if group := find(ref):
                by_place[MigRef(ref.project, ref.location, "")].append(group.state)
        for place, states in by_place.items():
            if now >= self._listed_at.get(place, -math.inf) + _LIST_EVERY:
                self._listed_at[place] = now
                self._workers.submit(("authors", place), partial(self._attribute, place, states))

    def _attribute(self, place: MigRef, states: Sequence[GroupState]) -> None:
        operations, now = self._lister.near(place), self._clock.monotonic()
        for state in states:
            recent = _of_others(operations or (), state, now)
            new = [each for each in recent if each.name not in self._used.get(state.ref, ())]
            self._used[state.ref] = frozenset(each.name for each in recent)
            # The members follow the size, so the latest operation may have to explain both.
            author = _author(new or recent[:1]) if operations is not None else _EITHER
            self._history.attribute(state.ref.id, author)


def _of_others(operations: Sequence[Operation], state: GroupState, now: float) -> list[Operation]:
    own = state.ledger.own_requests
    return [
        each
        for each in operations
        if each.mig == state.ref.name and each.request_id not in own and not each.error
        if not each.done or each.ended > now - UNKNOWN_LAG
    ]


def _author(operations: Sequence[Operation]) -> str:
    """A VM that is deleted directly leaves no operation on its MIG."""
    authors = {_REPLICA if is_by_migscaler(e.request_id) else SOMEONE_ELSE for e in operations}
    return _EITHER if len(authors) > 1 else next(iter(authors), SOMEONE_ELSE)
