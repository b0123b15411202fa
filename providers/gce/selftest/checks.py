"""What the selftest looks for, and every answer that it can give. No I/O.

A report may be posted in public. So it holds only these texts and some numbers, and never a word
from Google or from the user.
"""

import enum
from collections.abc import Mapping
from typing import NamedTuple

from providers.gce.capacity.accounts import USAGE_LAG
from providers.gce.groups.changes import LAG

Value = str | bool


class Result(enum.StrEnum):
    AS_ASSUMED = "as_assumed"
    DIFFERS = "differs"
    """And the server is safe either way."""
    AT_RISK = "at_risk"
    FAILED = "failed"
    NOT_SEEN = "not_seen"


class Gap(enum.Enum):
    """Why a check has no answer of its own."""

    NOT_REACHED = "The run did not get this far."
    FAILED = "The run ended here."
    FORBIDDEN = "This account may not read it."
    UNCLEAR = "The reply was none of those that the selftest knows."
    TOO_QUICK = "Compute Engine was too quick for that to arise."
    UNREADABLE = "What would show it could not be read."
    ABSENT = "The zone or the project has nothing to try it on."


class Check(NamedTuple):
    """With a `switch`, each value is also what that switch of the emulator takes."""

    assumed: str
    answers: Mapping[Value, str]
    """What was seen, by its value. The first is the one that is assumed."""
    switch: str = ""
    risk: tuple[Value, int] | None = None
    """The value that puts a rule at risk, and that rule's number."""


def _step(assumed: str) -> Check:
    return Check(assumed, {True: "It did."})


def _switches(**checks: tuple[str, Mapping[Value, str]]) -> dict[str, Check]:
    return {name: Check(assumed, answers, name) for name, (assumed, answers) in checks.items()}


_REFUSED_BY: Mapping[Value, str] = {
    "http": "The call failed.",
    "operation": "Its operation failed.",
}
_LEFT_OUT: Mapping[Value, str] = {False: "It was there.", True: "It was left out."}

_STEPS = {
    "make": _step("A template and a MIG can be made."),
    "grow_by_name": _step("createInstances adds a running VM."),
    "grow_by_resize": _step("resize adds a member."),
    "cancel": _step("Deleting a member that has no VM yet cancels it."),
    "delete_by_name": _step("deleteInstances removes a running VM."),
    "project_quotas": _step("The project's own quotas can be read."),
    "reservations": _step("The project's reservations can be read."),
    "remove": _step("An empty MIG and its template can be deleted."),
}

_HAZARDS = {
    "only_named": Check(
        "No member goes unless it is named.",
        {True: "None did.", False: "One did."},
        risk=(False, 1),
    ),
    "only_ordered": Check(
        "No member comes unless it is ordered.",
        {True: "None did.", False: "One did."},
        risk=(False, 2),
    ),
    "lag": Check(
        f"A change shows within {LAG:g} s of its operation's end.",
        {True: "Each did.", False: "One took longer."},
        risk=(False, 4),
    ),
    "reads_advance": Check(
        "Once a read has shown a change, later ones do too.",
        {True: "They did.", False: "One went back."},
        risk=(False, 4),
    ),
    "forgets_request_ids": Check(
        "A request that is sent again under its id has no effect.",
        {False: "It had none.", True: "It made its member again."},
        "forgets_request_ids",
        (True, 2),
    ),
    "skipping_lowers_size": Check(
        "Deleting a member that has gone leaves the size alone.",
        {False: "It did.", True: "The size fell."},
        "skipping_lowers_size",
        (True, 1),
    ),
    "stable_means_shown": Check(
        "Once an operation has ended, a MIG that reads as stable shows its change.",
        {True: "It did.", False: "It read as stable, and as it had been."},
        risk=(False, 2),
    ),
    "others_can_tell": Check(
        "Until a change shows, its operation is listed.",
        {True: "Each change was shown or listed.", False: "One was neither."},
        risk=(False, 2),
    ),
}

