"""The one view of the waiting pods, and of what else decides which machine holds them.

Each kind is watched only from when something first needs it.
"""

import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from cloudprovider.cluster.pods import with_volumes
from cloudprovider.cluster.session import Session
from cloudprovider.cluster.view import DAEMON_SETS, VOLUMES, WAITING_PODS, View
from cloudprovider.kubernetes.scheduling import Needs
from cloudprovider.planner.facts import Waiting
from cloudprovider.problems import Problem


class WaitingPods:
    """One thread calls it, but any may ask for its problems."""

    def __init__(self, session: Session, changed: Callable[[], None]) -> None:
        self._changed = changed
        self._pods = View(WAITING_PODS, session, self._note_change)
        self._daemon_sets = View(DAEMON_SETS, session, self._note_change)
        self._volumes = View(VOLUMES, session, self._note_change)
        self._wanted: list[View[Any]] = []
        self._threads: dict[View[Any], threading.Thread] = {}
        self._latest: Waiting | None = None

    @property
    def threads(self) -> list[threading.Thread]:
        return list(self._threads.values())

    def want(self, *, for_trials: bool, for_machines: bool) -> None:
        others: list[View[Any]] = [self._daemon_sets, self._volumes] if for_machines else []
        self._wanted = [self._pods, *others] if for_trials or for_machines else []

    def start(self) -> None:
        """It may be called again."""
        for view in (each for each in self._wanted if each not in self._threads):
            thread = threading.Thread(target=view.run, name="cluster", daemon=True)
            thread.start()
            self._threads[view] = thread

    def try_once(self) -> None:
        for view in self._wanted:
            view.try_once()

    def problems(self) -> Iterator[Problem]:
        for view in self._wanted:
            if problem := view.problem:
                yield problem.at(f"cannot read the {view.noun}")

    def needs(self) -> Mapping[str, Needs]:
        """By the pod's name. Empty unless that is current."""
        pods = self._pods.objects() if self._pods.is_fresh else None
        return {name: each.needs for name, each in (pods or {}).items()}

    def for_machines(self) -> Waiting | None:
        if self._pods.problem or self._daemon_sets.problem:
            return None
        if not all(each.is_fresh or each.problem for each in self._wanted):
            return Waiting(is_read=False)
        if not (latest := self._latest):
            self._latest = Waiting()  # So that a change from here on is not lost.
            places = dict((self._volumes.objects() or {}).values())
            pods = with_volumes(self._pods.objects() or {}, places)
            latest = Waiting(pods, tuple((self._daemon_sets.objects() or {}).values()))
            self._latest = self._latest and latest
        return latest

    def _note_change(self) -> None:
        self._latest = None
        self._changed()
