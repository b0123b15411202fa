"""Keeps the fleet's observations, the ConfigMap and our Nodes in step with the cluster.

One thread watches the Nodes, and another makes a pass whenever they or the groups change. Calls
that write are background jobs, so an API server that hangs delays no pass.
"""

import logging
import math
import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

from cloudprovider.cluster import store, writer
from cloudprovider.cluster.client import Api
from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.cluster.reconciler import Reconciler, Result
from cloudprovider.cluster.session import Session
from cloudprovider.cluster.settings import ClusterSettings
from cloudprovider.cluster.view import NodeView
from cloudprovider.errors import ProviderError
from cloudprovider.fleet import Fleet
from cloudprovider.model import NodeGroup
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.replies import RequestError
from cloudprovider.runtime.workers import Workers
from cloudprovider.status.logs import ProblemLog
from cloudprovider.status.snapshot import ClusterStatus

log = logging.getLogger(__name__)

_T = TypeVar("_T")

# In seconds, and all guesses.
_WAIT_AT_START = 30.0
_TICK = 1.0
_STARTING_TICK = 0.05
_PASS_EVERY = 30.0  # Even with no change, since a node's age matters.
_SYNC_EVERY = 30.0
_RETRY = 10.0
_LONGEST_RECHECK = 600.0

_REST = 4  # Times as long as the last pass, so that passes take a fifth of a core at most.
_LABELS_PER_JOB = 50  # Then the newest nodes come first again.
_MOST_ERRORS = 5
_LABELS, _STALE, _STORE = "label nodes", "delete stale nodes", f"use the ConfigMap {store.NAME}"


