"""Counts the pods that match a selector: one list, then a watch.

The API server does the filtering, also by phase, so a pod that finishes or loses its label arrives
as a deletion. Of each pod only its id and its node are kept.
"""

import contextlib
import math
import sys
from collections import Counter
from functools import partial
from typing import Any

from cloudprovider.cluster.client import Api, Memory
from cloudprovider.cluster.watch import STALE, STALE_AFTER, Watch
from cloudprovider.runtime.replies import RequestError
from cloudprovider.signals.feed import Feed, Proof, Source
from cloudprovider.signals.settings.workload import EVERY_NAMESPACE, WorkloadMetadata

_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"


class Pods(Source):
    def __init__(self, settings: WorkloadMetadata) -> None:
        self.name = f"Kubernetes, for pods '{settings.pod_selector}'"
        self._settings = settings
        self._memory = Memory()
        self._query = {"labelSelector": settings.pod_selector, "fieldSelector": _UNFINISHED}

    def follow(self, feed: Feed) -> None:
        with contextlib.closing(Api(self._settings.kubeconfig, feed, self._memory)) as api:
            namespace = self._settings.namespace or api.namespace
            scope = "" if namespace == EVERY_NAMESPACE else f"/namespaces/{namespace}"
            new_store = partial(_PodCounter, by_node=self._settings.group_by_node)
            Watch(api, f"/api/v1{scope}/pods", self._query, new_store, _Publisher(feed)).run()


class _PodCounter:
    def __init__(self, *, by_node: bool) -> None:
        self._by_node = by_node
        self._node_of: dict[str, str] = {}
        self._pods_on: Counter[str] = Counter()

    @property
    def count(self) -> float:
        return float(len(self._pods_on if self._by_node else self._node_of))

    def put(self, pod: Any) -> None:
        self.delete(pod)
        node = self._node_of[pod["metadata"]["uid"]] = sys.intern(pod["spec"].get("nodeName", ""))
        if node:
            self._pods_on[node] += 1

    def delete(self, pod: Any) -> None:
        if node := self._node_of.pop(pod["metadata"]["uid"], ""):
            self._pods_on[node] -= 1
            if not self._pods_on[node]:
                del self._pods_on[node]


class _Publisher:
    """The watch's `Listener`. A count is a reading only while changes to it are followed."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._count, self._at = 0.0, -math.inf
        self._is_watching = False

    def on_current(self, store: _PodCounter, at: float) -> None:
        self._count, self._at = store.count, at
        if self._is_watching:
            self._publish()

    def on_watching(self) -> None:
        self._is_watching = True
        self._publish()

    def on_problem(self, error: RequestError) -> None:
        self._is_watching = False
        self._feed.fail(None, error.problem)

    def _publish(self) -> None:
        proof = Proof(self._at, self._at + STALE_AFTER, STALE)
        self._feed.publish_proven(None, self._count, proof)
