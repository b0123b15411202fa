"""Words for the operator: what is wrong with a MIG or a call, and the cure."""

from collections.abc import Iterable

from cloudprovider.problems import Problem, failure
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.groups.inventory import ProjectState
from providers.gce.model.members import deletion_error, is_leaving, is_running
from providers.gce.model.names import MigRef
from providers.gce.model.resources import Member, Mig

_WIDEN_SCOPE = (
    "Stop the VM and widen its access scope: gcloud compute instances "
    "set-service-account VM --service-account=ACCOUNT --scopes=cloud-platform"
)
# The project that Google holds to account may be the credentials' and not the MIG's.
_ENABLE_API = (
    "Enable the API in the project that the error names: "
    "gcloud services enable {api} --project=PROJECT"
)
# Refusals that no role cures. Google sends an older, vaguer reason too, so those come last.
_CURES_BY_REASON = {
    "BILLING_DISABLED": (
        "Enable billing in the project that the error names: "
        "gcloud billing projects link PROJECT --billing-account=BILLING_ACCOUNT"
    ),
    "SERVICE_DISABLED": _ENABLE_API,
    "ACCESS_TOKEN_SCOPE_INSUFFICIENT": _WIDEN_SCOPE,
    "CONSUMER_INVALID": "Check the project's id, and that the project has not been deleted",
    "CONSUMER_SUSPENDED": "Google has suspended the project; see its notice in the Cloud console",
    "USER_PROJECT_DENIED": (
        "Grant roles/serviceusage.serviceUsageConsumer in the credentials' quota project"
    ),
    "SECURITY_POLICY_VIOLATED": "Let this caller through the VPC Service Controls perimeter",
    "API_KEY_INVALID": "Put a valid key in prices.api_key_file",
    "API_KEY_SERVICE_BLOCKED": "Add {api} to the APIs that the key may call",
    "API_KEY_IP_ADDRESS_BLOCKED": "Add this machine to the addresses that may use the key",
    "accessNotConfigured": _ENABLE_API,
    "insufficientPermissions": _WIDEN_SCOPE,
}


def grant_role(project: str) -> str:
    return (
        "Grant the role in deploy/iam-role.yaml: "
        f"gcloud projects add-iam-policy-binding {project} "
        f"--role=projects/{project}/roles/migscaler --member=serviceAccount:ACCOUNT"
    )


def cure_for(error: ComputeError, project: str, otherwise: str) -> str:
    if cure := _cure_beyond_roles(error, "compute.googleapis.com"):
        return cure
    if error.cause is Cause.FORBIDDEN and error.reason:
        return grant_role(project)
    return "It will be tried again; the last good state stands" if error.transient else otherwise


def about_catalog(error: ComputeError) -> str:
    """A failure to read the Cloud Billing Catalog, with the cure if one is known."""
    cure = _cure_beyond_roles(error, "cloudbilling.googleapis.com")
    if cure == _WIDEN_SCOPE:
        cure = f"The compute scope does not cover the catalog. Set prices.api_key_file, or: {cure}"
    return f"{str(error).removesuffix('.')}. {cure}" if cure else str(error)


def _cure_beyond_roles(error: ComputeError, api: str) -> str | None:
    cures = (cure for reason, cure in _CURES_BY_REASON.items() if reason in error.reasons)
    return next((cure.format(api=api) for cure in cures), None)


def about_listing(project: str, state: ProjectState) -> Problem | None:
    if error := state.error:
        cure = cure_for(error, project, "Check gce.project and gce.credentials")
        return failure(project, f"cannot list MIGs ({error})", cure, code="cannot_list")
    if state.is_complete:
        return None
    where = ", ".join(sorted(state.unreachable)) or "some locations"
    cure = "Wait: groups there keep their last good state"
    return Problem(project, f"Compute Engine cannot list {where}", cure, code="partly_listed")


def no_operations(project: str, error: ComputeError) -> Problem:
    text = (
        f"cannot list operations ({error}). Scaling goes on, but just after a restart or a change "
        "of replica it may miss a change that does not show yet, and preemptions are guessed"
    )
    cure = cure_for(error, project, "Check gce.api_endpoint")
    return Problem(project, text, cure, code="no_operations")


def unreadable(ref: MigRef, what: str, error: ComputeError) -> Problem:
    cure = cure_for(error, ref.project, f"See what it names: {ref.gcloud('describe')}")
    return failure(str(ref), f"cannot read its {what} ({error})", cure, code="unreadable")


def about_deletions(ref: MigRef, members: Iterable[Member]) -> Problem | None:
    """Compute Engine goes on trying by itself, but meanwhile a drained VM is billed."""
    stuck = {member.name: code for member in members if (code := deletion_error(member))}
    if not stuck:
        return None
    name = min(stuck)
    text = f"Compute Engine fails to delete {len(stuck)} of its VMs, such as {name} ({stuck[name]})"
    return Problem(str(ref), text, f"See why: {ref.gcloud('list-errors')}", code="stuck_deletion")


def about_old_template(mig: Mig, members: Iterable[Member]) -> Problem | None:
    """The autoscaler takes a real node for its group's next one, and asks us only without any."""
    old = sorted(
        each.name
        for each in members
        if each.template not in ("", mig.template) and is_running(each) and not is_leaving(each)
    )
    if not old:
        return None
    text = (
        f"its instance template is now {mig.template.rpartition('/')[2]}, but {len(old)} of its "
        f"VMs still run another, such as {old[0]}. The autoscaler may take those for its next node"
    )
    cure = "If the two differ, replace them. A pool with replace.outdated does that by itself"
    return Problem(str(mig.ref), text, cure, code="old_template")


def stop_redistributing(ref: MigRef) -> str:
    return f"{ref.gcloud('update')} --instance-redistribution-type=NONE"


def about_settings(mig: Mig) -> dict[str, Problem | None]:
    """By code, each setting of a MIG that works against the autoscaler, or None if it is fine."""
    ref = mig.ref
    settings = {
        "own_autoscaler": (
            mig.autoscaled,
            "Compute Engine's own autoscaler is attached; unless it is off, it refuses or undoes "
            "increases and deletes VMs undrained",
            f"Run: {ref.gcloud('stop-autoscaling')}",
        ),
        "redistributes": (
            mig.redistributes,
            "will not shrink, because it redistributes VMs among its zones and would delete some "
            "that nobody named",
            f"Run: {stop_redistributing(ref)}",
        ),
        "several_zones": (
            len(mig.zones) > 1,
            f"spans {len(mig.zones)} zones and Compute Engine picks each new VM's, so a pod that "
            "needs one zone may not get it",
            "For such pods, use one zonal MIG a zone",
        ),
        "proactive_updates": (
            mig.proactive_updates,
            "its update policy is proactive, so a new template replaces its VMs undrained",
            f"Run: {ref.gcloud('update')} --update-policy-type=opportunistic",
        ),
    }
    return {
        code: Problem(str(ref), text, cure, code=code) if applies else None
        for code, (applies, text, cure) in settings.items()
    }
