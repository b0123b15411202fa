"""What a status snapshot says of each entry and group, for `check` and the document. No I/O."""

from collections import Counter
from collections.abc import Iterator

from cloudprovider.problems import Level, Problem, failure, fine
from cloudprovider.runtime.words import counted
from cloudprovider.status.document import CloudSummary, Quota
from providers.gce.compute.errors import Cause
from providers.gce.config.settings import GroupEntry
from providers.gce.groups import advice
from providers.gce.groups.inventory import Inventory
from providers.gce.groups.state import GroupState
from providers.gce.model.members import failure_of
from providers.gce.model.names import MigRef
from providers.gce.status.capacity import about_supply, capacity_findings
from providers.gce.status.snapshot import GceStatus

_MOST_ENTRIES = 20  # Each one's near misses take a search.
_STALE = 120.0  # As in the alert.


def findings_of(status: GceStatus) -> Iterator[Problem]:
    groups = status.groups
    for entry in status.inventory.selector.entries:
        refs = [
            group.ref
            for group in groups
            if group.entry.key == entry.key and not group.ledger.mig.mark
        ]
        yield from _of_entry(status.inventory, entry, refs)
    for group in groups:
        yield from _of_group(group)
    yield from capacity_findings(status.capacity, groups)
    yield from status.making
    if not groups:
        text = "nothing would be scaled"
        yield failure("node_groups", text, "Mend or add an entry", code="no_groups")


def _of_entry(inventory: Inventory, entry: GroupEntry, refs: list[MigRef]) -> Iterator[Problem]:
    if refs:
        yield fine(entry.key, "selects " + ", ".join(f"{r.name} ({r.location})" for r in refs))
    elif inventory.selects_nothing(entry):
        yield inventory.why_nothing(entry)
    elif isinstance(entry.mig, MigRef) and (error := inventory.unreadable.get(entry.mig)):
        yield advice.unreadable(entry.mig, "MIG", error)
    else:
        cure = "Mend the listing of its project first"
        yield failure(entry.key, "cannot be tried", cure, code="untested")


def problems_of(group: GroupState) -> Iterator[Problem]:
    subject, entry, ledger = str(group.ref), group.entry, group.ledger
    for what, error in group.unreadable.items():
        yield advice.unreadable(group.ref, what, error)
    yield from filter(None, advice.about_settings(ledger.mig).values())
    members = ledger.members.values()
    yield from filter(None, [advice.about_deletions(group.ref, members)])
    yield from filter(None, [advice.about_old_template(ledger.mig, members)])
    if not entry.min <= (size := group.size) <= entry.max and not (ledger.mig.mark or entry.paused):
        text = f"its size {size} is outside {entry.min} to {entry.max}"
        enforce = "Give the autoscaler --enforce-node-group-min-size"
        above = "Raise max. A low max does not stop shrinking; `paused: true` does"
        yield Problem(subject, text, above if size > entry.max else enforce, code="outside_limits")
    failures = filter(None, map(failure_of, members))
    for code, count in Counter(each.code for each in failures).items():
        cure = f"See why: {group.ref.gcloud('list-errors')}"
        text = f"{count} of its VMs cannot be created ({code})"
        yield Problem(subject, text, cure, code="creation_failed")
    yield from about_supply(group)
    if group.next_node and group.prediction:
        # The doubts end once a real node is known, so they are reported with the Nodes.
        warnings, doubts = group.prediction.warnings, group.prediction.declaration.doubts
        yield from (e.about(subject, Level.WARNING) for e in warnings if e not in doubts)
        if group.next_node.list_price.estimated and entry.price is None:
            cure = "Run `migscaler prices update`, or set the entry's price"
            yield Problem(subject, "its price is an estimate", cure, code="estimated_price")


def _of_group(group: GroupState) -> Iterator[Problem]:
    if prediction := group.prediction:
        node = prediction.node.allocatable
        yield fine(
            str(group.ref),
            f"{prediction.hardware.machine.name}: {node['cpu']:g} CPUs and "
            f"{node['memory'] / 2**30:.1f} GiB for pods, "
            f"{group.hourly_price:.4f} USD an hour",
        )
    yield from problems_of(group)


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
    for finding in (*capacity_findings(capacity, groups), *status.making):
        if finding.level is not Level.OK:
            by_group.get(ids.get(finding.subject, ""), trouble).append(finding)
    quotas = [
        Quota(f"{meter} of {meter.project}", tally.used, tally.limit)
        for meter, tally in capacity.quotas.items()
    ]
    is_partial = any(not (each.is_listed or each.is_removed) for each in groups) or not all(
        each.is_complete or each.existing for each in inventory.projects.values()
    )
    return CloudSummary(by_group, trouble, quotas, is_partial)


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
        if project.is_listed and (problem := advice.about_listing(name, project)):
            yield problem
