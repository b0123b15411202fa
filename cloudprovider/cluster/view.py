"""A current copy of the cluster's Nodes, kept by a list and then a watch."""

import logging
import math
import threading
from collections.abc import Callable
from typing import Any

from cloudprovider.cluster.nodes import NODES, ClusterNode
from cloudprovider.cluster.session import Session
from cloudprovider.cluster.watch import STALE, STALE_AFTER, Watch, fill
from cloudprovider.problems import Problem
from cloudprovider.runtime.damper import doubled
from cloudprovider.runtime.logs import ProblemLog
from cloudprovider.runtime.replies import RequestError

log = logging.getLogger(__name__)

# A parsed Node is large, so its pages are small. The most pages still hold 75,000 Nodes.
_QUERY = {"limit": "75"}
_FIRST_RETRY = 1.0
_LONGEST_RETRY = 15.0


class _Nodes:
    """The store of one list, and of the watch that follows it."""

    def __init__(self) -> None:
        self.by_name: dict[str, ClusterNode] = {}
        self.has_news = True

    def put(self, item: Any) -> None:
        node = ClusterNode.of(item)
        if node != self.by_name.get(node.name):  # Most events are heartbeats.
            self.by_name[node.name], self.has_news = node, True

    def delete(self, item: Any) -> None:
        self.by_name.pop(item["metadata"]["name"], None)
        self.has_news = True


class NodeView:
    """`changed` is called on the view's thread. In an outage the last copy stands.

    Age is judged whenever someone asks, so it shows even if that thread is stuck. `changed` is not
    called for age alone.
    """

    def __init__(self, session: Session, changed: Callable[[], None]) -> None:
        self._session = session
        self._changed = changed
        self._problems = ProblemLog(log)
        self._lock = threading.RLock()
        self._nodes: dict[str, ClusterNode] | None = None
        self.current_at = -math.inf
        """The latest instant at which the copy is known to have been current."""
        self._failure: Problem | None = None
        self._retries = 0

    @property
    def problem(self) -> Problem | None:
        """Why the copy is not current. None also before the first attempt ends."""
        with self._lock:
            age = self._session.clock.monotonic() - self.current_at
            is_old = self._nodes is not None and age >= STALE_AFTER
            problem = self._failure or (STALE if is_old else None)
            self._log(problem)
            return problem

    def nodes(self) -> dict[str, ClusterNode] | None:
        """By name. None until they have been listed."""
        return None if self._nodes is None else self._nodes.copy()

    @property
    def is_fresh(self) -> bool:
        return self._nodes is not None and not self.problem

    def run(self) -> None:
        """Until the session is closed."""
        while not self._session.interrupted:
            try:
                with self._session.connect() as api:
                    Watch(api, NODES, _QUERY, _Nodes, self).run()
            except RequestError as error:
                if not self._session.interrupted:
                    self.on_problem(error)
                wait = doubled(_FIRST_RETRY, self._retries, _LONGEST_RETRY)
                self._session.sleep_until(self._session.clock.monotonic() + wait)
                self._retries += 1

    def read_once(self) -> None:
        began = self._session.clock.monotonic()
        try:
            with self._session.connect() as api:
                fill(api, NODES, _QUERY, store := _Nodes())
        except RequestError as error:
            self.on_problem(error)
        else:
            self.on_current(store, began)
            self._set_failure(None)

    # The watch's `Listener`.

    def on_current(self, store: _Nodes, at: float) -> None:
        with self._lock:
            before = self.problem
            self._nodes, self.current_at = store.by_name, at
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
        if not problem:
            self._problems.clear(self, "nodes", "Kubernetes: Nodes can be read again")
            return
        text = (
            f"Kubernetes: cannot read the Nodes: {problem}. Scaling goes on, but no running VM is "
            "deleted as unregistered meanwhile"
        )
        self._problems.report(self, "nodes", text, cause="unreadable")
