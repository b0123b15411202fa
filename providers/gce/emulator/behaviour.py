"""What can be switched while the emulator runs.

Google's documentation leaves a good deal open, such as when a change becomes readable. Each open
point is a switch, so that a client can be shown to work whichever way the real service goes. The
defaults are the likeliest reading.
"""

from collections.abc import Sequence
from typing import Literal

from providers.gce.emulator.values import Block, Positive, Seconds


class Hazards(Block):
    """Unlikely behaviours under which migscaler may be unsafe. `migscaler selftest` finds each."""

    forgets_request_ids: bool = False
    """A request with a known requestId is carried out as a new one."""
    skipping_lowers_size: bool = False
    """An entry that deleteInstances passes over lowers the size, so the group picks a victim."""
    stable_before_shown: bool = False
    """isStable stays true until reads show a change."""
    hides_running_operations: bool = False
    """An operation is not listed until it is DONE."""


class Behaviour(Hazards):
    """One switch for each behaviour of Compute Engine that is not confirmed."""

    # When a change shows.
    visibility: Literal["accepted", "done", "after"] = "accepted"
    """When reads show a change: at once, when its operation is DONE, or `lag` after that."""
    members_lag: bool = False
    """The member list shows a change `lag` later than targetSize does."""
    lag: Seconds = 2.0
    wait_returns_at_once: bool = False
    """operations.wait does not hold the caller until the operation is DONE."""
    fingerprint_follows_size: bool = False
    """A change of size changes the group's fingerprint, as an edit does."""

    # How a change is refused.
    repeated_request: Literal["first", "conflict", "noop"] = "first"
    """The reply to a known requestId: the first operation, a 409, or a new one with no effect."""
    create_precondition: Literal["strict", "narrow"] = "strict"
    """Strict is as documented. Narrow refuses only proactive updates that substitute VMs."""
    precondition_error: Literal["operation", "http"] = "operation"
    """Where a failure of `create_precondition` is reported: in the operation, or as a 412."""
    duplicate_name_error: Literal["operation", "http"] = "http"
    """Where createInstances reports a name that is taken: in the operation, or as a 409."""
    invalid_member_error: Literal["operation", "http", "conflict"] = "http"
    """How deleteInstances fails with the skip flag off: in the operation, as 400 or as 409."""
    refuse_overlapping: bool = False
    """A change to a group whose last operation is not DONE gets 400 resourceNotReady."""
    autoscaler_overrides: bool = True
    """GCE's autoscaler undoes a zonal resize after `lag`. When off, the resize gets a 412."""
    in_use_error: Literal["operation", "http"] = "http"
    """Where the deletion of a template or a group that is in use fails."""
    busy_name_error: Literal["conflict", "not_ready"] = "conflict"
    """The reply to an insert whose name is that of a resource being made or deleted."""
    insert_quota_error: Literal["operation", "http"] = "operation"
    """Where a template or a group that exceeds its quota fails: in the operation, or as a 403."""
    bad_template_error: Literal["mixed", "operation", "members"] = "mixed"
    """Where those flaws of an inserted template show whose stage is not known."""

    # Members.
    url_before_vm: bool = True
    """A regional group's member has its URL before it has a VM."""
    delete_without_url: bool = True
    """A member with no URL can be deleted by naming it in any zone of the group's region."""
    retry_in_another_zone: bool = False
    """A BALANCED or ANY group moves a failing member from zone to zone, keeping its name."""
    errors_linger: bool = False
    """A member keeps its last creation error after it has got a VM."""
    names_are_stateful: bool = False
    """Members made by createInstances set the group's hasStatefulConfig."""

    preempted_member: Literal["no_status", "terminated", "silent"] = "no_status"
    """One that cannot be brought back has no status, is TERMINATED, or shows no error either."""
    run_limit_lowers_size: bool = True
    """A VM that reaches its run limit leaves the size too. When off, it is replaced."""

    # Quotas and reservations.
    e2_quota: Literal["CPUS", "E2_CPUS"] = "CPUS"
    l4_quota: Literal["NVIDIA_L4_GPUS", "GPUS_PER_GPU_FAMILY"] = "NVIDIA_L4_GPUS"
    zero_preemptible_quota: Literal["standard", "ban"] = "standard"
    """With no preemptible quota, spot VMs use the standard one, or cannot be made."""
    region_quotas: Literal["listed", "warning", "absent", "error"] = "listed"
    """regions.get has quotas, a warning in their place, or neither; or it gives a 412."""
    global_quotas_listed: bool = True
    """When off, a project-wide quota binds although projects.get does not show it."""
    quota_error_details: bool = True
    """A member's quota error has a quotaInfo."""
    usage_lag: Seconds = 0.0
    """Until a quota's usage and a reservation's inUseCount follow a VM."""
    reservation_shows_platform: bool = False
    """An N2 reservation that was made with no minimum CPU platform shows the series' oldest."""
    full_reservation_falls_back: bool = True
    """A VM that names no reservation gets ordinary capacity once those that match are full."""

    # Lists.
    regional_in_aggregated: bool = True
    unreachable_signs: Literal["both", "unreachables", "warning", "none"] = "both"
    """How an aggregated list shows a missing zone: in `unreachables`, as a warning, or not."""
    short_pages: bool = False
    """Every other page is empty, and the rest are half full."""
    page_size: Positive | None = None
    field_mask_header: bool | Literal["refuse"] = True
    """X-Goog-FieldMask is honoured, ignored or refused with a 400. The `fields` parameter works."""

    # Access.
    permission_test: Literal["answered", "forbidden", "absent"] = "answered"
    """testIamPermissions needs no permission, needs one that the role lacks, or is not served."""

    # Fields that may be missing.
    omit_empty_arrays: bool = True
    omit_target_status: bool = False
    omit_default_redistribution: bool = False
    omit_architecture: bool = False
    omit_accelerators: bool = False

    def array(self, items: Sequence[object]) -> list[object] | None:
        """The items as a field of a reply, or None if that field is to be left out."""
        return list(items) if items or not self.omit_empty_arrays else None


class Settings(Block):
    """How long things take, and what callers may do."""

    boot_time: Seconds = 0.0
    """From the start of work until a member runs. Its VM exists for the second half."""
    delete_time: Seconds = 0.0
    operation_time: Seconds = 0.0
    template_time: Seconds = 1.0
    """To insert or delete one. This and the next two are near recorded times."""
    mig_insert_time: Seconds = 20.0
    mig_delete_time: Seconds = 70.0
    latency: Seconds = 0.0
    """Added to each API call. It is real time, because a caller's timeouts are."""
    require_auth: bool = False
    access_scope: Literal["cloud-platform", "compute"] = "cloud-platform"
    """The OAuth scope of the tokens that the emulator gives out."""
    denied_permissions: tuple[str, ...] = ()
    """IAM permissions that every caller lacks, such as compute.instanceGroupManagers.update."""
