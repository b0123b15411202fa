"""The provider's part of the status snapshot, and its metrics."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from prometheus_client.metrics_core import Metric

from cloudprovider.problems import Problem
from cloudprovider.status.metrics import counter, gauge
from providers.gce.capacity.tracker import CapacityReport
from providers.gce.compute.errors import Cause
from providers.gce.groups.inventory import Inventory
from providers.gce.groups.state import GroupState
from providers.gce.status.capacity import capacity_metrics


@dataclass(frozen=True, slots=True)
class GceStatus:
    taken_at: float
    """On `Clock.monotonic`."""
    inventory: Inventory
    calls: Mapping[tuple[str, str], int]
    """Attempts at calling Google, by method and result."""
    calls_delayed: int
    """By our own rate limit."""
    abandoned_deletions: int
    prices_date: date
    capacity: CapacityReport
    wall_time: datetime
    making: Sequence[Problem] = ()
    """Whether each base is copied, and if not, why."""

    @property
    def groups(self) -> list[GroupState]:
        """In order, with those that cannot be offered to the autoscaler yet."""
        return sorted(self.inventory.groups, key=lambda group: group.ref)


def metrics_of(status: GceStatus) -> Iterator[Metric]:
    counts = status.calls
    yield counter("gce_calls", "Attempts at calling Google.", counts.items(), "method", "result")
    refused = sum(n for (_, result), n in counts.items() if result == Cause.THROTTLED.value)
    yield counter(
        "gce_throttled",
        "Calls refused by Google's rate limits, or held back by our own budget.",
        [(["api"], refused), (["budget"], status.calls_delayed)],
        "by",
    )
    groups = status.inventory.groups
    yield gauge(
        "state_age_seconds",
        "How long ago the least recently read group was read.",
        max((status.taken_at - group.mig_read_at for group in groups), default=0),
    )
    yield gauge(
        "group_unreadable",
        "1 while the group is stale, or its members or instance template cannot be read.",
        [([str(group.ref)], bool(group.unreadable or group.stale_since)) for group in groups],
        "group",
    )
    idle = len(status.inventory.idle_entries())
    yield gauge("idle_entries", "Entries of node_groups that select no MIG.", idle)
    yield counter(
        "abandoned_deletions",
        "Acknowledged deletions that kept failing, and left their VMs running.",
        status.abandoned_deletions,
    )
    yield gauge(
        "prices_date_timestamp_seconds",
        "The date of the rate table in use.",
        datetime.combine(status.prices_date, time(), UTC).timestamp(),
    )
    yield from capacity_metrics(status.capacity, groups, status.wall_time)
