"""Keeps the fleet's observations, the ConfigMap and our Nodes in step with the cluster.

One thread watches the Nodes, and another makes a pass whenever they or the groups change.
"""

import logging
import math
import threading
from collections.abc import Callable

from cloudprovider.cluster.jobs import Jobs
from cloudprovider.cluster.reconciler import Reconciler, Result
from cloudprovider.cluster.session import Session
from cloudprovider.cluster.settings import ClusterSettings
from cloudprovider.cluster.store import Store
from cloudprovider.cluster.view import NodeView
from cloudprovider.fleet import Fleet
from cloudprovider.model import NodeGroup
from cloudprovider.runtime.clock import Clock
from cloudprovider.status.snapshot import ClusterStatus

log = logging.getLogger(__name__)

# In seconds, and all guesses.
_WAIT_AT_START = 30.0
_TICK = 1.0
_STARTING_TICK = 0.05
_PASS_EVERY = 30.0  # Even with no change, since a node's age matters.

_REST = 4  # Times as long as the last pass, so that passes take a fifth of a core at most.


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
        self._store = Store(settings.namespace, clock, self._changed.set)
        self._reconciler = Reconciler(gpu_label, label_nodes=settings.label_nodes)
        self._jobs = Jobs(self._session, self._store)
        self._result = Result()
        self._node_count: int | None = None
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
            self._jobs.load()
        self._pass()
        self._fleet.mark_observed()

    def status(self) -> ClusterStatus:
        failures = self._jobs.failures()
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
        while not self._session.interrupted:
            if self._view.is_fresh:
                self._jobs.sync(writes=False)
            is_read = bool(self._view.problem) or self._jobs.has_tried_store
            if (is_read or self._clock.monotonic() >= end) and self._fleet.is_provider_ready:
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
        if not self._view.is_fresh:  # They would fail too, and the view has said why.
            return
        self._jobs.sync(writes=self._writes)
        if self._writes:
            self._jobs.label(self._result.unlabelled)
        if self._writes and self._deletes:
            self._jobs.delete_stale(self._result.orphans, self._is_gone)
