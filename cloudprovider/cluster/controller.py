"""Keeps the fleet's observations, the ConfigMap and our Nodes in step with the cluster.

One thread watches the Nodes, and another makes a pass whenever they or the groups change. Others
watch the pods: for trials, for the choice of machines and for replacing nodes.
"""

import logging
import math
import threading
from collections.abc import Sequence

from cloudprovider.cluster.jobs import Jobs
from cloudprovider.cluster.membership import Membership, Roster
from cloudprovider.cluster.owners import StaleNode
from cloudprovider.cluster.pauses import Pauses
from cloudprovider.cluster.reconciler import Reconciler, Result
from cloudprovider.cluster.replacing import Replacer
from cloudprovider.cluster.session import Session
from cloudprovider.cluster.settings import ClusterSettings
from cloudprovider.cluster.store import Store
from cloudprovider.cluster.trials import Proposer
from cloudprovider.cluster.view import ALL_NODES, View
from cloudprovider.cluster.waiting import WaitingPods
from cloudprovider.fleet import Fleet
from cloudprovider.history import Notice
from cloudprovider.kubernetes.observation import ClusterStatus
from cloudprovider.model import InstanceState
from cloudprovider.planner.facts import Waiting
from cloudprovider.problems import Level
from cloudprovider.provider import MakesGroups, Provider, ReadsMachines
from cloudprovider.runtime.clock import Clock

log = logging.getLogger(__name__)

# In seconds, and all guesses.
_WAIT_AT_START = 30.0
_TICK = 1.0
_STARTING_TICK = 0.05
_PASS_EVERY = 30.0  # Even with no change, since a node's age matters.
_PASS_SOON = 5.0  # While a Node resembles a machine that boots, it matters which came first.

_PODS_EVERY = 0.2  # A burst of pods is handed on in a few parts.
_REST = 4  # Times as long as the last pass, so that passes take a fifth of a core at most.


