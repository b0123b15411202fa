"""Runs the calls that a pass asks for: labels, stale Nodes and the ConfigMap.

Each kind is a background job of its own, so an API server that hangs delays no pass, and a missing
permission stops only its own kind.
"""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

from cloudprovider.cluster import writer
from cloudprovider.cluster.client import Api
from cloudprovider.cluster.labels import NodeLabels
from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.cluster.session import Session
from cloudprovider.cluster.store import NAME, Store
from cloudprovider.errors import ProviderError
from cloudprovider.runtime.replies import RequestError
from cloudprovider.runtime.workers import Workers
from cloudprovider.status.logs import ProblemLog

log = logging.getLogger(__name__)

_T = TypeVar("_T")
_Orphan = tuple[ClusterNode, str]

# In seconds, and all guesses.
_SYNC_EVERY = 30.0
_RETRY = 10.0
_LONGEST_RECHECK = 600.0

_LABELS_PER_JOB = 50  # Then the newest nodes come first again.
_MOST_ERRORS = 5
_LABELS, _STALE, _STORE = "label nodes", "delete stale nodes", f"use the ConfigMap {NAME}"


class Jobs:
    """Its methods return at once, except `load`. One thread calls them."""

    def __init__(self, session: Session, store: Store) -> None:
        self._session = session
        self._store = store
        self._clock = session.clock
        self._workers = Workers(clock=session.clock)
        self._problems = ProblemLog(log)
        self._retry_at: dict[str, float] = {}
        self._failures: dict[str, str] = {}
        self._synced_at = -math.inf
        self._rechecks: dict[str, tuple[float, float]] = {}
        """For each orphaned Node, when to ask about its machine again, and the last wait."""

    def failures(self) -> tuple[str, ...]:
        return tuple(self._failures.copy().values())

    @property
    def has_tried_store(self) -> bool:
        return self._synced_at > -math.inf or _STORE in self._failures

    def load(self) -> None:
        """Read the ConfigMap now, and write nothing."""
        self._attempt(_STORE, partial(self._sync, writes=False))

    def sync(self, *, writes: bool) -> None:
        if self._store.has_unsaved or self._clock.monotonic() - self._synced_at >= _SYNC_EVERY:
            self._start(_STORE, partial(self._sync, writes=writes))

    def label(self, unlabelled: Sequence[NodeLabels]) -> None:
        def job(api: Api) -> None:
            newest = sorted(unlabelled, key=lambda each: each.node.created, reverse=True)
            _for_each(newest[:_LABELS_PER_JOB], partial(writer.label, api))

        if unlabelled:
            self._start(_LABELS, job)

    def delete_stale(self, orphans: Sequence[_Orphan], is_gone: Callable[[str], bool]) -> None:
        def delete(api: Api, orphan: _Orphan) -> None:
            node, machine_id = orphan
            # If it stays, its VM was stopped or abandoned, and may remain so for long.
            wait = min(max(2 * self._rechecks.get(node.name, (0, 0))[1], _RETRY), _LONGEST_RECHECK)
            self._rechecks[node.name] = self._clock.monotonic() + wait, wait
            writer.delete_if_stale(api, node, machine_id, is_gone)

        now = self._clock.monotonic()
        for name in self._rechecks.copy().keys() - {node.name for node, _ in orphans}:
            del self._rechecks[name]
        if due := [each for each in orphans if self._rechecks.get(each[0].name, (now,))[0] <= now]:
            self._start(_STALE, lambda api: _for_each(due, partial(delete, api)))

    def _sync(self, api: Api, *, writes: bool) -> None:
        if self._store.sync(api, writes=writes):
            text = f"Kubernetes: {NAME} is full, so some groups' nodes are kept in memory only"
            self._problems.report(_STORE, "full", text)
        self._synced_at = self._clock.monotonic()

    def _start(self, what: str, job: Callable[[Api], None]) -> None:
        if self._clock.monotonic() >= self._retry_at.get(what, -math.inf):
            self._workers.submit(what, partial(self._attempt, what, job))

    def _attempt(self, what: str, job: Callable[[Api], None]) -> None:
        try:
            with self._session.connect() as api:
                job(api)
        except (RequestError, ProviderError) as error:
            self._retry_at[what] = self._clock.monotonic() + _RETRY
            self._failures[what] = f"cannot {what}: {error}"
            if not self._session.interrupted:
                self._problems.report(what, "", f"Kubernetes: {self._failures[what]}", cause=what)
        else:
            self._failures.pop(what, None)
            self._problems.clear(what, "", f"Kubernetes: can {what} again")


def _for_each(items: Iterable[_T], write: Callable[[_T], None]) -> None:
    """One Node that is refused must not block the rest. Raises the first error at the end."""
    errors = []
    for item in items:
        try:
            write(item)
        except (RequestError, ProviderError) as error:
            errors.append(error)
            if len(errors) == _MOST_ERRORS:
                break
    if errors:
        raise errors[0]
