"""The cluster's part in replacing nodes: it shows the planner the hosts, and marks the Nodes.

The hosts take every pod of the cluster. So those are watched only while something needs them.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from cloudprovider.cluster.draining import BoundPod
from cloudprovider.cluster.hosts import Hosts
from cloudprovider.cluster.jobs import Jobs
from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.cluster.session import Session
from cloudprovider.cluster.view import BOUND_PODS, DISRUPTION_BUDGETS, VOLUMES, View
from cloudprovider.cluster.writes import NodeMarks
from cloudprovider.fleet import Fleet
from cloudprovider.kubernetes import marks
from cloudprovider.kubernetes.hosts import Host
from cloudprovider.planner.plan import Plan
from cloudprovider.problems import Problem
from cloudprovider.runtime.clock import Clock

_REST = 10  # Times as long as it took to put the hosts together, before that is done again.


class _Views:
    """Of what runs on the nodes. They last until their session is closed."""

    def __init__(self, kubeconfig: Path | None, clock: Clock) -> None:
        self.session = session = Session(kubeconfig, clock)
        self.pods = View(BOUND_PODS, session)
        self._budgets = View(DISRUPTION_BUDGETS, session)
        self._volumes = View(VOLUMES, session)
        self.all: list[View[Any]] = [self.pods, self._budgets, self._volumes]
        self.threads = [
            threading.Thread(target=e.run, name="cluster", daemon=True) for e in self.all
        ]
        self._hosts = Hosts(clock)

    def hosts(self, nodes: Mapping[str, ClusterNode]) -> dict[str, Host] | None:
        """None unless all is current."""
        if not all(each.is_fresh for each in self.all):
            return None
        budgets = (self._budgets.objects() or {}).values()
        places = dict((self._volumes.objects() or {}).values())
        return self._hosts.of(nodes, self.pods.objects() or {}, budgets, places)


class Replacer:
    """One thread calls it, but any may call `follow`, `problems` and `running_pods`."""

    def __init__(
        self, kubeconfig: Path | None, fleet: Fleet, clock: Clock, changed: Callable[[], None]
    ) -> None:
        self._kubeconfig = kubeconfig
        self._fleet = fleet
        self._clock = clock
        self._changed = changed
        self._plan = Plan()
        self.always_watches = False
        """For a dry run's preview, or the cost of each namespace."""
        self._views: _Views | None = None
        self._nodes: Mapping[str, ClusterNode] = {}
        self._proved: Mapping[str, ClusterNode] = {}
        self._is_concerned = False
        self._next_at = -math.inf

    @property
    def alive(self) -> bool:
        views = self._views
        started = (each for each in views.threads if each.ident) if views else ()
        return all(each.is_alive() for each in started) or views is not self._views

    def close(self) -> None:
        views, self._views = self._views, None
        if views:
            views.session.close()

    def problems(self) -> Iterator[Problem]:
        for view in views.all if (views := self._views) else ():
            if problem := view.problem:
                yield problem.at(f"cannot read the {view.noun}")

    def running_pods(self) -> tuple[Iterable[BoundPod], Mapping[str, ClusterNode]] | None:
        """With our Nodes, by their instances' ids. None unless they are watched, and current."""
        views = self._views
        pods = views.pods.objects() if views and views.pods.is_fresh else None
        return None if pods is None else (pods.values(), self._proved)

    def follow(self, _: Plan, plan: Plan) -> None:
        """A watcher of the planner."""
        self._plan = plan
        self._fleet.history.notices += plan.notices
        if plan.notices or any(each.wishes for each in plan.memory.replacing.values()):
            self._changed()

    def see(self, nodes: Mapping[str, ClusterNode], proved: Mapping[str, ClusterNode]) -> None:
        """`proved` has our Nodes, by their instances' ids."""
        self._nodes, self._proved = nodes, proved
        self._is_concerned = any(map(_is_concerned, proved.values()))

    def read_once(self, *, is_wanted: bool) -> None:
        if is_wanted or self._is_concerned:
            self._views = _Views(self._kubeconfig, self._clock)
            for view in self._views.all:
                view.read_once()
            self._publish(self._views)

    def step(self, *, is_fresh: bool) -> None:
        plan = self._plan
        is_busy = any(each.job for each in plan.memory.replacing.values())
        if not (is_busy or self._is_concerned or self.always_watches or plan.facts.may_replace):
            self.close()
        elif not self._views:
            self._views = _Views(self._kubeconfig, self._clock)
            for thread in self._views.threads:
                thread.start()
        if not (self._views and is_fresh):
            self._fleet.set_hosts(None)
        elif (began := self._clock.monotonic()) >= self._next_at:
            self._publish(self._views)
            self._next_at = began + (self._clock.monotonic() - began) * _REST

    def write(self, jobs: Jobs) -> None:
        plan, proved = self._plan, self._proved
        hosts = plan.facts.hosts or {}
        jobs.mark(
            [
                NodeMarks(proved[key], hosts[key].mark, *wish)
                for each in plan.memory.replacing.values()
                for key, wish in each.wishes.items()
                if key in proved and key in hosts
            ]
        )

    def _publish(self, views: _Views) -> None:
        ids = {node.name: key for key, node in self._proved.items()}
        hosts = views.hosts(self._nodes)
        self._fleet.set_hosts(hosts and {ids.get(name, name): e for name, e in hosts.items()})


def _is_concerned(node: ClusterNode) -> bool:
    """Someone has asked to replace it, or it has something of ours that may have to go."""
    is_annotated = marks.is_requested(node.annotations) or marks.MARK in node.annotations
    return is_annotated or marks.AVOID in node.taints