class ClusterController:
    def __init__(
        self,
        settings: ClusterSettings,
        fleet: Fleet,
        provider: Provider,
        membership: Membership,
        clock: Clock,
        *,
        dry_run: bool = False,
        chooses_machines: bool = False,
    ) -> None:
        self.chooses_machines = chooses_machines
        """It may change at any time."""
        self._fleet = fleet
        self._provider = provider
        self._membership = membership
        self._clock = clock
        self._writes = not dry_run
        self._namespace = settings.namespace
        self._deletes = settings.delete_stale_nodes
        self._changed, self._woken = threading.Event(), threading.Event()
        membership.wake = self._ask_for_pass
        self._session = Session(settings.kubeconfig, clock)
        self._view = View(ALL_NODES, self._session, self._ask_for_pass)
        self._pauses = Pauses(settings.namespace, self._session, fleet)
        self._has_trials = settings.trial_vms and not dry_run
        self._pods = WaitingPods(self._session, self._pods_changed)
        self._pods.want(for_trials=self._has_trials, for_machines=chooses_machines)
        self._proposer = Proposer()
        self.replacer = Replacer(settings.kubeconfig, fleet, clock, self._woken.set)
        self.replacer.always_watches = dry_run or bool(settings.cost_by)
        self._store = Store(settings.namespace, clock, self._ask_for_pass)
        self._reconciler = Reconciler(provider.gpu_label, label_nodes=settings.label_nodes)
        self._jobs = Jobs(self._session, self._store)
        self._result = Result()
        self._has_candidates = False
        self._stale: Sequence[StaleNode] = ()
        self._node_count: int | None = None
        self._threads = [
            threading.Thread(target=job, name="cluster", daemon=True)
            for job in (self._view.run, self._pauses.view.run, self._run)
        ]

    @property
    def alive(self) -> bool:
        threads = *self._threads, *self._pods.threads
        return all(thread.is_alive() for thread in threads) and self.replacer.alive

    def start(self) -> None:
        self._fleet.watch(self._fleet_changed)
        self._pauses.publish()
        self._pods.start()
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._session.close()
        self._ask_for_pass()
        for thread in filter(threading.Thread.is_alive, (*self._threads, *self._pods.threads)):
            thread.join(_TICK)
        self.replacer.close()

    def identify(self) -> bool:
        """Gives the provider the cluster's id now, if it needs that. True if it has done so."""
        provider = self._provider
        if not (isinstance(provider, MakesGroups) and provider.needs_cluster_id):
            return False
        self._jobs.identify(provider, waits=True)
        return not provider.needs_cluster_id

    def read_once(self) -> None:
        """In place of `start`, for a command that reports on the groups. It writes nothing."""
        self._view.read_once()
        if not self._view.problem:
            self._jobs.load()
            self._pauses.view.read_once()
            self._pods.try_once()
            if self.chooses_machines and not any(self._pods.problems()):
                self._fleet.set_waiting(Waiting())
        if self._pass().is_reading:
            self._membership.wait_for_addresses()
            self._pass()
        self._fleet.mark_observed()

    def status(self) -> ClusterStatus:
        failures = [each.about("cluster") for each in self._jobs.failures()]
        if not self._view.problem:
            unread = dict.fromkeys((*self._pods.problems(), *self.replacer.problems()))
            if found := self._pauses.view.problem:
                unread[found.at("cannot read the pauses")] = None
            failures += [each.about("cluster", Level.WARNING) for each in unread]
        problem = found.about("cluster") if (found := self._view.problem) else None
        reports = self._result.reports
        return ClusterStatus(self._node_count, problem, failures, reports, self._namespace)

    def _fleet_changed(self, group_id: str | None) -> None:
        if group_id:
            self._ask_for_pass()

    def _ask_for_pass(self) -> None:
        self._changed.set()
        self._woken.set()

    def _pods_changed(self) -> None:
        # Trials are proposed at every tick. But a machine must be chosen before the next loop.
        if self.chooses_machines:
            self._woken.set()

    def _run(self) -> None:
        ready_by = self._clock.monotonic() + _WAIT_AT_START
        self._wait_for_first_reads(ready_by)
        passed_at, was_fresh = -math.inf, False
        while not self._session.interrupted:
            self._woken.clear()
            self._pauses.publish()
            self._publish_waiting()
            began, is_fresh = self._clock.monotonic(), self._view.is_fresh
            # A view that only grows old does not say so.
            if (
                self._changed.is_set()
                or is_fresh != was_fresh
                or began - passed_at >= self._period()
            ):
                self._changed.clear()
                if not self._pass().is_reading or began >= ready_by:
                    self._fleet.mark_observed()
                passed_at, was_fresh = self._clock.monotonic(), is_fresh
            self._propose_trials()
            self.replacer.step(is_fresh=is_fresh and was_fresh)
            self._start_jobs()
            self._session.sleep_until(passed_at + _REST * (passed_at - began))
            if not self._woken.wait(_TICK) or self._changed.is_set():
                continue
            self._session.sleep_until(began + _PODS_EVERY)

    def _period(self) -> float:
        return _PASS_EVERY if self._fleet.ready and not self._has_candidates else _PASS_SOON

    def _wait_for_first_reads(self, end: float) -> None:
        """Replies without the Nodes would name some VMs wrongly. But the cluster is optional."""
        while not self._session.interrupted:
            if self._view.is_fresh:
                self._jobs.sync(may_write=False)
            is_read = bool(self._view.problem) or self._jobs.has_tried_store
            is_read &= self._pauses.has_tried
            if (is_read or self._clock.monotonic() >= end) and self._fleet.is_provider_ready:
                return
            self._session.sleep_until(self._clock.monotonic() + _STARTING_TICK)

    def _pass(self) -> Roster:
        is_fresh = self._view.is_fresh  # First, so that it is never said of an older copy.
        nodes, bought = self._view.objects(), self._store.bought()
        self._membership.see_view(nodes, bought, is_fresh=is_fresh)
        roster = self._membership.update()
        groups, now = roster.groups, self._clock.now()
        facts = self._fleet.facts()
        outdated = {each.id for group in groups for each in facts.outdated(group)}
        result = self._reconciler.run(
            roster, self._store.known(), now, is_fresh=is_fresh, outdated_ids=outdated
        )
        self.replacer.see(nodes or {}, roster.proved)
        history = self._fleet.history
        history.notices += (
            Notice(roster.proved[key].name, logging.INFO, "VMOrdered", f"was ordered {why}")
            for key, why in history.take_purchases(roster.proved).items()
        )
        self._store.update(result.learned, {g.declaration.content for g in groups if g.declaration})
        self._store.update_purchases(bought, roster.purchases, groups)
        spent = self._proposer.spent(groups, result.trial_keys, self._clock.monotonic())
        self._store.note_tried(spent)
        self._stale = roster.stale
        self._has_candidates = any(
            each.state is InstanceState.CREATING and each.id in roster.matches.candidates
            for group in groups
            for each in group.instances
        )
        for group_id, observation in result.observations.items():
            self._fleet.set_observation(group_id, observation)
        before, self._result = self._result.reports, result
        self._node_count = None if nodes is None else len(nodes)
        for group_id, report in result.reports.items():
            known = before[group_id].warnings if group_id in before else ()
            for warning in report.warnings:
                if warning not in known:
                    log.warning("%s", warning)
        return roster

    def _publish_waiting(self) -> None:
        provider, waiting = self._provider, None
        self._pods.want(for_trials=self._has_trials, for_machines=self.chooses_machines)
        self._pods.start()
        if not isinstance(provider, MakesGroups):
            return
        if provider.needs_cluster_id and self._view.is_fresh:
            self._jobs.identify(provider)
        if self.chooses_machines and not (self._view.problem or self._jobs.cannot_identify):
            waiting = self._pods.for_machines() if self._view.is_fresh else Waiting(is_read=False)
        self._fleet.set_waiting(waiting)

    def _propose_trials(self) -> None:
        if not self._has_trials:
            return
        # Without the ConfigMap, a restart would buy each VM again.
        is_safe = self._view.is_fresh and self._jobs.can_store
        waiting = self._pods.needs() if is_safe and self._store.has_room_for_trials else {}
        groups, tried, now = self._result.for_trials, self._store.tried(), self._clock.monotonic()
        self._fleet.set_trials(self._proposer.propose(waiting, groups, tried, now))

    def _start_jobs(self) -> None:
        if not self._view.is_fresh:  # They would fail too, and the view has said why.
            return
        self._jobs.sync(may_write=self._writes)
        if self._writes:
            self._jobs.label(self._result.unlabelled)
            self.replacer.write(self._jobs)
            self._jobs.post(self._fleet.history.notices)
        if self._writes and self._deletes and isinstance(self._provider, ReadsMachines):
            self._jobs.delete_stale(self._stale, self._provider)
