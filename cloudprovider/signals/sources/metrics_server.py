"""Node measurements from metrics-server: the latest use, over the Node's capacity.

Nodes are large and their capacity rarely changes, so it is remembered between collections.
"""

import contextlib
import math
from collections.abc import Collection, Iterator
from pathlib import Path

from cloudprovider.cluster.client import Api, Memory
from cloudprovider.kubernetes.units import parse_quantity
from cloudprovider.signals.feed import Feed
from cloudprovider.signals.settings.load import Resource
from cloudprovider.signals.sources.collectors import Collector, Sample

_RESOURCES: tuple[Resource, ...] = ("cpu", "memory")
# Guesses. A machine can come back under its old name with another size.
_RELIST_AFTER = 900.0
_MOST_SINGLE_READS = 20


class MetricsServer(Collector):
    name = "metrics-server"
    cure_if_empty = "check that `kubectl top nodes` works"

    def __init__(self, kubeconfig: Path | None) -> None:
        self._kubeconfig = kubeconfig
        self._memory = Memory()
        self._capacities: dict[str, dict[Resource, float]] = {}
        self._relist_at = -math.inf

    def collect(self, resources: Collection[Resource], feed: Feed) -> Iterator[Sample]:
        with contextlib.closing(Api(self._kubeconfig, feed, self._memory)) as api:
            usage = {
                item["metadata"]["name"]: _amounts(item["usage"])
                for page in api.pages("/apis/metrics.k8s.io/v1beta1/nodes", {})
                for item in page["items"] or ()
            }
            self._update_capacities(api, usage.keys(), feed.clock.monotonic())
        for node, used in usage.items():
            for resource, amount in used.items():
                if capacity := self._capacities.get(node, {}).get(resource):
                    yield Sample(resource, node, 100 * amount / capacity)

    def _update_capacities(self, api: Api, nodes: Collection[str], now: float) -> None:
        unknown = [node for node in nodes if node not in self._capacities]
        if now >= self._relist_at or len(unknown) > _MOST_SINGLE_READS:
            self._capacities = _list_capacities(api, {})
            self._relist_at = now + _RELIST_AFTER
            return
        for node in unknown:
            self._capacities |= _list_capacities(api, {"fieldSelector": f"metadata.name={node}"})


def _list_capacities(api: Api, query: dict[str, str]) -> dict[str, dict[Resource, float]]:
    return {
        node["metadata"]["name"]: _amounts(capacity)
        for page in api.pages("/api/v1/nodes", query)
        for node in page.pop("items") or ()
        if (capacity := node.get("status", {}).get("capacity"))
    }


def _amounts(quantities: dict[str, str]) -> dict[Resource, float]:
    return {key: float(parse_quantity(quantities[key])) for key in _RESOURCES if key in quantities}
