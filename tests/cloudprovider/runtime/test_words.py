import pytest

from cloudprovider.rpc.refusals import no_such_group
from cloudprovider.runtime.words import near
from tests.support.fleets import group_id

NAMES = ["batch", "ci-spot-a", "ci-steady-a", "web", "web-a", "web-us-central1-b"]


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ("wbe", ["web", "web-a", "web-us-central1-b"]),
        ("WEB-A", ["web-a", "web-us-central1-b", "web"]),
        ("ci", ["ci-spot-a", "ci-steady-a"]),
        ("spot", ["ci-spot-a"]),
        ("zones/elsewhere/bacth/", ["batch"]),
        ("gpu", []),
        ("/", []),
    ],
)
def test_all_that_are_near_are_found_and_the_nearest_is_first(wanted, expected):
    assert near(wanted, NAMES) == expected


def test_a_call_is_told_of_each_namesake():
    twins = [group_id("web", f"us-central1-{zone}") for zone in "ab"]
    refusal = no_such_group(group_id("web", "us-central1-c"), [group_id("batch"), *twins])
    assert str(refusal).endswith(f"did you mean {twins[0]} or {twins[1]}?")


def test_the_refusal_fits_a_grpc_status_whatever_the_fleet():
    ids = [
        group_id(f"{'w' * 58}-{n:04}", "northamerica-northeast1-a", "p" * 30) for n in range(1500)
    ]
    text = str(no_such_group("w" * 20, ids))
    assert text.endswith(" or 1480 more?")
    assert len(text) < 6000
