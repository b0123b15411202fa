"""The metrics that are the same on every cloud.

They are worked out from the status snapshot at each scrape, so a group that goes takes its
series with it. No label holds text from a caller.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from prometheus_client import CollectorRegistry
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector

from cloudprovider.config.reloader import ReloadStatus
from cloudprovider.history import Past
from cloudprovider.kubernetes.marks import Reason
from cloudprovider.kubernetes.observation import ClusterStatus
from cloudprovider.model import FailureCause, InstanceState
from cloudprovider.planner.plan import Plan
from cloudprovider.planner.replacing.executor import Result
from cloudprovider.rpc.messages import LATENCY_BUCKETS, CallStats
from cloudprovider.signals.signal import SignalStatus
from cloudprovider.status.snapshot import PoolStatus, Status

Samples = Iterable[tuple[Sequence[str], float | None]] | float
"""A value for each set of labels, where None gives no series; or a metric's only value."""

_CLASSES = {True: "out_of_resources", False: "other"}


def registry_of(collect: Callable[[], Iterable[Metric]]) -> CollectorRegistry:
    class Everything(Collector):
        def collect(self) -> Iterable[Metric]:
            return collect()

    registry = CollectorRegistry()
    registry.register(Everything())
    return registry


def gauge(name: str, meaning: str, samples: Samples, *labels: str) -> Metric:
    return _filled(GaugeMetricFamily(f"migscaler_{name}", meaning, labels=labels), samples)


def counter(name: str, meaning: str, samples: Samples, *labels: str) -> Metric:
    return _filled(CounterMetricFamily(f"migscaler_{name}", meaning, labels=labels), samples)


def _filled(family: GaugeMetricFamily | CounterMetricFamily, samples: Samples) -> Metric:
    for labels, value in samples if isinstance(samples, Iterable) else [((), samples)]:
        if value is not None:
            family.add_metric(labels, value)
    return family


def of_status(status: Status[object]) -> Iterator[Metric]:
    yield from _of_calls(status.calls)
    yield from _of_groups(status.plan, status.histories)
    yield from _of_pools(status.pools, status.plan)
    yield from _of_replacing(status.plan)
    spent = (((pool, str(spot).lower()), usd) for (pool, spot), usd in status.spent.items())
    yield counter("spent_dollars", "What the machines have cost.", spent, "pool", "spot")
    yield from _of_signals(status.signals)
    yield gauge(
        "certificate_expiry_timestamp_seconds",
        "When the certificate in use expires: server or ca.",
        [([name], end.timestamp()) for name, end in status.certificate_expiries.items()],
        "certificate",
    )
    yield from _of_reloads(status.reloads)
    if status.cluster:
        warnings = sum(len(status.node_warnings(each)) for each in status.plan.groups)
        yield from _of_cluster(status.cluster, warnings)
    yield counter("tls_handshake_failures", "TLS handshakes that failed.", status.failed_handshakes)
    yield counter(
        "log_lines_dropped", "Lines dropped as the log was not read.", status.dropped_log_lines
    )


def _of_calls(calls: Mapping[str, CallStats]) -> Iterator[Metric]:
    codes = (
        ((method, code), count)
        for method, stats in calls.items()
        for code, count in {
            "OK": sum(stats.buckets) - sum(stats.failures.values()),
            **stats.failures,
        }.items()
    )
    yield counter("calls", "gRPC calls answered.", codes, "method", "code")
    latency = HistogramMetricFamily(
        "migscaler_call_duration_seconds", "Time spent answering a gRPC call.", labels=["method"]
    )
    bounds = [*map(str, LATENCY_BUCKETS), "+Inf"]
    for method, stats in calls.items():
        buckets = list(zip(bounds, itertools.accumulate(stats.buckets), strict=True))
        latency.add_metric([method], buckets, stats.seconds)
    yield latency