class ClusterController:
    """`is_gone` reads a machine afresh by its id, and raises ProviderError if it cannot."""

    def __init__(
        self,
        settings: ClusterSettings,
        fleet: Fleet,
        gpu_label: str,
        is_gone: Callable[[str], bool],
        clock: Clock,
        *,
        dry_run: bool = False,
    ) -> None:
        self._fleet = fleet
        self._is_gone = is_gone
        self._clock = clock
        self._writes = not dry_run
        self._deletes = settings.delete_stale_nodes
        self._changed = threading.Event()
        self._session = Session(settings.kubeconfig, clock)
        self._view = NodeView(self._session, self._changed.set)
        self._store = store.Store(settings.namespace, clock)
        self._reconciler = Reconciler(gpu_label, label_nodes=settings.label_nodes)
        self._workers = Workers(clock=clock)
        self._problems = ProblemLog(log)
        self._result = Result()
        self._node_count: int | None = None
        self._due = dict.fromkeys((_LABELS, _STALE, _STORE), -math.inf)
        self._failures: dict[str, str] = {}
        self._synced_at = -math.inf
        self._rechecks: dict[str, tuple[float, float]] = {}
        """For each orphaned Node, when to ask about its machine again, and the last wait."""
        self._threads = [
            threading.Thread(target=job, name="cluster", daemon=True)
            for job in (self._view.run, self._run)
        ]

    @property
    def alive(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def start(self) -> None:
        self._fleet.watch(self)
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._session.close()
        self._changed.set()
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join(_TICK)

    def read_once(self) -> None:
        """In place of `start`, for a command that reports on the groups. It writes nothing."""
        self._view.read_once()
        if not self._view.problem:
            self._attempt(_STORE, self._load)
        self._pass()
        self._fleet.mark_observed()

    def status(self) -> ClusterStatus:
        failures = tuple(self._failures.copy().values())
        return ClusterStatus(self._node_count, self._view.problem, failures, self._result.reports)

    # The fleet's `Watcher`.

    def group_changed(self, group: NodeGroup) -> None:
        self._changed.set()

    def group_removed(self, group_id: str) -> None:
        self._changed.set()

    def fleet_ready(self) -> None:
        pass

    def _run(self) -> None:
        self._wait_for_first_reads()
        passed_at = -math.inf
        while not self._session.interrupted:
            began = self._clock.monotonic()
            if self._changed.is_set() or began - passed_at >= _PASS_EVERY:
                self._changed.clear()
                self._pass()
                self._fleet.mark_observed()
                passed_at = self._clock.monotonic()
            self._start_jobs()
            self._session.sleep_until(passed_at + _REST * (passed_at - began))
            self._changed.wait(_TICK)

    def _wait_for_first_reads(self) -> None:
        """Replies without the Nodes would name some VMs wrongly. But the cluster is optional."""
        end = self._clock.monotonic() + _WAIT_AT_START
        self._workers.submit(_STORE, partial(self._attempt, _STORE, self._load))
        while not self._session.interrupted:
            has_store = self._synced_at > -math.inf or _STORE in self._failures
            is_read = (self._view.has_tried and has_store) or self._clock.monotonic() >= end
            if is_read and self._fleet.is_provider_ready:
                return
            self._session.sleep_until(self._clock.monotonic() + _STARTING_TICK)

    def _pass(self) -> None:
        is_fresh = self._view.is_fresh  # First, so that it is never said of an older copy.
        groups, nodes = self._fleet.provided_groups(), self._view.nodes()
        result = self._reconciler.run(
            groups, nodes or {}, self._store.known(), self._clock.now(), is_fresh=is_fresh
        )
        self._store.update(result.learned, {g.declaration.content for g in groups if g.declaration})
        for group_id, observation in result.observations.items():
            self._fleet.set_observation(group_id, observation)
        before, self._result = self._result.reports, result
        self._node_count = None if nodes is None else len(nodes)
        for group_id, report in result.reports.items():
            known = before[group_id].warnings if group_id in before else ()
            for warning in report.warnings:
                if warning not in known:
                    log.warning("%s", warning)

    def _start_jobs(self) -> None:
        now, result = self._clock.monotonic(), self._result
        must_sync = self._store.has_unsaved or now - self._synced_at >= _SYNC_EVERY
        self._rechecks = {n.name: self._rechecks.get(n.name, (now, 0.0)) for n, _ in result.orphans}
        orphans = [each for each in result.orphans if self._rechecks[each[0].name][0] <= now]
        for what, is_needed, job in (
            (_LABELS, self._writes and result.unlabelled, self._label),
            (_STALE, self._writes and self._deletes and orphans, partial(self._delete, orphans)),
            (_STORE, must_sync, self._sync),
        ):
            if self._view.is_fresh and is_needed and now >= self._due[what]:
                self._workers.submit(what, partial(self._attempt, what, job))

    def _attempt(self, what: str, job: Callable[[Api], None]) -> None:
        try:
            with self._session.connect() as api:
                job(api)
        except (RequestError, ProviderError) as error:
            self._due[what] = self._clock.monotonic() + _RETRY
            self._failures[what] = f"cannot {what}: {error}"
            # An API server that is away has its own line.
            if not self._session.interrupted and not self._view.problem:
                self._problems.report(what, "", f"Kubernetes: {self._failures[what]}", cause=what)
        else:
            self._failures.pop(what, None)
            self._problems.clear(what, "", f"Kubernetes: can {what} again")

    def _load(self, api: Api) -> None:
        self._store.sync(api, writes=False)
        self._synced_at = self._clock.monotonic()

    def _sync(self, api: Api) -> None:
        before = self._store.known()
        if self._store.sync(api, writes=self._writes):
            text = (
                f"Kubernetes: {store.NAME} is full, so some groups' nodes are kept in memory only"
            )
            self._problems.report(_STORE, "full", text)
        self._synced_at = self._clock.monotonic()
        if self._store.known() != before:
            self._changed.set()

    def _label(self, api: Api) -> None:
        newest = sorted(self._result.unlabelled, key=lambda each: each.node.created, reverse=True)
        _for_each(newest[:_LABELS_PER_JOB], partial(writer.label, api))

    def _delete(self, orphans: list[tuple[ClusterNode, str]], api: Api) -> None:
        def delete(orphan: tuple[ClusterNode, str]) -> None:
            node, machine_id = orphan
            # If it stays, its VM was stopped or abandoned, and may remain so for long.
            wait = min(max(2 * self._rechecks.get(node.name, (0, 0))[1], _RETRY), _LONGEST_RECHECK)
            self._rechecks[node.name] = self._clock.monotonic() + wait, wait
            writer.delete_if_stale(api, node, machine_id, self._is_gone)

        _for_each(orphans, delete)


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
