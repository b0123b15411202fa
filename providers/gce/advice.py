"""Words for the operator: what is wrong with a MIG or a call, and the cure."""

from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.names import MigRef
from providers.gce.resources import Mig

GRANT_ROLE = "Grant migscaler's service account the role in deploy/iam-role.yaml"


def unlistable(project: str, error: ComputeError) -> str:
    if error.transient:
        return f"{project}: cannot list MIGs ({error}). Reads go on from the last good state"
    cure = GRANT_ROLE if error.cause is Cause.FORBIDDEN else "Check the project's id"
    return f"{project}: cannot list MIGs ({error}), so discovery finds none. {cure}"


def unreadable(ref: MigRef, what: str, error: ComputeError) -> str:
    if error.transient:
        cure = "It will be tried again"
    elif error.cause is Cause.FORBIDDEN:
        cure = GRANT_ROLE
    else:
        cure = f"See what it names: {ref.gcloud('describe')}"
    return f"{ref}: cannot read its {what} ({error}). {cure}"


def stop_redistributing(ref: MigRef) -> str:
    return f"{ref.gcloud('update')} --instance-redistribution-type=NONE"


def about_settings(mig: Mig) -> dict[str, str]:
    """By topic, each setting of a MIG that works against the autoscaler. Empty if it is fine."""
    ref = mig.ref
    findings = {
        "autoscaler": mig.autoscaled
        and (
            f"{ref}: Compute Engine's own autoscaler is attached. Unless it is off, it refuses or "
            f"undoes increases and deletes VMs undrained. Run: {ref.gcloud('stop-autoscaling')}"
        ),
        "redistribution": mig.redistributes
        and (
            f"{ref}: will not shrink, because it redistributes VMs among its zones and would "
            f"delete some that nobody named. Run: {stop_redistributing(ref)}"
        ),
        "zones": len(mig.zones) > 1
        and (
            f"{ref}: spans {len(mig.zones)} zones and Compute Engine picks each new VM's, so a pod "
            "that needs one zone may not get it. For such pods, use one zonal MIG a zone"
        ),
        "updates": mig.proactive_updates
        and (
            f"{ref}: its update policy is proactive, so it replaces VMs undrained when its "
            f"template changes. Run: {ref.gcloud('update')} --update-policy-type=opportunistic"
        ),
    }
    return {topic: text or "" for topic, text in findings.items()}
