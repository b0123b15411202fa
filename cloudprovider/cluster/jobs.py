"""The background jobs that write to the cluster. No other code changes a Node.

Each kind is a background job of its own, so an API server that hangs delays no pass, and a missing
permission stops only its own kind. Every kind is damped, since someone may be undoing our writes.
"""

import logging
import math
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import TypeVar

from cloudprovider.cluster import leftovers, writes
from cloudprovider.cluster.client import Api
from cloudprovider.cluster.labels import NodeLabels
from cloudprovider.cluster.owners import StaleNode
from cloudprovider.cluster.session import Session
from cloudprovider.cluster.store import NAME, Store
from cloudprovider.cluster.writes import NodeMarks
from cloudprovider.errors import ProviderError
from cloudprovider.history import Notice
from cloudprovider.problems import Problem
from cloudprovider.provider import MakesGroups, ReadsMachines
from cloudprovider.runtime.damper import Damper
from cloudprovider.runtime.logs import ProblemLog
from cloudprovider.runtime.replies import RequestError
from cloudprovider.runtime.workers import Workers

log = logging.getLogger(__name__)

_T = TypeVar("_T")

# In seconds, and all guesses.
_SYNC_EVERY = 30.0
_RETRY = 10.0
_LONGEST_RECHECK = 600.0
_SHORTEST_SYNC = 3.0
_FIRST_RELABEL = 60.0
_LONGEST_RELABEL = 3600.0
_FIRST_REMARK, _LONGEST_REMARK = 1.0, 30.0

_LABELS_PER_JOB = 50  # Then the newest nodes come first again.
_MOST_ERRORS = 5
_LABELS, _STALE, _STORE = "label nodes", "delete stale nodes", f"use the ConfigMap {NAME}"
_MARKS, _EVENTS = "mark nodes for replacing", "post Events"
_IDENTIFY = "read the namespace kube-system, whose uid marks the MIGs that migscaler makes"
_UNDONE = (
    "Kubernetes: something changes our labels back, as on node %s, so they are written less and "
    "less often. Give every replica the same configuration"
)


