"""A current copy of the cluster's Nodes, kept by a list and then a watch."""

import logging
from collections.abc import Callable
from typing import Any

from cloudprovider.cluster.nodes import NODES, ClusterNode
from cloudprovider.cluster.session import Session
from cloudprovider.cluster.watch import fill, list_and_watch
from cloudprovider.runtime.replies import RequestError
from cloudprovider.status.logs import ProblemLog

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
    """`changed` is called on the view's thread. In an outage the last copy stands."""

    def __init__(self, session: Session, changed: Callable[[], None]) -> None:
        self._session = session
        self._changed = changed
        self._problems = ProblemLog(log)
        self._nodes: dict[str, ClusterNode] | None = None
        self._problem = ""
        self._retry = _FIRST_RETRY

    @property
    def problem(self) -> str:
        """Why the copy is not current, with the cure. Empty also before the first attempt ends."""
        return self._problem

    def nodes(self) -> dict[str, ClusterNode] | None:
        """By name. None until they have been listed."""
        return None if self._nodes is None else self._nodes.copy()

    @property
    def is_fresh(self) -> bool:
        return self._nodes is not None and not self._problem

    def run(self) -> None:
        """Until the session is closed."""
        while not self._session.interrupted:
            try:
                with self._session.connect() as api:
                    list_and_watch(api, NODES, _QUERY, _Nodes, self._on_current)
            except RequestError as error:
                if not self._session.interrupted:
                    self._on_failure(error)
                self._session.sleep_until(self._session.clock.monotonic() + self._retry)
                self._retry = min(2 * self._retry, _LONGEST_RETRY)

    def read_once(self) -> None:
        try:
            with self._session.connect() as api:
                fill(api, NODES, _QUERY, store := _Nodes())
        except RequestError as error:
            self._on_failure(error)
        else:
            self._on_current(store)

    def _on_current(self, store: _Nodes) -> None:
        if store.has_news:
            store.has_news = False
            self._nodes, self._problem, self._retry = store.by_name, "", _FIRST_RETRY
            self._problems.clear(self, "nodes", "Kubernetes: Nodes can be read again")
            self._changed()

    def _on_failure(self, error: RequestError) -> None:
        self._problem = str(error)
        text = (
            f"Kubernetes: cannot read the Nodes: {error}. Scaling goes on, but no running VM is "
            "deleted as unregistered meanwhile"
        )
        self._problems.report(self, "nodes", text, cause="unreadable")
        self._changed()
