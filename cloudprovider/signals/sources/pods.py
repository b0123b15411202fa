"""Counts the pods that match a selector: one list, then a watch.

The API server does the filtering, also by phase, so a pod that finishes or loses its label arrives
as a deletion. Of each pod only its id and its node are kept.
"""

import contextlib
import sys
from collections import Counter
from typing import Any

from cloudprovider.signals.feed import Feed
from cloudprovider.signals.settings.workload import EVERY_NAMESPACE, WorkloadMetadata
from cloudprovider.signals.sources import replies
from cloudprovider.signals.sources.kubernetes import Api, ExpiredError

_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"
_SHORTEST_WATCH = 1.0  # A server that ends every watch at once must not be called in a tight loop.


class Pods:
    def __init__(self, settings: WorkloadMetadata) -> None:
        self.name = f"Kubernetes, for pods '{settings.pod_selector}'"
        self._settings = settings
        self._query = {"labelSelector": settings.pod_selector, "fieldSelector": _UNFINISHED}

    def follow(self, feed: Feed) -> None:
        api = Api(self._settings.kubeconfig, feed)
        with contextlib.closing(api), replies.understanding():
            namespace = self._settings.namespace or api.namespace
            scope = "" if namespace == EVERY_NAMESPACE else f"/namespaces/{namespace}"
            path = f"/api/v1{scope}/pods"
            census = self._list(api, path)
            is_current = True
            while is_current and not feed.interrupted:
                began = feed.clock.monotonic()
                try:
                    self._watch(api, path, census, feed)
                except ExpiredError:
                    is_current = False  # Routine, so no outage: the next call lists again.
                feed.rest(began + _SHORTEST_WATCH)

    def close(self) -> None:
        pass

    def _list(self, api: Api, path: str) -> "_Census":
        census = _Census(by_node=self._settings.group_by_node)
        for page in api.pages(path, self._query):
            census.version = page["metadata"]["resourceVersion"]
            for pod in page.pop("items") or ():  # Popped, so that two pages are never held.
                census.add(pod)
        return census

    def _watch(self, api: Api, path: str, census: "_Census", feed: Feed) -> None:
        with api.watch(path, self._query, census.version) as events:
            feed.publish(None, census.count)
            for event in events:
                pod = event["object"]
                census.version = pod["metadata"]["resourceVersion"]
                if event["type"] == "DELETED":
                    census.remove(pod)
                elif event["type"] != "BOOKMARK":
                    census.add(pod)
                feed.publish(None, census.count)


class _Census:
    def __init__(self, *, by_node: bool) -> None:
        self.version = ""
        self._by_node = by_node
        self._node_of: dict[str, str] = {}
        self._pods_on: Counter[str] = Counter()

    @property
    def count(self) -> float:
        return float(len(self._pods_on if self._by_node else self._node_of))

    def add(self, pod: Any) -> None:
        self.remove(pod)
        node = self._node_of[pod["metadata"]["uid"]] = sys.intern(pod["spec"].get("nodeName", ""))
        if node:
            self._pods_on[node] += 1

    def remove(self, pod: Any) -> None:
        if node := self._node_of.pop(pod["metadata"]["uid"], ""):
            self._pods_on[node] -= 1
            if not self._pods_on[node]:
                del self._pods_on[node]
