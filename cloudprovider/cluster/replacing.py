"""The cluster's part in replacing nodes: it shows the planner the hosts, and marks the Nodes."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from cloudprovider.cluster.hosts import Residents, is_concerned
from cloudprovider.cluster.jobs import Jobs
from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.cluster.session import Session
from cloudprovider.cluster.writes import NodeMarks
from cloudprovider.fleet import Fleet
from cloudprovider.planner.plan import Plan
from cloudprovider.planner.replacing.stage import Notice
from cloudprovider.problems import Problem
from cloudprovider.runtime.clock import Clock

_MOST_NOTICES = 200
_REST = 10  # Times as long as it took to put the hosts together, before that is done again.


class Replacer:
    """One thread calls it, but any may call `follow` and `problems`."""

    def __init__(
        self, kubeconfig: Path | None, fleet: Fleet, clock: Clock, changed: Callable[[], None]
    ) -> None:
        self._kubeconfig, self._fleet, self._clock, self._changed = (
            kubeconfig,
            fleet,
            clock,
            changed,
        )
        self._plan = Plan()
        self._notices = deque[Notice](maxlen=_MOST_NOTICES)
        self._residents: Residents | None = None
        self._nodes: Mapping[str, ClusterNode] = {}
        self._proved: Mapping[str, ClusterNode] = {}
        self._is_concerned = False
        self._next_at = -math.inf

    @property
    def alive(self) -> bool:
        residents = self._residents
        is_running = not residents or all(each.is_alive() for each in residents.threads)
        return is_running or residents is not self._residents  # It may just have been closed.

    def close(self) -> None:
        residents, self._residents = self._residents, None
        if residents:
            residents.close()

    def problems(self) -> Iterator[Problem]:
        return residents.problems() if (residents := self._residents) else iter(())

    def follow(self, _: Plan, plan: Plan) -> None:
        """A watcher of the planner."""
        self._plan = plan
        self._notices += plan.notices
        if plan.notices or any(each.wishes for each in plan.memory.replacing.values()):
            self._changed()

    def see(self, nodes: Mapping[str, ClusterNode], proved: Mapping[str, ClusterNode]) -> None:
        """`proved` has our Nodes, by their instances' ids."""
        self._nodes, self._proved = nodes, proved
        self._is_concerned = any(map(is_concerned, proved.values()))

    def read_once(self, *, is_wanted: bool) -> None:
        if is_wanted or self._is_concerned:
            self._residents = Residents(Session(self._kubeconfig, self._clock))
            self._residents.read_once()
            self._publish(self._residents)

    def step(self, *, is_fresh: bool) -> None:
        plan = self._plan
        is_busy = any(each.job for each in plan.memory.replacing.values())
        if not (is_busy or self._is_concerned or plan.facts.may_replace):
            self.close()
        elif not self._residents:
            residents = Residents(Session(self._kubeconfig, self._clock))
            residents.start()
            self._residents = residents
        if not (self._residents and is_fresh):
            self._fleet.set_hosts(None)
        elif (began := self._clock.monotonic()) >= self._next_at:
            self._publish(self._residents)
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
        jobs.post(self._notices)

    def _publish(self, residents: Residents) -> None:
        ids = {node.name: key for key, node in self._proved.items()}
        self._fleet.set_hosts(residents.hosts(self._nodes, ids))
