"""Judges what a provider has read, and tries the permissions that reading did not. Only reads."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from cloudprovider.status.findings import Finding, Level, failure, fine
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.config.settings import GroupEntry
from providers.gce.groups import advice
from providers.gce.groups.group import Group
from providers.gce.model.members import failure_of
from providers.gce.model.names import MigRef
from providers.gce.provider import GceProvider


def check_credentials(provider: GceProvider) -> Finding:
    try:
        provider.compute.authenticate()
    except ComputeError as error:
        cure = "Off Compute Engine, run: gcloud auth application-default login"
        return failure("credentials", str(error), cure)
    return fine("credentials", "found")


def check_permissions(provider: GceProvider) -> Iterator[Finding]:
    for name, project in provider.discovery.projects.items():
        if project.error:
            yield advice.unlistable(name, project.error)
        elif not project.whole:
            yield advice.partly_listed(name, project.down)
        else:
            yield fine(
                name, f"may use compute.instanceGroupManagers.list ({len(project.existing)} MIGs)"
            )
        groups = [group for group in provider.discovery.groups() if group.ref.project == name]
        for permission, call in _probes(provider, groups).items():
            try:
                call()
            except ComputeError as error:
                # The permission is checked first, so "not found" shows that it is held.
                if error.cause is not Cause.MISSING:
                    cure = advice.cure_for(error, name, "Check gce.credentials")
                    yield failure(name, f"cannot use compute.{permission} ({error})", cure)
                    continue
            yield fine(name, f"may use compute.{permission}")


def _probes(provider: GceProvider, groups: list[Group]) -> dict[str, Callable[[], object]]:
    compute = provider.compute
    probes: dict[str, Callable[[], object]] = {}
    for group in groups:
        ref, mig = group.ref, group.ledger.mig
        probes |= {
            "instanceGroupManagers.get": partial(compute.get_mig, ref),
            "instanceTemplates.get": partial(compute.get_template, mig.template, ref.project),
            "machineTypes.get": partial(
                compute.get_machine_type, ref.project, mig.zones[0], "e2-small"
            ),
            f"{'region' if ref.regional else 'zone'}Operations.get": partial(
                compute.get_operation, ref, "migscaler-check"
            ),
        }
    return probes


def check_entry(provider: GceProvider, entry: GroupEntry) -> Iterator[Finding]:
    discovery = provider.discovery
    refs = sorted(group.ref for group in discovery.groups() if group.entry.key == entry.key)
    if refs:
        yield fine(entry.key, "selects " + ", ".join(f"{r.name} ({r.location})" for r in refs))
    elif discovery.selects_nothing(entry):
        yield discovery.why_nothing(entry)
    elif isinstance(entry.mig, MigRef) and (error := discovery.unread.get(entry.mig)):
        yield advice.unreadable(entry.mig, "MIG", error)
    else:
        yield failure(entry.key, "cannot be tried", "Mend the listing of its project first")


def troubles_of(group: Group) -> Iterator[Finding]:
    subject, entry, ledger = str(group.ref), group.entry, group.ledger
    for what, error in group.unreadable.items():
        yield advice.unreadable(group.ref, what, error)
    yield from filter(None, advice.about_settings(ledger.mig).values())
    yield from filter(None, [advice.about_deletions(group.ref, ledger.members.values())])
    if not entry.min <= (size := ledger.target_size()) <= entry.max:
        cure = (
            "Raise max" if size > entry.max else "Give the autoscaler --enforce-node-group-min-size"
        )
        yield Finding(subject, f"its size {size} is outside {entry.min} to {entry.max}", cure)
    failures = filter(None, map(failure_of, ledger.members.values()))
    for code, count in Counter(each.code for each in failures).items():
        cure = f"See why: {group.ref.gcloud('list-errors')}"
        yield Finding(subject, f"{count} of its VMs cannot be created ({code})", cure)
    if group.forecast and group.forecast.prediction:
        for warning in group.forecast.prediction.warnings:
            yield Finding.of_problem(subject, warning, Level.WARNING)
        if group.forecast.price.estimated and entry.price is None:
            cure = "Run `migscaler prices update`, or set the entry's price"
            yield Finding(subject, "its price is an estimate", cure)


def check_group(group: Group) -> Iterator[Finding]:
    if group.forecast and (prediction := group.forecast.prediction):
        node = prediction.node.allocatable
        yield fine(
            str(group.ref),
            f"{prediction.hardware.machine.name}: {node['cpu']:g} CPUs and "
            f"{node['memory'] / 2**30:.1f} GiB for pods, "
            f"{group.entry.price or group.forecast.price.hourly:.4f} USD an hour",
        )
    yield from troubles_of(group)
