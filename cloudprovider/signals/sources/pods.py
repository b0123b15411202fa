"""Counts the pods that match a selector: one list, then a watch.

The API server does the filtering, also by phase, so a pod that finishes or loses its label arrives
as a deletion. Of each pod only its id and its node are kept.
"""

import contextlib
import sys
from collections import Counter
from typing import Any

from cloudprovider.cluster.client import Api
from cloudprovider.cluster.watch import list_and_watch
from cloudprovider.signals.feed import Feed
from cloudprovider.signals.settings.workload import EVERY_NAMESPACE, WorkloadMetadata

_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"


class Pods:
    def __init__(self, settings: WorkloadMetadata) -> None:
        self.name = f"Kubernetes, for pods '{settings.pod_selector}'"
        self._settings = settings
        self._query = {"labelSelector": settings.pod_selector, "fieldSelector": _UNFINISHED}

    def follow(self, feed: Feed) -> None:
        with contextlib.closing(Api(self._settings.kubeconfig, feed)) as api:
            namespace = self._settings.namespace or api.namespace
            scope = "" if namespace == EVERY_NAMESPACE else f"/namespaces/{namespace}"
            list_and_watch(
                api,
                f"/api/v1{scope}/pods",
                self._query,
                new_store=lambda: _PodCounter(by_node=self._settings.group_by_node),
                on_current=lambda pods: feed.publish(None, pods.count),
            )

    def close(self) -> None:
        pass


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
