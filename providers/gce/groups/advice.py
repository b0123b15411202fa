"""Words for the operator: what is wrong with a MIG or a call, and the cure."""

from collections.abc import Iterable

from cloudprovider.status.findings import Finding, failure
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.model.members import deletion_error
from providers.gce.model.names import MigRef
from providers.gce.model.resources import Member, Mig


def grant_role(project: str) -> str:
    return (
        "Grant the role in deploy/iam-role.yaml: "
        f"gcloud projects add-iam-policy-binding {project} "
        f"--role=projects/{project}/roles/migscaler --member=serviceAccount:ACCOUNT"
    )


def cure_for(error: ComputeError, project: str, otherwise: str) -> str:
    if error.reason == "insufficientPermissions":
        return (
            "Stop the VM and widen its access scope: gcloud compute instances "
            "set-service-account VM --service-account=ACCOUNT --scopes=cloud-platform"
        )
    if error.cause is Cause.FORBIDDEN and error.reason:
        return grant_role(project)
    return "It will be tried again; the last good state stands" if error.transient else otherwise


def unlistable(project: str, error: ComputeError) -> Finding:
    cure = cure_for(error, project, "Check gce.project and gce.credentials")
    return failure(project, f"cannot list MIGs ({error})", cure)


def partly_listed(project: str, unreachable: Iterable[str]) -> Finding:
    where = ", ".join(sorted(unreachable)) or "some locations"
    cure = "Wait: groups there keep their last good state"
    return Finding(project, f"Compute Engine cannot list {where}", cure)


def unreadable(ref: MigRef, what: str, error: ComputeError) -> Finding:
    cure = cure_for(error, ref.project, f"See what it names: {ref.gcloud('describe')}")
    return failure(str(ref), f"cannot read its {what} ({error})", cure)


def about_deletions(ref: MigRef, members: Iterable[Member]) -> Finding | None:
    """Compute Engine goes on trying by itself, but meanwhile a drained VM is billed."""
    stuck = {member.name: code for member in members if (code := deletion_error(member))}
    if not stuck:
        return None
    name = min(stuck)
    text = f"Compute Engine fails to delete {len(stuck)} of its VMs, such as {name} ({stuck[name]})"
    return Finding(str(ref), text, f"See why: {ref.gcloud('list-errors')}")


def stop_redistributing(ref: MigRef) -> str:
    return f"{ref.gcloud('update')} --instance-redistribution-type=NONE"


def about_settings(mig: Mig) -> dict[str, Finding | None]:
    """By topic, each setting of a MIG that works against the autoscaler, or None if it is fine."""
    ref = mig.ref

    def when(condition: bool, text: str, cure: str) -> Finding | None:
        return Finding(str(ref), text, cure) if condition else None

    return {
        "autoscaler": when(
            mig.autoscaled,
            "Compute Engine's own autoscaler is attached; unless it is off, it refuses or undoes "
            "increases and deletes VMs undrained",
            f"Run: {ref.gcloud('stop-autoscaling')}",
        ),
        "redistribution": when(
            mig.redistributes,
            "will not shrink, because it redistributes VMs among its zones and would delete some "
            "that nobody named",
            f"Run: {stop_redistributing(ref)}",
        ),
        "zones": when(
            len(mig.zones) > 1,
            f"spans {len(mig.zones)} zones and Compute Engine picks each new VM's, so a pod that "
            "needs one zone may not get it",
            "For such pods, use one zonal MIG a zone",
        ),
        "updates": when(
            mig.proactive_updates,
            "its update policy is proactive, so a new template replaces its VMs undrained",
            f"Run: {ref.gcloud('update')} --update-policy-type=opportunistic",
        ),
    }
