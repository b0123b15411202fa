"""The metrics that are about Compute Engine."""

from collections.abc import Iterator
from datetime import UTC, datetime, time

from prometheus_client.metrics_core import Metric

from cloudprovider.status.metrics import counter, gauge
from providers.gce.compute.errors import Cause
from providers.gce.provider import GceProvider


def of_provider(provider: GceProvider, now: float) -> Iterator[Metric]:
    counts = provider.compute.caller.counts()
    yield counter("gce_calls", "Attempts at calling Google.", ["method", "result"], counts.items())
    refused = sum(n for (_, result), n in counts.items() if result == Cause.THROTTLED.value)
    yield counter(
        "gce_throttled",
        "Calls refused by Google's rate limits, or held back by our own budget.",
        ["by"],
        [(["api"], refused), (["budget"], provider.compute.budget.delays)],
    )
    groups = provider.discovery.groups()
    yield gauge(
        "state_age_seconds",
        "How long ago the least recently read group was read.",
        [],
        [((), max((now - group.heard_at for group in groups), default=0))],
    )
    yield gauge(
        "group_unreadable",
        "1 while the group is stale, or its members or instance template cannot be read.",
        ["group"],
        [([str(group.ref)], bool(group.unreadable or group.stale_since)) for group in groups],
    )
    idle = len(provider.discovery.idle_entries())
    yield gauge("idle_entries", "Entries of node_groups that select no MIG.", [], [((), idle)])
    yield counter(
        "abandoned_deletions",
        "Acknowledged deletions that kept failing, and left their VMs running.",
        [],
        [((), provider.follower.abandoned)],
    )
    yield gauge(
        "prices_date_timestamp_seconds",
        "The date of the rate table in use.",
        [],
        [((), datetime.combine(provider.upkeep.prices.table.date, time(), UTC).timestamp())],
    )
