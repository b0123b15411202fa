"""The background jobs that write to the cluster. No other code changes a Node.

Each kind is a background job of its own, so an API server that hangs delays no pass, and a missing
permission stops only its own kind. Every kind is damped, since someone may be undoing our writes.

A write to a Node follows a fresh read of it, and is refused if it has changed in between.
"""

import contextlib
import logging
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import TypeVar

from cloudprovider.cluster.client import Api
from cloudprovider.cluster.errors import ConflictError, NotFoundError
from cloudprovider.cluster.labels import NodeLabels
from cloudprovider.cluster.nodes import MACHINE_ANNOTATION, NODES, ClusterNode
from cloudprovider.cluster.owners import StaleNode, is_succeeded
from cloudprovider.cluster.session import Session
from cloudprovider.cluster.store import NAME, Store
from cloudprovider.errors import ProviderError
from cloudprovider.kubernetes.labels import PREFIX
from cloudprovider.problems import Problem
from cloudprovider.provider import MakesGroups, ReadsMachines
from cloudprovider.runtime.damper import Damper
from cloudprovider.runtime.logs import ProblemLog
from cloudprovider.runtime.replies import RequestError
from cloudprovider.runtime.workers import Workers

log = logging.getLogger(__name__)

_ATTEMPTS = 3  # A new node's kubelet and controllers are all writing to it.
_T = TypeVar("_T")

# In seconds, and all guesses.
_SYNC_EVERY = 30.0
_RETRY = 10.0
_LONGEST_RECHECK = 600.0
_SHORTEST_SYNC = 3.0
_FIRST_RELABEL = 60.0
_LONGEST_RELABEL = 3600.0

_LABELS_PER_JOB = 50  # Then the newest nodes come first again.
_MOST_ERRORS = 5
_LABELS, _STALE, _STORE = "label nodes", "delete stale nodes", f"use the ConfigMap {NAME}"
_IDENTIFY = "read the namespace kube-system, whose uid marks the MIGs that migscaler makes"
_UNDONE = (
    "Kubernetes: something changes our labels back, as on node %s, so they are written less and "
    "less often. Give every replica the same configuration"
)


def label(api: Api, wanted: NodeLabels) -> bool:
    """True if it has written to the Node."""
    path = f"{NODES}/{wanted.node.name}"
    for _ in range(_ATTEMPTS):
        with contextlib.suppress(ConflictError, NotFoundError):
            item = api.get(path)
            if not _is_same(current := ClusterNode.of(item), wanted.node):
                return False
            present = item["metadata"].get("labels", {})
            labels = {
                key: value
                for key, value in wanted.labels.items()
                if key.startswith(PREFIX) or key not in present
            }
            if labels.items() <= present.items() and current.machine_id == wanted.machine_id:
                return False  # The other replica was first.
            metadata = {
                "resourceVersion": item["metadata"]["resourceVersion"],
                "labels": labels,
                "annotations": {MACHINE_ANNOTATION: wanted.machine_id},
            }
            api.patch(path, {"metadata": metadata})
            return True
    return False


def delete_if_stale(api: Api, stale: StaleNode, cloud: ReadsMachines) -> None:
    """Also raises ProviderError."""
    node, path = stale.node, f"{NODES}/{stale.node.name}"
    with contextlib.suppress(ConflictError, NotFoundError):
        item = api.get(path)
        current = ClusterNode.of(item)
        if not _is_same(current, node) or current.is_ready:
            return
        if stale.successor:
            successor = ClusterNode.of(api.get(f"{NODES}/{stale.successor.name}"))
            is_stale = _is_same(successor, stale.successor) and is_succeeded(current, successor)
            fate = f"has been made again, and has the node {successor.name}"
        else:
            is_stale, fate = cloud.read_machine(stale.machine_id) is None, "is gone"
        if is_stale:
            api.delete(path, {key: item["metadata"][key] for key in ("uid", "resourceVersion")})
            log.info("deleted node %s, since its VM %s %s", node.name, stale.machine_id, fate)


def _is_same(current: ClusterNode, seen: ClusterNode) -> bool:
    """Not a new Node of the same name, nor one that has since been given to another machine."""
    return (current.created, current.provider_id) == (seen.created, seen.provider_id)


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
            cloud.use_cluster_id(api.get("/api/v1/namespaces/kube-system")["metadata"]["uid"])

        (self._attempt if waits else self._start)(_IDENTIFY, job)

    def load(self) -> None:
        """Read the ConfigMap now, and write nothing."""
        self._attempt(_STORE, partial(self._sync, writes=False))

    def sync(self, *, writes: bool) -> None:
        since = self._clock.monotonic() - self._synced_at
        if since >= (_SHORTEST_SYNC if self._store.has_unsaved else _SYNC_EVERY):
            self._start(_STORE, partial(self._sync, writes=writes))

    def label(self, unlabelled: Sequence[NodeLabels]) -> None:
        def write(api: Api, wanted: NodeLabels) -> None:
            key = _write_of(wanted)  # An earlier job may have ended since this one was planned.
            is_written = self._relabels.is_due(key) and label(api, wanted)
            if is_written and self._relabels.note(key):
                self._problems.report(_LABELS, "undone", _UNDONE % wanted.node.name, cause="")

        def job(api: Api) -> None:
            newest = sorted(due, key=lambda each: each.node.created, reverse=True)
            _for_each(newest[:_LABELS_PER_JOB], partial(write, api))

        if due := [each for each in unlabelled if self._relabels.is_due(_write_of(each))]:
            self._start(_LABELS, job)

    def delete_stale(self, stale: Sequence[StaleNode], cloud: ReadsMachines) -> None:
        def delete(api: Api, each: StaleNode) -> None:
            # If it stays, its VM was stopped or abandoned, and may remain so for long.
            self._rechecks.note(each.node.name)
            delete_if_stale(api, each, cloud)

        if due := [each for each in stale if self._rechecks.is_due(each.node.name)]:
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
