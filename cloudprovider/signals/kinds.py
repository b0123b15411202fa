"""The source and the rule of each type of trigger. A new type needs a line for each."""

from cloudprovider.signals.feed import Source
from cloudprovider.signals.rules import LoadRule, ProportionalRule, Rule, WindowRule
from cloudprovider.signals.settings.cron import CronMetadata
from cloudprovider.signals.settings.etcd import EtcdMetadata
from cloudprovider.signals.settings.load import LoadMetadata
from cloudprovider.signals.settings.trigger import AnyMetadata
from cloudprovider.signals.settings.workload import WorkloadMetadata


def source_for(metadata: AnyMetadata) -> Source:
    """Does no I/O. The imports are here so that a client is loaded only if it is used."""
    match metadata:
        case EtcdMetadata():
            from cloudprovider.signals.sources.etcd import Etcd

            return Etcd(metadata)
        case WorkloadMetadata():
            from cloudprovider.signals.sources.pods import Pods

            return Pods(metadata)
        case LoadMetadata():
            return _collector_for(metadata)
        case CronMetadata():
            from cloudprovider.signals.sources.cron import Cron

            return Cron()


def _collector_for(metadata: LoadMetadata) -> Source:
    from cloudprovider.signals.sources.collectors import LoadWatcher, Prometheus, SignalFx

    if metadata.watcher_address:
        return LoadWatcher(metadata.watcher_address)
    provider = metadata.metric_provider
    if provider.type != "KubernetesMetricsServer":
        return Prometheus(provider) if provider.type == "Prometheus" else SignalFx(provider)
    from cloudprovider.signals.sources.metrics_server import MetricsServer

    return MetricsServer(provider.kubeconfig)


def rule_for(metadata: AnyMetadata) -> Rule:
    match metadata:
        case EtcdMetadata():
            return ProportionalRule(metadata, f"key {metadata.watch_key}")
        case WorkloadMetadata():
            counted = "nodes with pods" if metadata.group_by_node else "pods"
            return ProportionalRule(metadata, f"the count of {counted} '{metadata.pod_selector}'")
        case LoadMetadata():
            return LoadRule(metadata)
        case CronMetadata():
            return WindowRule(metadata)