def _of_groups(plan: Plan, histories: Mapping[str, Past]) -> Iterator[Metric]:
    yield gauge("ready", "1 once the node groups have been read.", plan.facts.is_ready)
    plans = [
        plan.groups[key] for key in plan.facts.groups
    ]  # Without those that are yet to be made.
    groups = [each.group for each in plans]
    for name, meaning, values in (
        ("target_size", "The size asked for.", [p.limits.size for p in plans]),
        ("min_size", "The minimum in force, with signals.", [p.limits.minimum for p in plans]),
        ("max_size", "The maximum.", [p.limits.allowed for p in plans]),
        ("hourly_cost_dollars", "What its machines cost now.", [g.hourly_cost for g in groups]),
        ("left_alone", "1 while its VMs seem to be others'.", [p.is_left_alone for p in plans]),
        ("paused", "1 while it is paused.", [bool(p.pause) for p in plans]),
        ("withheld", "VMs hidden from the autoscaler.", [len(p.ties.withheld) for p in plans]),
        ("outdated", "VMs on an earlier template.", [len(plan.facts.outdated(g)) for g in groups]),
    ):
        samples = (([group.path], value) for group, value in zip(groups, values, strict=True))
        yield gauge(f"group_{name}", meaning, samples, "group")
    made = (
        ((g.path, g.base.rpartition("/")[2], str(g.offering or ""), g.reason), 1)
        for g in groups
        if g.base
    )
    meaning = "1 for each group that migscaler has made, with why its machine was first chosen."
    yield gauge("group_made", meaning, made, "group", "base", "machine", "reason")
    members, errors, failures, causes = [], [], [], []
    for group in groups:
        instances = group.instances
        states = Counter(each.state for each in instances)
        members += [((group.path, state.value), states[state]) for state in InstanceState]
        classes = Counter(each.failure.out_of_resources for each in instances if each.failure)
        by_cause = histories.get(group.id, Past()).failures
        causes += [((group.path, each.value), by_cause.get(each, 0)) for each in FailureCause]
        other = by_cause.get(FailureCause.OTHER, 0)
        so_far = {True: sum(by_cause.values()) - other, False: other}
        errors += [((group.path, name), classes[key]) for key, name in _CLASSES.items()]
        failures += [((group.path, name), so_far[key]) for key, name in _CLASSES.items()]
    meaning = "Members, by state: running, creating or deleting."
    yield gauge("group_members", meaning, members, "group", "state")
    meaning = "Members that failed to be created, by class: out_of_resources or other."
    yield gauge("group_errors", meaning, errors, "group", "class")
    # The autoscaler clears a failed member within a loop, so a scrape can miss it in the gauge.
    meaning = "Members that have failed, by class: out_of_resources or other."
    yield counter("group_failures", meaning, failures, "group", "class")
    yield counter("group_creation_failures", "The same, by cause.", causes, "group", "cause")


def _of_pools(pools: Sequence[PoolStatus], plan: Plan) -> Iterator[Metric]:
    for name, meaning, values in (
        ("target_size", "The sum of its groups' sizes.", [each.size for each in pools]),
        ("min_size", "The sum of its groups' minimums.", [each.min_in_force for each in pools]),
        ("max_size", "The maximum, if it has one.", [each.max for each in pools]),
    ):
        samples = (([pool.name], value) for pool, value in zip(pools, values, strict=True))
        yield gauge(f"pool_{name}", meaning, samples, "pool")
    for name, meaning in (
        ("used", "What it takes of max_cpus or max_cost."),
        ("limit", "That limit."),
    ):
        amounts = (((p.name, b.key), getattr(b, name)) for p in pools for b in p.budgets)
        yield gauge(f"pool_budget_{name}", meaning, amounts, "pool", "key")
    members = (((g.pool, g.path), 1) for g in plan.facts.provided if g.pool in plan.facts.pools)
    yield gauge("pool_group", "1 for each group of a pool.", members, "pool", "group")


def _of_replacing(plan: Plan) -> Iterator[Metric]:
    scopes = plan.memory.replacing
    nodes = Counter(
        (name, each.reason, each.state)
        for name, scope in scopes.items()
        for each in scope.candidates.values()
    )
    meaning = "Nodes to replace, by state: due, blocked, waiting or leaving."
    yield gauge("replacing_nodes", meaning, nodes.items(), "pool", "reason", "state")
    names = sorted({"", *plan.facts.pools, *scopes})
    halted = (([name], name in scopes and scopes[name].is_halted) for name in names)
    meaning = "1 while replacing has stopped, since a template's new nodes do not become Ready."
    yield gauge("replacing_halted", meaning, halted, "pool")
    moves = (
        ((name, *key), scope.results.get(key, 0))
        for name, scope in scopes.items()
        for key in itertools.product(Reason, Result)
    )
    meaning = "Nodes that it has tried to replace."
    yield counter("pool_moves", meaning, moves, "pool", "reason", "result")


def _of_cluster(cluster: ClusterStatus, of_groups: int) -> Iterator[Metric]:
    is_up = cluster.node_count is not None and not cluster.problem
    yield gauge("cluster_up", "1 while the cluster's Nodes are being watched.", is_up)
    warnings = of_groups + len(cluster.failures)
    meaning = "Open warnings about Nodes, and about what cannot be written to the cluster."
    yield gauge("cluster_warnings", meaning, warnings)


def _of_reloads(reloaders: Sequence[ReloadStatus]) -> Iterator[Metric]:
    reloads = [((each.name, "ok"), each.successes) for each in reloaders]
    reloads += [((each.name, "failed"), each.failures) for each in reloaders]
    yield counter("reloads", "Changed files that were read.", reloads, "what", "result")
    yield gauge(
        "reload_failing",
        "1 while the files on disk are broken, and older ones are in use.",
        [([each.name], bool(each.problems)) for each in reloaders],
        "what",
    )


def _of_signals(statuses: Sequence[SignalStatus]) -> Iterator[Metric]:
    keys = [(each.entry, each.name, each.type) for each in statuses]
    for name, meaning, values in (
        ("value", "The last reading.", [each.value for each in statuses]),
        ("requested_nodes", "The nodes that it asks for.", [each.requested for each in statuses]),
        ("age_seconds", "The age of the last reading.", [each.age for each in statuses]),
        ("up", "1 while the source answers.", [each.up for each in statuses]),
        ("lapsed", "1 once the last reading is too old to use.", [e.lapsed for e in statuses]),
    ):
        yield gauge(
            f"signal_{name}", meaning, zip(keys, values, strict=True), "entry", "signal", "type"
        )
