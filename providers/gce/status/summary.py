"""The provider's part of the status document. No I/O."""

from collections.abc import Iterator

from cloudprovider.problems import Level, Problem, failure
from cloudprovider.runtime.words import counted
from cloudprovider.status.document import CloudSummary, Quota
from providers.gce.compute.errors import Cause
from providers.gce.groups import advice
from providers.gce.status.capacity import capacity_findings
from providers.gce.status.findings import problems_of
from providers.gce.status.snapshot import GceStatus

_MOST_ENTRIES = 20  # Each one's near misses take a search.
_STALE = 120.0  # As in the alert.


def summary_of(status: GceStatus) -> CloudSummary:
    groups, inventory, capacity = status.groups, status.inventory, status.capacity
    by_group = {group.ref.id: list(problems_of(group)) for group in groups if group.is_listed}
    trouble = [*_of_reading(status)]
    trouble += [each for group in groups if not group.is_listed for each in problems_of(group)]
    trouble += [
        inventory.why_nothing(e)
        for e in inventory.idle_entries()[:_MOST_ENTRIES]
        if inventory.selects_nothing(e)
    ]
    trouble += [
        advice.unreadable(ref, "MIG", error)
        for ref, error in inventory.unreadable.items()
        if error.cause is not Cause.MISSING
    ]
    ids = {str(group.ref): group.ref.id for group in groups}
    for finding in capacity_findings(capacity, groups):
        if finding.level is not Level.OK:
            by_group.get(ids.get(finding.subject, ""), trouble).append(finding)
    meters = sorted({meter for some in capacity.meters.values() for meter in some})
    tallies = ((meter, capacity.tallies[meter]) for meter in meters)
    quotas = [
        Quota(f"{meter} of {meter.project}", each.used, each.limit) for meter, each in tallies
    ]
    return CloudSummary(by_group, trouble, quotas)


def _of_reading(status: GceStatus) -> Iterator[Problem]:
    """Reads go on from memory in an outage, so nothing else would show that the rest is old."""
    ages = [status.taken_at - group.mig_read_at for group in status.inventory.groups]
    if stale := [age for age in ages if age > _STALE]:
        text = (
            f"what is known of {counted(len(stale), 'group')} is stale, "
            f"by up to {max(stale) // 60:.0f} minutes"
        )
        yield failure("Compute Engine", text, "See the log for why reads fail or are slow")
    for name, project in status.inventory.projects.items():
        if project.error:
            yield advice.unlistable(name, project.error)
        elif project.is_listed and not project.is_complete:
            yield advice.partly_listed(name, project.unreachable)
