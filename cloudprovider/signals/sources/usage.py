"""Polls one source of node measurements, for all the groups that share it."""

import math
from collections.abc import Collection, Iterable
from typing import Protocol

from cloudprovider.problems import Problem
from cloudprovider.runtime import replies
from cloudprovider.signals.feed import Feed
from cloudprovider.signals.rules import Use
from cloudprovider.signals.settings.load import LoadMetadata, Resource
from cloudprovider.signals.sources.collectors import LoadWatcher, Prometheus, Sample, SignalFx

_INTERVAL = 30.0  # The same as Trimaran's.


class Collector(Protocol):
    name: str
    cure_if_empty: str
    """What to check when it answers, but measures no node."""

    def collect(self, resources: Collection[Resource], feed: Feed) -> Iterable[Sample]:
        """Raises RequestError. It may give other resources too."""


class Poller:
    def __init__(self, settings: LoadMetadata) -> None:
        self._collector = _collector_for(settings)
        self.name = self._collector.name

    def follow(self, feed: Feed) -> None:
        began = feed.clock.monotonic()
        found: dict[Resource, dict[str, Use]] = {resource: {} for resource in feed.topics}
        with replies.parsing():
            for resource, host, mean, deviation in self._collector.collect(found.keys(), feed):
                # A figure that makes no sense leaves its node unknown, rather than idle.
                if resource in found and 0 <= mean < math.inf:
                    node = host.partition(".")[0].partition(":")[0]
                    use = Use(mean, deviation if 0 <= deviation < math.inf else 0.0)
                    found[resource][node] = max(use, found[resource].get(node, use))
        for resource, usage in found.items():
            if usage:
                feed.publish(resource, usage, watched=False)
            else:
                text, cure = f"has the {resource} use of no node", self._collector.cure_if_empty
                feed.fail(resource, Problem("", text, cure, code="no_value"))
        feed.sleep_until(began + _INTERVAL)

    def close(self) -> None:
        pass


def _collector_for(settings: LoadMetadata) -> Collector:
    if settings.watcher_address:
        return LoadWatcher(settings.watcher_address)
    provider = settings.metric_provider
    match provider.type:
        case "Prometheus":
            return Prometheus(provider)
        case "SignalFx":
            return SignalFx(provider)
        case "KubernetesMetricsServer":
            from cloudprovider.signals.sources.metrics_server import MetricsServer

            return MetricsServer(provider.kubeconfig)