_CHANGES = _switches(
    visibility=(
        "The size shows a change as soon as it is accepted.",
        {
            "accepted": "It did.",
            "done": "It did by the time that the operation ended.",
            "after": "It did some time after the operation had ended.",
        },
    ),
    members_lag=(
        "The members show a change together with the size.",
        {False: "They did.", True: "They showed it later."},
    ),
    stable_before_shown=(
        "A MIG is unstable from the moment that a change is accepted.",
        {False: "It was.", True: "It was stable until the change showed."},
    ),
    hides_running_operations=(
        "An operation is listed from the moment that it is accepted.",
        {False: "It was.", True: "It was not."},
    ),
    fingerprint_follows_size=(
        "A change of size leaves the MIG's fingerprint alone.",
        {False: "It did.", True: "The fingerprint changed."},
    ),
    names_are_stateful=(
        "Members that are made by name leave a MIG stateless.",
        {False: "They did.", True: "It read as stateful, and `machines` copies no such base."},
    ),
    repeated_request=(
        "A request that is sent again under its id gets its first operation back.",
        {"first": "It did.", "conflict": "It got a 409.", "noop": "It got a new operation."},
    ),
    refuse_overlapping=(
        "A MIG takes a change while its last operation is under way.",
        {False: "It did.", True: "It was not ready."},
    ),
    duplicate_name_error=("A call to make a member whose name is taken fails.", _REFUSED_BY),
    in_use_error=("A call to delete a template that is in use fails.", _REFUSED_BY),
    busy_name_error=(
        "A call to make a MIG that is being made gets a 409.",
        {"conflict": "It did.", "not_ready": "It was told that the MIG was not ready."},
    ),
)

_READS = _switches(
    field_mask_header=(
        "A field mask trims the list of MIGs.",
        {True: "It did.", False: "It was ignored.", "refuse": "It was refused."},
    ),
    regional_in_aggregated=(
        "The list of a project's MIGs has the regional ones too.",
        {True: "It had.", False: "It lacked them."},
    ),
    region_quotas=(
        "A region lists its quotas.",
        {
            "listed": "It did.",
            "warning": "It had a warning in their place.",
            "absent": "It had none.",
            "error": "The call was refused.",
        },
    ),
    e2_quota=(
        "An E2 VM counts against the quota CPUS.",
        {"CPUS": "It did.", "E2_CPUS": "It counted against E2_CPUS."},
    ),
    permission_test=(
        "Anyone may ask which permissions they have on a MIG.",
        {
            "answered": "This account could.",
            "forbidden": "This account may not, so `check` cannot test its right to scale.",
            "absent": "There is no such call, so `check` cannot test the right to scale.",
        },
    ),
    omit_empty_arrays=(
        "An empty list is left out of a reply.",
        {True: "It was.", False: "It was written out."},
    ),
    omit_target_status=("A member has a targetStatus.", _LEFT_OUT),
    omit_architecture=("A machine type has an architecture.", _LEFT_OUT),
    omit_accelerators=("A machine type has its built-in GPUs.", _LEFT_OUT),
)

_OTHERS = {
    "list": Check(
        "The list of a project's MIGs agrees with a read of one.",
        {True: "It did.", False: "It lacked the MIG, or some of its fields."},
    ),
    "operation_fields": Check(
        "A listed operation has its method and its request id.",
        {True: "It had.", False: "It had not, so the server waits longer between changes."},
    ),
    "skipped_member": Check(
        "An operation that passes over a member succeeds, and names it in a warning.",
        {True: "It did.", False: "It failed, or did not name it."},
    ),
    "run_limit": Check(
        "A member shows when its VM is to end by itself.",
        {True: "It did.", False: "It did not."},
    ),
    "usage_lag": Check(
        f"A VM shows in its quota's usage within {USAGE_LAG:g} s.",
        {True: "It did.", False: "It did not, unless other VMs went meanwhile."},
    ),
}

CHECKS = _STEPS | _HAZARDS | _CHANGES | _READS | _OTHERS
