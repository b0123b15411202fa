"""Tries the credentials, and the permissions that reading the groups did not. Changes nothing."""

from collections.abc import Callable, Iterator
from functools import partial

from cloudprovider.problems import Problem, failure, fine
from cloudprovider.runtime.words import counted
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.groups import advice
from providers.gce.groups.inventory import Inventory
from providers.gce.groups.state import GroupState
from providers.gce.model.names import MigRef

_UPDATE = "compute.instanceGroupManagers.update"


def check_credentials(compute: Compute) -> Problem:
    try:
        compute.authenticate()
    except ComputeError as error:
        cure = "Off Compute Engine, run: gcloud auth application-default login"
        return failure("credentials", str(error), cure, code="no_credentials")
    return fine("credentials", "found")


def check_permissions(compute: Compute, inventory: Inventory) -> Iterator[Problem]:
    for name, project in inventory.projects.items():
        allowed = (
            f"may use compute.instanceGroupManagers.list ({counted(len(project.existing), 'MIG')})"
        )
        yield advice.about_listing(name, project) or fine(name, allowed)
        groups = [group for group in inventory.groups if group.ref.project == name]
        for permission, call in _probes(compute, groups).items():
            try:
                call()
            except ComputeError as error:
                # The permission is checked first, so "not found" shows that it is held.
                if error.cause is not Cause.MISSING:
                    cure = advice.cure_for(error, name, "Check gce.credentials")
                    text = f"cannot use compute.{permission} ({error})"
                    yield failure(name, text, cure, code="no_permission")
                    continue
            yield fine(name, f"may use compute.{permission}")
        for ref in {group.ref.regional: group.ref for group in groups}.values():
            yield _check_operation_list(compute, ref)
        if groups:
            # The role is granted on a project, so one of its MIGs speaks for all.
            yield _check_update(compute, groups[0].ref)


def _check_operation_list(compute: Compute, ref: MigRef) -> Problem:
    """Only a warning, since scaling works without it."""
    try:
        compute.list_operations(ref, seconds=0)
    except ComputeError as error:
        return advice.no_operations(ref.project, error)
    return fine(
        ref.project, f"may use compute.{'region' if ref.regional else 'zone'}Operations.list"
    )


def _check_update(compute: Compute, ref: MigRef) -> Problem:
    """Asks about the permission, since only a change could try it."""
    try:
        held = compute.held_permissions(ref, [_UPDATE])
    except ComputeError as error:
        cure = f"See that the account has the role: gcloud projects get-iam-policy {ref.project}"
        return Problem(ref.project, f"cannot test {_UPDATE} ({error})", cure, code="untested")
    if _UPDATE not in held:
        text = f"lacks {_UPDATE}, so no group can grow or shrink"
        return failure(ref.project, text, advice.grant_role(ref.project), code="no_permission")
    return fine(ref.project, f"may use {_UPDATE}")


def _probes(compute: Compute, groups: list[GroupState]) -> dict[str, Callable[[], object]]:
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
