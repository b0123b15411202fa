"""A current copy of one kind of the cluster's objects, kept by a list and then a watch."""

import logging
import math
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from cloudprovider.cluster import draining, pods
from cloudprovider.cluster.nodes import NODES, ClusterNode
from cloudprovider.cluster.session import Session
from cloudprovider.cluster.watch import STALE, STALE_AFTER, Watch, fill
from cloudprovider.problems import Problem
from cloudprovider.runtime.damper import doubled
from cloudprovider.runtime.logs import ProblemLog
from cloudprovider.runtime.replies import RequestError

log = logging.getLogger(__name__)

_T = TypeVar("_T")

_FIRST_RETRY = 1.0
_LONGEST_RETRY = 15.0


@dataclass(frozen=True, slots=True)
class Subject(Generic[_T]):
    noun: str
    path: str
    query: Mapping[str, str]
    keep: Callable[[Any], _T | None]
    """What is kept of an object's JSON, if anything."""
    without: str
    """What is not done while they cannot be read."""


# A parsed object is large, so pages are small. The most pages still hold 75,000.
_PAGE = {"limit": "75"}
ALL_NODES = Subject(
    "Nodes", NODES, _PAGE, ClusterNode.of, "no running VM is deleted as unregistered"
)
WAITING_PODS = Subject(
    "waiting pods",
    pods.PODS,
    _PAGE | pods.UNSCHEDULED,
    pods.workload_if_waiting,
    "no trial VM is bought and no machine is chosen",
)
DAEMON_SETS = Subject(
    "DaemonSets",
    "/apis/apps/v1/daemonsets",
    _PAGE,
    pods.needs_of_daemon_set,
    "no machine is chosen",
)
VOLUMES = Subject(
    "PersistentVolumes",
    "/api/v1/persistentvolumes",
    _PAGE,
    pods.place_of_volume,
    "machines are chosen without regard to volumes' zones, and no node is replaced",
)
BOUND_PODS = Subject(
    "running pods", pods.PODS, _PAGE | draining.ON_A_NODE, draining.bound_pod, "no node is replaced"
)
DISRUPTION_BUDGETS = Subject(
    "PodDisruptionBudgets", draining.BUDGETS, _PAGE, draining.budget, "no node is replaced"
)


class _Objects(Generic[_T]):
    """The store of one list, and of the watch that follows it."""

    def __init__(self, keep: Callable[[Any], _T | None]) -> None:
        self._keep = keep
        self.by_name: dict[str, _T] = {}
        self.has_news = True

    def put(self, item: Any) -> None:
        if (kept := self._keep(item)) is None:
            self.delete(item)
        elif kept != self.by_name.get(name := _name(item)):  # Most events are heartbeats.
            self.by_name[name], self.has_news = kept, True

    def delete(self, item: Any) -> None:
        self.has_news |= self.by_name.pop(_name(item), None) is not None


def _name(item: Any) -> str:
    namespace, name = item["metadata"].get("namespace"), item["metadata"]["name"]
    return f"{namespace}/{name}" if namespace else name


class View(Generic[_T]):
    """`changed` is called on the view's thread. In an outage the last copy stands.

    Age is judged whenever someone asks, so it shows even if that thread is stuck. `changed` is not
    called for age alone.
    """

    def __init__(
        self, subject: Subject[_T], session: Session, changed: Callable[[], None] = lambda: None
    ) -> None:
        self._subject = subject
        self._session = session
        self._changed = changed
        self._problems = ProblemLog(log)
        self._lock = threading.RLock()
        self._objects: dict[str, _T] | None = None
        self.current_at = -math.inf
        """The latest instant at which the copy is known to have been current."""
        self._failure: Problem | None = None
        self._retries = 0

    @property
    def problem(self) -> Problem | None:
        """Why the copy is not current. None also before the first attempt ends."""
        with self._lock:
            age = self._session.clock.monotonic() - self.current_at
            is_old = self._objects is not None and age >= STALE_AFTER
            problem = self._failure or (STALE if is_old else None)
            self._log(problem)
            return problem

    @property
    def noun(self) -> str:
        return self._subject.noun

    def objects(self) -> dict[str, _T] | None:
        """By name, after any namespace. None until they have been listed."""
        return None if self._objects is None else self._objects.copy()

    @property
    def is_fresh(self) -> bool:
        return self._objects is not None and not self.problem

    def run(self) -> None:
        """Until the session is closed."""
        while not self._session.interrupted:
            try:
                with self._session.connect() as api:
                    new_store = partial(_Objects, self._subject.keep)
                    Watch(api, self._subject.path, self._subject.query, new_store, self).run()
            except RequestError as error:
                if not self._session.interrupted:
                    self.on_problem(error)
                wait = doubled(_FIRST_RETRY, self._retries, _LONGEST_RETRY)
                self._session.sleep_until(self._session.clock.monotonic() + wait)
                self._retries += 1

    def read_once(self) -> None:
        began, store = self._session.clock.monotonic(), _Objects(self._subject.keep)
        try:
            with self._session.connect() as api:
                fill(api, self._subject.path, self._subject.query, store)
        except RequestError as error:
            self.on_problem(error)
        else:
            self.on_current(store, began)
            self._set_failure(None)

    def try_once(self) -> None:
        """Only to learn whether they can be read."""
        try:
            with self._session.connect() as api:
                next(api.pages(self._subject.path, {**self._subject.query, "limit": "1"}))
        except RequestError as error:
            self.on_problem(error)

    # The watch's `Listener`.

    def on_current(self, store: _Objects[_T], at: float) -> None:
        with self._lock:
            before = self.problem
            self._objects, self.current_at = store.by_name, at
            has_news, store.has_news = self.problem != before or store.has_news, False
        if has_news:
            self._changed()

    def on_watching(self) -> None:
        self._retries = 0
        self._set_failure(None)

    def on_problem(self, error: RequestError) -> None:
        self._set_failure(error.problem)

    def _set_failure(self, failure: Problem | None) -> None:
        with self._lock:
            before, self._failure = self.problem, failure
            has_news = self.problem != before
        if has_news:
            self._changed()

    def _log(self, problem: Problem | None) -> None:
        noun = self._subject.noun
        if not problem:
            self._problems.clear(self, noun, f"Kubernetes: {noun} can be read again")
            return
        text = (
            f"Kubernetes: cannot read the {noun}: {problem}. Scaling goes on, but "
            f"{self._subject.without} meanwhile"
        )
        self._problems.report(self, noun, text, cause="unreadable")
