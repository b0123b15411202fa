import pytest

from providers.gce.groups.advice import about_deletions
from providers.gce.model import members
from providers.gce.model.names import MigRef
from providers.gce.model.resources import Member

STOCK_OUT = (("ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS", "none left"),)


@pytest.mark.parametrize(
    ("action", "status", "state", "fails"),
    [
        ("CREATING", "", "creating", True),
        ("CREATING_WITHOUT_RETRIES", "PROVISIONING", "creating", True),
        ("RECREATING", "", "creating", True),
        ("CREATING", "PENDING", "creating", False),
        ("CREATING", "STAGING", "creating", False),
        ("CREATING", "RUNNING", "creating", False),
        ("VERIFYING", "RUNNING", "running", False),
        ("SOMETHING_NEW", "RUNNING", "running", False),
        ("DELETING", "STOPPING", "deleting", False),
        ("ABANDONING", "RUNNING", "deleting", False),
    ],
)
def test_an_error_is_a_failure_only_while_there_is_no_vm_to_lose(action, status, state, fails):
    member = Member("m", action=action, status=status, errors=STOCK_OUT)
    assert members.state_of(member).value == state
    assert (members.failure_of(member) is not None) is fails


@pytest.mark.parametrize(
    ("code", "out_of_resources"),
    [
        ("RESOURCE_POOL_EXHAUSTED", True),
        ("INSUFFICIENT_CAPACITY", True),
        ("QUOTA_EXCEEDED", True),
        ("IP_SPACE_EXHAUSTED", False),
        ("CONDITION_NOT_MET", False),
        ("", False),
    ],
)
def test_error_classes(code, out_of_resources):
    failure = members.failure_from(code, "text")
    assert (failure.code, failure.out_of_resources) == (code or "UNKNOWN", out_of_resources)


def test_a_vm_that_cannot_be_deleted_is_told_from_a_stock_out_being_cleared():
    ref = MigRef("demo", "us-central1-a", "web")
    stuck = Member("stuck", action="DELETING", status="RUNNING", errors=(("IN_USE", ""),))
    cleared = Member("cleared", action="DELETING", status="STOPPING", errors=STOCK_OUT)
    assert about_deletions(ref, [cleared]) is None
    assert "1 of its VMs, such as stuck (IN_USE)" in about_deletions(ref, [cleared, stuck]).text