class Jobs:
    """Its methods return at once, except `load`, and unless told to wait. One thread calls them."""

    def __init__(self, session: Session, store: Store) -> None:
        self._session = session
        self._store = store
        self._clock = session.clock
        self._workers = Workers(clock=session.clock)
        self._problems = ProblemLog(log)
        self._retry_at: dict[str, float] = {}
        self._failures: dict[str, Problem] = {}
        self._synced_at = -math.inf
        self._rechecks = Damper(_RETRY, _LONGEST_RECHECK, session.clock)
        self._relabels = Damper(_FIRST_RELABEL, _LONGEST_RELABEL, session.clock)
        self._remarks = Damper(_FIRST_REMARK, _LONGEST_REMARK, session.clock)

    def failures(self) -> tuple[Problem, ...]:
        return tuple(self._failures.copy().values())

    @property
    def has_tried_store(self) -> bool:
        return self._synced_at > -math.inf or _STORE in self._failures

    @property
    def can_store(self) -> bool:
        return self._synced_at > -math.inf and _STORE not in self._failures

    @property
    def cannot_identify(self) -> bool:
        return _IDENTIFY in self._failures

    def identify(self, cloud: MakesGroups, *, waits: bool = False) -> None:
        def job(api: Api) -> None:
            cloud.use_cluster_id(leftovers.cluster_id(api))

        (self._attempt if waits else self._start)(_IDENTIFY, job)

    def load(self) -> None:
        """Read the ConfigMap now, and write nothing."""
        self._attempt(_STORE, partial(self._sync, may_write=False))

    def sync(self, *, may_write: bool) -> None:
        since = self._clock.monotonic() - self._synced_at
        if since >= (_SHORTEST_SYNC if self._store.has_unsaved else _SYNC_EVERY):
            self._start(_STORE, partial(self._sync, may_write=may_write))

    def label(self, unlabelled: Sequence[NodeLabels]) -> None:
        def write(api: Api, wanted: NodeLabels) -> None:
            key = _write_of(wanted)  # An earlier job may have ended since this one was planned.
            is_written = self._relabels.is_due(key) and writes.label(api, wanted)
            if is_written and self._relabels.note(key):
                self._problems.report(_LABELS, "undone", _UNDONE % wanted.node.name, cause="")

        def job(api: Api) -> None:
            newest = sorted(due, key=lambda each: each.node.created, reverse=True)
            _for_each(newest[:_LABELS_PER_JOB], partial(write, api))

        if due := [each for each in unlabelled if self._relabels.is_due(_write_of(each))]:
            self._start(_LABELS, job)

    def mark(self, wanted: Sequence[NodeMarks]) -> None:
        def write(api: Api, each: NodeMarks) -> None:
            self._remarks.note(_marking_of(each))
            writes.mark(api, each)

        # A thousand taints must not hold up the one mark that a replacement waits for.
        due = [each for each in wanted if self._remarks.is_due(_marking_of(each))]
        if due := sorted(due, key=lambda each: each.mark == each.seen)[:_LABELS_PER_JOB]:
            self._start(_MARKS, lambda api: _for_each(due, partial(write, api)))
        elif not wanted:
            self._forget(_MARKS)

    def post(self, notices: deque[Notice]) -> None:
        """It takes each out, and tries it once."""

        def job(api: Api) -> None:
            while notices:
                writes.post(api, notices.popleft(), self._clock.now())

        if notices:
            self._start(_EVENTS, job)
        else:
            self._forget(_EVENTS)

    def delete_stale(self, stale: Sequence[StaleNode], cloud: ReadsMachines) -> None:
        def delete(api: Api, each: StaleNode) -> None:
            # If it stays, its VM was stopped or abandoned, and may remain so for long.
            self._rechecks.note(each.node.name)
            writes.delete_if_stale(api, each, cloud)

        if due := [each for each in stale if self._rechecks.is_due(each.node.name)]:
            self._start(_STALE, lambda api: _for_each(due, partial(delete, api)))

    def _sync(self, api: Api, *, may_write: bool) -> None:
        if self._store.sync(api, writes=may_write):
            text = f"Kubernetes: {NAME} is full, so some groups' nodes are kept in memory only"
            self._problems.report(_STORE, "full", text)
        self._synced_at = self._clock.monotonic()

    def _forget(self, what: str) -> None:
        """With nothing left to write, no success could end its failure."""
        if self._clock.monotonic() >= self._retry_at.get(what, math.inf):
            self._failures.pop(what, None)

    def _start(self, what: str, job: Callable[[Api], None]) -> None:
        if self._clock.monotonic() >= self._retry_at.get(what, -math.inf):
            self._workers.submit(what, partial(self._attempt, what, job))

    def _attempt(self, what: str, job: Callable[[Api], None]) -> None:
        try:
            with self._session.connect() as api:
                job(api)
        except (RequestError, ProviderError) as error:
            self._retry_at[what] = self._clock.monotonic() + _RETRY
            if isinstance(error, ProviderError):  # Its message has the cure, if there is one.
                error = RequestError(str(error))
            self._failures[what] = error.problem.at(f"cannot {what}")
            if not self._session.interrupted:
                self._problems.report(what, "", f"Kubernetes: {self._failures[what]}", cause=what)
        else:
            self._failures.pop(what, None)
            self._problems.clear(what, "", f"Kubernetes: can {what} again")


def _write_of(wanted: NodeLabels) -> Hashable:
    """Other labels are a new write, which need not wait. A hash, since every Node has one."""
    return hash((wanted.node.name, wanted.node.created, *wanted.labels.items()))


def _marking_of(wanted: NodeMarks) -> Hashable:
    return wanted.node.name, wanted.mark, wanted.is_avoided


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
